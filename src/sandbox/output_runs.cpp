#include "sandkeep/sandbox/output_runs.hpp"

#include <algorithm>

#include "sandkeep/base/error.hpp"
#include "sandkeep/sandbox/copies.hpp"
#include "sandkeep/sandbox/folders.hpp"

namespace sandkeep::sandbox {
namespace {

constexpr std::string_view outputs_name_prefix = "outputs-";
constexpr std::string_view outputs_source_prefix = "outputs:";
/// How many of the latest sandboxes are looked at, to find those with outputs.
constexpr std::int64_t max_outputs_examined = 500;

bool may_mount_outputs(const Host& host, const std::string& account, const std::string& id) {
  const std::optional<SandboxRecord> record = host.records.find(id);
  return record && record->phase != Phase::forming &&
         (record->account == account || host.records.is_granted(id, account));
}

}  // namespace

std::string outputs_run_name(const std::string& id) {
  return fmt::format("{}{}", outputs_name_prefix, id);
}

std::vector<SandboxRecord> list_outputs(const Host& host, const std::string& account,
                                        std::size_t limit) {
  const fs::path state = host.config.current()->state_dir;
  std::vector<SandboxRecord> found;
  for (const auto& ids : {host.records.latest_owned(account, max_outputs_examined),
                          host.records.latest_granted(account, max_outputs_examined)}) {
    for (std::size_t taken = 0; const std::string& id : ids) {
      std::error_code gone;
      if (fs::is_empty(Folders(state, id).outputs, gone) || gone) continue;
      found.push_back(host.records.find(id).value());
      if (++taken == limit) break;
    }
  }
  std::ranges::sort(found, std::greater(), &SandboxRecord::last_used_at);
  return found;
}

std::optional<Run> find_outputs(const Host& host, const std::string& account,
                                std::string_view name) {
  if (!name.starts_with(outputs_name_prefix)) return std::nullopt;
  const std::string id(name.substr(outputs_name_prefix.size()));
  if (!may_mount_outputs(host, account, id)) return std::nullopt;
  return Run{std::string(name), fmt::format("{}{}", outputs_source_prefix, id)};
}

bool is_outputs(std::string_view source) {
  return source.starts_with(outputs_source_prefix);
}

Task<> await_outputs(const Host& host, std::string source) {
  if (!host.copies) co_return;
  const std::string id = source.substr(outputs_source_prefix.size());
  co_await host.copies->fetch(id, never);
  host.copies->require_here(id);
}

fs::path find_outputs_folder(const Host& host, const std::string& account,
                             std::string_view source) {
  const std::string id(source.substr(outputs_source_prefix.size()));
  if (!may_mount_outputs(host, account, id)) {
    fail(ErrorCode::denied, "the outputs of {} are no longer granted to this account", id);
  }
  fs::path folder = Folders(host.config.current()->state_dir, id).outputs;
  if (!fs::exists(folder)) fail(ErrorCode::not_found, "no outputs of {} are kept", id);
  return folder;
}

}  // namespace sandkeep::sandbox
