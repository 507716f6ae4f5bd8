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
  Source logs{records_folder, {}};
  // Every change is first a write to the database's log.
  for (const std::string& name : other_databases(records_folder)) {
    if (fs::exists(records_folder / (name + "-wal"))) logs.members.push_back(name + "-wal");
  }
  return survey(logs).fingerprint;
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
