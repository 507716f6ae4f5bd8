#include "sandkeep/tools/resources.hpp"

#include <algorithm>

#include "sandkeep/base/media_type.hpp"
#include "sandkeep/base/percent.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/tools/output_files.hpp"
#include "sandkeep/tools/skills.hpp"

namespace sandkeep::tools {
namespace {

using sandbox::SandboxRecord;

constexpr std::string_view outputs_prefix = "sandkeep://outputs/";
constexpr std::string_view outputs_template = "sandkeep://outputs/{sandbox_id}/{+path}";
/// Encoded, that stays under the 10 MiB at which the official SDK hangs up.
constexpr std::uint64_t max_resource_bytes = 4 * mib;
constexpr std::size_t resources_per_page = 500;
constexpr std::size_t max_completions = 100;
constexpr const char* resources_service = "list resources";
constexpr const char* completion_service = "complete sandbox ID";

/// An account reads one thing at a time, so that a flood of requests takes one thread and little
/// memory.
Task<Turnstile::Turn> turn_of(const std::string& account) {
  static std::map<std::string, Turnstile> turnstiles;
  return turnstiles[account].enter();
}

/// Those whose environment lets files be read. Newest first, an order that use does not change
/// between two pages.
std::vector<SandboxRecord> readable_sandboxes(sandbox::Host& host, const std::string& account) {
  using enum sandbox::Phase;
  std::vector<SandboxRecord> records = host.records.list(account, {live, ended, expired, purged});
  std::erase_if(records, [](const auto& each) { return !each.details.tools.allows("read_file"); });
  std::ranges::sort(records, std::greater(),
                    [](const SandboxRecord& each) { return std::tie(each.created_at, each.id); });
  return records;
}

Json describe_resource(const SandboxRecord& record, const OutputFile& file) {
  const std::string& name = record.details.name;
  return {
      {"uri", fmt::format("{}{}/{}", outputs_prefix, record.id, percent_encode(file.path, "/"))},
      {"name", file.path},
      {"description",
       fmt::format("Output of sandbox {}{}", record.id, name.empty() ? "" : " (" + name + ")")},
      {"mimeType", media_type_of(file.path)},
      {"size", file.size}};
}

/// A cursor is `SANDBOX/INDEX`: the file that the page starts with. Blocks.
Json page_of_resources(const fs::path& state_dir, std::span<const SandboxRecord> records,
                       std::string_view cursor, std::size_t room) {
  auto record = records.begin();
  std::size_t index = 0;
  if (!cursor.empty()) {
    const std::size_t slash = cursor.find('/');
    record = std::ranges::find(records, cursor.substr(0, slash), &SandboxRecord::id);
    if (record == records.end()) fail(ErrorCode::invalid, "unknown cursor");
    index = leading_number(cursor.substr(slash + 1));
  }
  Json page = {{"resources", Json::array()}};
  for (; record != records.end(); ++record, index = 0) {
    const auto files = find_output_files(sandbox::Folders(state_dir, record->id).outputs);
    for (; index < files.size(); ++index) {
      if (page["resources"].size() == room) {
        page["nextCursor"] = fmt::format("{}/{}", record->id, index);
        return page;
      }
      page["resources"].push_back(describe_resource(*record, files[index]));
    }
  }
  return page;
}

Task<Json> list_own_resources(sandbox::Host& host, Json wanted) {
  const std::string cursor = wanted.at("cursor");
  const Turnstile::Turn turn = co_await turn_of(wanted.at("account"));
  const std::vector<SandboxRecord> records = readable_sandboxes(host, wanted.at("account"));
  const fs::path state_dir = host.config.current()->state_dir;
  co_return co_await off_loop(
      [&] { return page_of_resources(state_dir, records, cursor, wanted.at("room")); });
}

void note_gap(Json& result, const cluster::Answers& answers) {
  if (!answers.missing.empty()) result["_meta"]["dev.sandkeep/incomplete"] = answers.gap();
}

/// One replica's resources follow another's, so the cursor's sandbox says where to go on.
Task<Json> gather_resources(cluster::Peers& peers, std::string account, std::string cursor) {
  const cluster::Ordinal first =
      cursor.empty() ? 0 : peers.home_of(cursor.substr(0, cursor.find('/')));
  std::set<cluster::Ordinal> replicas = peers.ordinals();
  replicas.insert(first);
  cluster::Answers parts;
  Json page = {{"resources", Json::array()}};
  Json& resources = page["resources"];
  for (const cluster::Ordinal replica : replicas) {
    if (replica < first || page.contains("nextCursor")) continue;
    const Json wanted = {{"account", account},
                         {"cursor", replica == first ? cursor : ""},
                         {"room", resources_per_page - resources.size()}};
    try {
      Json part = co_await peers.ask(replica, resources_service, wanted);
      resources.insert(resources.end(), part["resources"].begin(), part["resources"].end());
      if (part.contains("nextCursor")) page["nextCursor"] = part["nextCursor"];
    } catch (const Error& error) {
      if (error.code() != ErrorCode::unavailable && error.code() != ErrorCode::disconnected) throw;
      parts.missing[replica] = error.what();
    }
  }
  note_gap(page, parts);
  co_return page;
}

Task<Json> list_resources(sandbox::Host& host, std::string account, Json params) {
  const std::string cursor = params["cursor"].is_null() ? "" : text_parameter(params, "cursor");
  Json page = co_await gather_resources(host.peers, account, cursor);
  if (cursor.empty()) {
    const Json skills = co_await list_skill_resources(host.config.current());
    page["resources"].insert(page["resources"].begin(), skills.begin(), skills.end());
  }
  co_return page;
}

Task<Json> read_resource(sandbox::Registry& registry, std::string account, std::string uri) try {
  const std::string id = sandbox_in_uri(uri);
  co_await registry.await_files(account, id,
                                deadline_in(registry.host().config.current()->inline_wait));
  const std::shared_ptr<sandbox::Sandbox> sandbox = registry.find(account, id);
  sandbox->require_tool("read_file");
  const fs::path& outputs = sandbox->folders().outputs;
  const std::string path = percent_decode(uri.substr(outputs_prefix.size() + id.size() + 1));
  const Turnstile::Turn turn = co_await turn_of(account);
  co_return co_await off_loop([&] {
    return describe_contents(uri, path, read_output_file(outputs, path, max_resource_bytes));
  });
} catch (const Error& error) {
  if (error.code() != ErrorCode::not_found) throw;
  fail(ErrorCode::not_found, "Resource not found");
}

Json list_templates() {
  const Json outputs = {
      {"uriTemplate", outputs_template},
      {"name", "outputs"},
      {"description", fmt::format("A file of up to {} in a sandbox's /outputs, even after its end.",
                                  format_size(max_resource_bytes))}};
  return {{"resourceTemplates", Json::array({outputs})}};
}

/// Only the template's `sandbox_id` has values to offer.
Task<Json> complete_argument(sandbox::Host& host, std::string account, Json params) {
  const std::string typed = text_parameter(params["argument"], "value");
  const Json& reference = params["ref"];
  cluster::Answers answers;
  if (reference.contains("uri") && text_parameter(reference, "uri") == outputs_template &&
      params["argument"]["name"] == "sandbox_id") {
    // No ID is that long, and every replica would be sent it.
    answers = co_await host.peers.ask_all(
        completion_service, {{"account", account}, {"typed", utf8_prefix(typed, 100)}});
  }
  std::vector<std::string> values = answers.items();
  const std::size_t total = values.size();
  values.resize(std::min(total, max_completions));
  Json result = {
      {"completion", {{"values", values}, {"total", total}, {"hasMore", total > values.size()}}}};
  note_gap(result, answers);
  co_return result;
}

Task<Json> ready(Json result) {
  co_return result;
}

}  // namespace

std::string sandbox_in_uri(std::string_view uri) {
  if (!uri.starts_with(outputs_prefix)) return {};
  uri.remove_prefix(outputs_prefix.size());
  return uri.contains('/') ? std::string(uri.substr(0, uri.find('/'))) : "";
}

void offer_resources(sandbox::Host& host) {
  host.peers.offer_task(resources_service, std::bind_front(list_own_resources, std::ref(host)));
  host.peers.offer_answer(completion_service, [&host](const Json& wanted) {
    const std::string typed = wanted.at("typed");
    std::vector<std::string> ids;
    for (const SandboxRecord& record : readable_sandboxes(host, wanted.at("account"))) {
      if (record.id.starts_with(typed)) ids.push_back(record.id);
    }
    return ids;
  });
}

Json describe_contents(const std::string& uri, std::string_view path, std::string bytes) {
  const auto is_control = [](unsigned char byte) { return byte < ' ' && !std::isspace(byte); };
  const bool is_text =
      valid_utf8_length(bytes) == bytes.size() && std::ranges::none_of(bytes, is_control);
  const std::string_view type = media_type_of(path);
  Json contents = {{"uri", uri},
                   {"mimeType", is_text && type == unknown_media_type ? "text/plain" : type}};
  contents[is_text ? "text" : "blob"] = is_text ? std::move(bytes) : encode_base64(bytes);
  return {{"contents", Json::array({std::move(contents)})}};
}

Task<Json> do_resource_job(accounts::Directory& directory, const accounts::Identity& caller,
                           const mcp::Job& job) {
  sandbox::Registry& registry = directory.registry();
  sandbox::Host& host = registry.host();
  accounts::Action action{.name = job.method, .tool = "read_file"};
  if (job.method == "resources/read") {
    const std::string& uri = text_parameter(job.params, "uri");
    action.sandbox = sandbox_in_uri(uri);
    return directory.perform(caller, action, read_resource(registry, caller.account, uri));
  }
  if (job.method == "resources/templates/list") return ready(list_templates());
  // Apps ask for these unprompted, so an account that may not read files gets none, not an error.
  const bool may_read = host.config.current()->accounts.may_use_tool(caller.account, action.tool);
  const std::string owner = may_read ? caller.account : "";
  action.tool.clear();
  if (job.method == "resources/list") {
    return directory.perform(caller, action, list_resources(host, owner, job.params));
  }
  return directory.perform(caller, action, complete_argument(host, owner, job.params));
}

}  // namespace sandkeep::tools
