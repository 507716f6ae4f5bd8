#include "sandkeep/base/text.hpp"
#include "sandkeep/connectors/search.hpp"
#include "sandkeep/tools/connector_calls.hpp"
#include "sandkeep/tools/toolbox.hpp"

namespace sandkeep::tools {
namespace {

using connectors::RemoteTool;

/// A search cannot answer `running`, so it gets this long even under a very short inline_wait.
constexpr Duration least_wait_for_listing = std::chrono::seconds(20);
constexpr std::size_t max_tools_in_full = 3;
constexpr std::size_t max_finding_bytes = 8000;
constexpr std::size_t max_schema_bytes = 20'000;

std::string heading_of(const RemoteTool& tool) {
  return abbreviate(tool.name, 200) + (tool.read_only ? "" : " (not read-only)");
}

std::string in_full(RemoteTool tool) {
  if (tool.input_schema.is_object()) tool.input_schema.erase("$schema");
  const std::string schema = dump_json(tool.input_schema);
  return fmt::format("{}: {}\nArguments: {}\n\n", heading_of(tool),
                     utf8_prefix(trim(tool.description), 3000),
                     schema.size() <= max_schema_bytes
                         ? schema
                         : "too long to show; a script gets them from sandkeep.find_tools(NAME)");
}

std::string in_brief(const RemoteTool& tool) {
  const std::string_view description = trim(tool.description);
  return fmt::format("{}: {}", heading_of(tool),
                     abbreviate(description.substr(0, description.find(". ")), 100));
}

std::string describe_found(std::span<const RemoteTool> found, std::size_t most_in_full) {
  std::string text;
  for (; most_in_full > 0 && !found.empty(); --most_in_full, found = found.subspan(1)) {
    const std::string entry = in_full(found.front());
    if (!text.empty() && text.size() + entry.size() > max_finding_bytes) break;
    text += entry;
  }
  if (found.empty()) return std::string(trim(text));
  const std::size_t most_in_brief = text.empty() ? 150 : 12;
  for (std::size_t shown = 0; !found.empty() && shown < most_in_brief;
       ++shown, found = found.subspan(1)) {
    if (shown > 0 && text.size() > max_finding_bytes) break;
    append_line(text, in_brief(found.front()));
  }
  if (!found.empty()) {
    append_line(text, fmt::format("… and {} more; narrow the query.", found.size()));
  }
  append_line(text, "Give a tool's name as the query for its arguments.");
  return text;
}

Task<Reply> find_connector_tools(Call& call) {
  const std::vector<connectors::Offer> offers = co_await call.registry.host().connectors->offers(
      call.account, std::max(call.deadline, deadline_in(least_wait_for_listing)));
  const std::string query = call.text("query");
  const std::vector<RemoteTool> found = connectors::search_tools(offers, query);
  Reply reply{.text = describe_found(found, trim(query).empty() ? 0 : max_tools_in_full)};
  if (found.empty()) {
    reply.text = query.empty() ? "No tools are on offer."
                               : "No tool matches. Without a query, all are listed.";
  }
  for (const connectors::Offer& offer : offers) {
    append_line(reply.advice, offer.failure);
    if (offer.withheld == 0 || (!query.empty() && !found.empty())) continue;
    append_line(reply.advice, fmt::format("`{}` has {} that the operator does not offer.",
                                          offer.connector, count_of(offer.withheld, "more tool")));
  }
  if (std::ranges::none_of(offers, &std::string::empty, &connectors::Offer::failure)) {
    co_return Reply{.text = reply.advice, .status = guest::Status::error, .is_error = true};
  }
  co_return reply;
}

}  // namespace

void advertise_connectors(const std::vector<std::string>& connectors, mcp::Catalog& catalog) {
  if (connectors.empty()) catalog.unlisted.insert({"find_tools", "call_tool"});
  if (catalog.unlisted.contains("call_tool")) return;
  catalog.instructions += fmt::format("\n- `find_tools` and `call_tool` reach other servers: {}.",
                                      abbreviate(join(connectors, ", "), 100));
}

Tool find_tools_tool() {
  return {{.name = "find_tools",
           .title = "Find a connector's tools",
           .description =
               "Search the tools of the connectors: other MCP servers, such as for logs, metrics "
               "or tickets, that the operator has put behind this one. The best matches come with "
               "their arguments. Call one with `call_tool`.",
           .parameters = {{"query", mcp::Type::string, mcp::Need::optional,
                           "A few words, or a tool's name. Default: list all, briefly."}},
           .effect = mcp::Effect::none,
           .idempotent = true,
           .open_world = true},
          find_connector_tools};
}

}  // namespace sandkeep::tools
