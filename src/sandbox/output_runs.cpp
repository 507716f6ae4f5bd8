#include "sandkeep/sandbox/output_runs.hpp"

#include "sandkeep/base/error.hpp"
#include "sandkeep/cluster/peers.hpp"
#include "sandkeep/sandbox/copies.hpp"
#include "sandkeep/sandbox/folders.hpp"
#include "sandkeep/sandbox/output_copy.hpp"

namespace sandkeep::sandbox {
namespace {

constexpr std::string_view outputs_name_prefix = "outputs-";
constexpr std::string_view outputs_source_prefix = "outputs:";
constexpr const char* list_outputs_service = "list outputs";
constexpr const char* check_outputs_service = "check outputs";
/// How many of the latest sandboxes are looked at, to find those with outputs.
constexpr std::int64_t max_outputs_examined = 500;

bool may_mount_outputs(const Host& host, const std::string& account, const std::string& id) {
  const std::optional<SandboxRecord> record = host.records.find(id);
  return record && record->phase != Phase::forming &&
         (record->account == account || host.records.is_granted(id, account));
}

Json list_own_outputs(const Host& host, const std::string& account, std::size_t limit) {
  const fs::path state = host.config.current()->state_dir;
  Json found = Json::array();
  for (const auto& ids : {host.records.latest_owned(account, max_outputs_examined),
                          host.records.latest_granted(account, max_outputs_examined)}) {
    for (std::size_t taken = 0; const std::string& id : ids) {
      std::error_code gone;
      if (fs::is_empty(Folders(state, id).outputs, gone) || gone) continue;
      const SandboxRecord record = host.records.find(id).value();
      found.push_back({{"id", id},
                       {"name", record.details.name},
                       {"account", record.account},
                       {"used_at_ms", record.last_used_at.time_since_epoch().count()}});
      if (++taken == limit) break;
    }
  }
  return found;
}

void require_mountable(const Host& host, const std::string& account, const std::string& id) {
  if (!may_mount_outputs(host, account, id)) {
    fail(ErrorCode::denied, "the outputs of {} are no longer granted to this account", id);
  }
  const bool on_their_way = host.copies && !host.copies->summon(id);
  if (!on_their_way && !fs::exists(Folders(host.config.current()->state_dir, id).outputs)) {
    fail(ErrorCode::not_found, "no outputs of {} are kept", id);
  }
}

/// Has their home do as `require_mountable` does.
Task<> check_outputs(const Host& host, std::string account, std::string id) {
  const Json wanted = {{"account", account}, {"id", id}};
  co_await host.peers.ask(host.peers.home_of(id), check_outputs_service, wanted,
                          deadline_in(cluster::list_patience));
}

}  // namespace

std::string outputs_run_name(const std::string& id) {
  return fmt::format("{}{}", outputs_name_prefix, id);
}

std::string sandbox_in_run_name(std::string_view name) {
  return std::string(name.starts_with(outputs_name_prefix) ? name.substr(outputs_name_prefix.size())
                                                           : "");
}

Task<cluster::Answers> list_outputs(const Host& host, std::string account, std::size_t limit) {
  return host.peers.ask_all(list_outputs_service, {{"account", account}, {"limit", limit}});
}

Task<std::optional<Run>> find_outputs(const Host& host, std::string account, std::string name) {
  const std::string id = sandbox_in_run_name(name);
  if (id.empty()) co_return std::nullopt;
  try {
    co_await check_outputs(host, account, id);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::denied) throw;
    co_return std::nullopt;
  }
  co_return Run{name, fmt::format("{}{}", outputs_source_prefix, id)};
}

bool is_outputs(std::string_view source) {
  return source.starts_with(outputs_source_prefix);
}

Task<fs::path> find_outputs_folder(const Host& host, std::string account, std::string id) {
  require_mountable(host, account, id);
  if (host.copies) {
    co_await host.copies->fetch(id, never);
    host.copies->require_here(id);
  }
  co_return Folders(host.config.current()->state_dir, id).outputs;
}

Task<fs::path> prepare_outputs(const Host& host, const SandboxRecord& reader, std::string source) {
  const std::string id = source.substr(outputs_source_prefix.size());
  if (host.peers.is_here(id)) co_return co_await find_outputs_folder(host, reader.account, id);
  OutputCopy copy(host, reader, id);
  if (!fs::exists(copy.folder())) co_await copy.refresh();
  try {
    co_await check_outputs(host, reader.account, id);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::denied || error.code() == ErrorCode::not_found) throw;
  }
  co_return copy.folder();
}

void offer_output_runs(const Host& host) {
  host.peers.offer_answer(list_outputs_service, [&host](const Json& wanted) {
    return list_own_outputs(host, wanted.at("account"), wanted.at("limit"));
  });
  host.peers.offer_answer(check_outputs_service, [&host](const Json& wanted) {
    const std::string id = wanted.at("id");
    // Not `not_found`, on which a reader deletes its copy, and that may now be the only one.
    if (may_mount_outputs(host, wanted.at("account"), id) &&
        host.records.find(id).value().details.lost) {
      fail(ErrorCode::unavailable, "the outputs of {} were lost with their server's volume", id);
    }
    require_mountable(host, wanted.at("account"), id);
    return Json();
  });
}

}  // namespace sandkeep::sandbox
