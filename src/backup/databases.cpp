#include "sandkeep/backup/databases.hpp"

#include <fcntl.h>

#include <thread>

#include "sandkeep/backup/archive.hpp"
#include "sandkeep/backup/ledger.hpp"
#include "sandkeep/base/error.hpp"

namespace sandkeep::backup {
namespace {

std::vector<std::string> other_databases(const fs::path& records_folder) {
  std::vector<std::string> names = list_folder(open_path(records_folder, O_RDONLY));
  std::erase_if(names, [](const std::string& name) {
    return !name.ends_with(".db") || name == records_file || name == Ledger::file_name;
  });
  return names;
}

}  // namespace

std::string fingerprint_databases(const fs::path& records_folder) {
  std::string fingerprint;
  // Every change is first a write to the database's log. `survey` would take a reader for a change,
  // since SQLite sets the log's owner whenever root opens it.
  for (const std::string& name : other_databases(records_folder)) {
    struct stat log{};
    ::stat((records_folder / (name + "-wal")).c_str(), &log);
    fingerprint += fmt::format("{} {}.{} ", log.st_size, log.st_mtim.tv_sec, log.st_mtim.tv_nsec);
  }
  return fingerprint;
}

void pack_databases(const fs::path& records_folder, const Store& store, const std::string& object) {
  // File times move in ticks: what is written in the fingerprint's own tick must be in the copy.
  std::this_thread::sleep_for(Duration(20));
  const Source copies{records_folder / "outgoing", other_databases(records_folder)};
  fs::remove_all(copies.folder);
  fs::create_directory(copies.folder);
  for (const std::string& name : copies.members) {
    sandbox::Database(records_folder / name)
        .execute("VACUUM INTO ?", {(copies.folder / name).native()});
  }
  pack(copies, 0, store, object);
  fs::remove_all(copies.folder);
}

}  // namespace sandkeep::backup
