#include "sandkeep/config/backup.hpp"

#include "sandkeep/config/table_reader.hpp"

namespace sandkeep::config {

std::optional<Backup> read_backup(TableReader& top) {
  std::optional<Backup> backup;
  top.read_table("backup", [&](TableReader& table) {
    backup = {.bucket = read_bucket(table)};
    table.read("interval", backup->interval);
    if (backup->interval < Duration(100)) table.refuse("interval", "must be at least 100ms");
    table.read("lease", backup->lease);
    if (backup->lease < 2 * backup->interval) {
      table.refuse("lease", "must be at least twice the interval");
    }
    table.read("images", backup->images);
  });
  return backup;
}

}  // namespace sandkeep::config
