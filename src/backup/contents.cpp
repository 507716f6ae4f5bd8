#include "sandkeep/backup/contents.hpp"

#include "sandkeep/base/error.hpp"

namespace sandkeep::backup {
namespace {

std::int64_t modified_at(const fs::path& folder) {
  std::error_code absent;
  return fs::last_write_time(folder, absent).time_since_epoch().count();
}

}  // namespace

void remove_steps_file(const sandbox::Folders& folders) {
  for (const char* suffix : {"", "-wal", "-shm", "-reserve"}) {
    fs::remove(folders.home / (std::string(steps_file) + suffix));
  }
}

std::string stamp_of(const sandbox::SandboxRecord& record, const sandbox::Folders& folders) {
  // Every call counts as use. The folders' times tell of the export that follows a closing.
  return fmt::format("{} {} {} {} {:x} {:x}", std::to_underlying(record.phase),
                     std::to_underlying(record.power), to_ms(record.last_used_at),
                     record.details.snapshot_file, modified_at(folders.history),
                     modified_at(folders.outputs));
}

std::map<std::string, OwnPart> own_parts(const sandbox::SandboxRecord& record,
                                         const sandbox::Folders& folders,
                                         sandbox::StepNumber last_step) {
  std::map<std::string, OwnPart> parts;
  const auto add = [&](const char* name, const Source& source) {
    parts[name] = {source, survey(source)};
  };
  const auto add_from_home = [&](const char* name, const fs::path& path) {
    if (fs::exists(fs::symlink_status(path))) {
      add(name, {folders.home, {path.lexically_relative(folders.home)}});
    }
  };
  if (fs::exists(folders.outputs) && !fs::is_empty(folders.outputs)) {
    add(outputs_part, {folders.outputs});
  }
  if (record.phase == sandbox::Phase::purged) return parts;

  add_from_home(files_part, folders.upper);
  if (const std::string& file = record.details.snapshot_file; !file.empty()) {
    add_from_home("snapshot", folders.snapshots / file);
  }
  add_from_home(history_part, folders.history);
  if (last_step > 0) {
    OwnPart& history = parts.try_emplace(history_part, Source{folders.home, {}}).first->second;
    history.source.members.emplace_back(steps_file);
    history.survey.fingerprint += fmt::format("+{}", last_step);
  }
  return parts;
}

std::map<std::string, fs::path> shared_parts(const sandbox::Details& details,
                                             const config::Config& config, Images images) {
  std::map<std::string, fs::path> folders;
  if (const std::string& layer = details.setup.layer; !layer.empty()) {
    folders["layer." + layer] = sandbox::setup_layers(config.state_dir) / layer;
  }
  if (images == Images::included && !details.image.empty()) {
    folders["image." + details.image] = config.images_dir / details.image;
  }
  return folders;
}

}  // namespace sandkeep::backup
