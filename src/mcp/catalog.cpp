#include "sandkeep/mcp/catalog.hpp"

namespace sandkeep::mcp {
namespace {

/// How long a client may keep a method's result, if the method has to say.
std::optional<int> cache_milliseconds(std::string_view method) {
  constexpr int five_minutes = 300'000;
  if (method.starts_with("skills/") || method == "resources/directory/read") return 0;
  if (method == "resources/list" || method == "resources/read") return 0;
  if (method == "server/discover" || method.ends_with("/list")) return five_minutes;
  return std::nullopt;
}

Json server_info(const Catalog& catalog) {
  return {{"name", catalog.name}, {"version", catalog.version}};
}

}  // namespace

Json Catalog::greeting(Revision revision) const {
  Json result = {{"instructions", instructions}};
  for (const char* capability : {"tools", "prompts", "resources", "completions"}) {
    result["capabilities"][capability] = Json::object();
  }
  if (revision >= handshake_revisions.back()) {
    result["capabilities"]["extensions"]["io.modelcontextprotocol/skills"]["directoryRead"] = true;
  }
  if (revision == stateless_revision) {
    result["supportedVersions"] = Json::array({stateless_revision});
    result["capabilities"]["extensions"][tasks_extension] = Json::object();
  } else {
    result["protocolVersion"] = revision;
    result["serverInfo"] = server_info(*this);
  }
  return result;
}

const std::string& Catalog::tool_listing(Revision revision) const {
  std::string& listing = listings[revision];
  if (listing.empty()) {
    Json entries = Json::array();
    for (const ToolSpec& tool : tools) {
      if (!unlisted.contains(tool.name)) entries.push_back(list_entry(tool, revision));
    }
    listing = finish({{"tools", std::move(entries)}}, "tools/list", revision);
  }
  return listing;
}

std::string Catalog::finish(Json result, std::string_view method, Revision revision) const {
  if (revision != stateless_revision) return dump_json(result);
  result.emplace("resultType", "complete");
  result["_meta"]["io.modelcontextprotocol/serverInfo"] = server_info(*this);
  if (const std::optional<int> lifetime = cache_milliseconds(method)) {
    result["ttlMs"] = *lifetime;
    result["cacheScope"] = "private";
  }
  return dump_json(result);
}

}  // namespace sandkeep::mcp
