#include "sandkeep/memory/shared_store.hpp"

/// Times travel as milliseconds.
template <>
struct nlohmann::adl_serializer<sandkeep::Timestamp> {
  static void to_json(json& value, sandkeep::Timestamp time) {
    value = time.time_since_epoch().count();
  }
  static void from_json(const json& value, sandkeep::Timestamp& time) {
    time = sandkeep::Timestamp(sandkeep::Duration(value.get<std::int64_t>()));
  }
};

namespace sandkeep::memory {

SANDKEEP_JSON(Note, id, scope, kind, author, sandbox_id, created_at, expires_at, text)
SANDKEEP_JSON(View, account, personal_after, organization_after, findings_only)

namespace {

constexpr const char* memory_service = "memories";

}  // namespace

SharedStore::SharedStore(fs::path path, cluster::Peers& peers)
    : peers_(peers), own_(std::move(path)) {
  peers.offer_task(memory_service, std::bind_front(&SharedStore::answer, this));
}

Task<Note> SharedStore::add(Note note, config::MemoryScope settings) {
  const Json request = {
      {"note", note}, {"retention_ms", settings.retention.count()}, {"limit", settings.limit}};
  co_return (co_await ask("add", request)).get<Note>();
}

Task<Notes> SharedStore::search(View view, std::string query, std::int64_t limit) {
  const Json request = {{"view", view}, {"query", query}, {"limit", limit}};
  co_return (co_await ask("search", request)).get<Notes>();
}

Task<Notes> SharedStore::preferences(View view, std::int64_t limit) {
  const Json request = {{"view", view}, {"limit", limit}};
  co_return (co_await ask("preferences", request)).get<Notes>();
}

Task<Json> SharedStore::list(std::string account, std::string scope, std::string query,
                             std::int64_t limit) {
  return ask("list", {{"account", account}, {"scope", scope}, {"query", query}, {"limit", limit}});
}

Task<> SharedStore::remove(std::string account, std::string id) {
  co_await ask("remove", {{"account", account}, {"id", id}});
}

Task<> SharedStore::transfer(std::string from, std::string to) {
  co_await ask("transfer", {{"from", from}, {"to", to}});
}

Task<Json> SharedStore::ask(std::string method, Json request) {
  request["method"] = std::move(method);
  return peers_.ask(cluster::keeper, memory_service, std::move(request));
}

Task<Json> SharedStore::answer(Json request) {
  const std::string method = request["method"];
  if (method == "add") {
    const config::MemoryScope settings{.retention = Duration(request["retention_ms"]),
                                       .limit = request["limit"]};
    co_return co_await own_.add(request["note"], settings);
  }
  if (method == "search") {
    co_return co_await own_.search(request["view"], request["query"], request["limit"]);
  }
  if (method == "preferences")
    co_return co_await own_.preferences(request["view"], request["limit"]);
  if (method == "list") {
    co_return co_await own_.list(request["account"], request["scope"], request["query"],
                                 request["limit"]);
  }
  if (method == "remove") {
    co_await own_.remove(request["account"], request["id"]);
  } else if (method == "transfer") {
    co_await own_.transfer(request["from"], request["to"]);
  } else {
    cluster::fail_to_reach(peers_.self(), "it runs an older release");
  }
  co_return Json();
}

}  // namespace sandkeep::memory
