#include "sandkeep/base/text.hpp"
#include "sandkeep/mcp/session.hpp"
#include "target.hpp"

namespace sandkeep::fuzz {
namespace {

const mcp::Catalog& catalog_of_every_type() {
  using enum mcp::Type;
  static const mcp::Catalog catalog{
      .name = "fuzz",
      .tools = {{.name = "t",
                 .parameters = {{"code", content, mcp::Need::required},
                                {.name = "pick", .choices = {"a", "b"}},
                                {"json", json},
                                {"count", integer},
                                {"wait", number},
                                {"flag", boolean}}}},
      .prompts = [] {
        const auto render = [](const mcp::PromptArguments& given) { return given.at("a"); };
        return std::vector<mcp::Prompt>{{.name = "p", .arguments = {"a"}, .render = render}};
      }};
  return catalog;
}

bool mcp_lines(std::string_view input) {
  constexpr std::size_t limit = 24;
  const auto lines = however_cut(input, [](const Pieces& pieces) {
    std::vector<std::pair<std::string, bool>> found;
    mcp::LineSplitter splitter(
        [&](const mcp::Line& line) { found.emplace_back(line.text, line.oversized); }, limit);
    for (const std::string& piece : pieces) splitter.feed(piece);
    return found;
  });
  for (const auto& [text, oversized] : lines) {
    const std::string line = take_line(input);
    require(oversized ? line.size() > limit : line == text);
  }
  require(!input.contains('\n'));
  return !lines.empty();
}

struct CheckingDriver final : mcp::Driver {
  void send(mcp::Outgoing message) override {
    require(!message.text.contains('\n'));
    const Json sent = Json::parse(message.text);
    for (const Json& each : sent.is_array() ? sent : Json::array({sent})) {
      require(each.at("jsonrpc") == "2.0");
      require(each.count("result") + each.count("error") + each.count("method") == 1);
      succeeded = succeeded || each.contains("result");
    }
  }
  void start_job(mcp::Ticket ticket, mcp::Job /*job*/) override { started.push_back(ticket); }
  void cancel_job(mcp::Ticket /*ticket*/) override {}

  std::vector<mcp::Ticket> started;
  bool succeeded = false;
};

bool converse(std::string_view lines, std::optional<mcp::Mirror> mirror) {
  CheckingDriver driver;
  mcp::Session session(catalog_of_every_type(), driver, mcp::with_batches, std::move(mirror));
  while (!lines.empty()) session.receive_line({take_line(lines)});
  for (const mcp::Ticket ticket : driver.started) {
    session.report_progress(ticket, "half");
    if (ticket % 2 == 0) session.refuse(ticket, Error(ErrorCode::not_found, "no"));
    session.complete(ticket, Json::object());
  }
  require(!session.busy());
  return driver.succeeded;
}

bool mcp_session(std::string_view input) {
  return converse(input, std::nullopt);
}

bool mcp_envelope(std::string_view input) {
  const mcp::Mirror mirror{take_line(input), take_line(input), take_line(input)};
  return converse(input, mirror);
}

bool tool_arguments(std::string_view input) {
  const mcp::ToolSpec& tool = catalog_of_every_type().tools.front();
  const Json given = unless_refused([&] { return parse_json(input); }).value_or(Json());
  if (!given.is_object()) return false;
  const auto parsed = unless_refused([&] { return mcp::parse_arguments(tool, given); });
  if (!parsed) return false;
  require(parsed->at("code").is_string() && parsed->value("json", Json("")).is_string());
  require(parsed->value("count", 0L) >= 0 && parsed->value("wait", 0.0) >= 0);
  require(parsed->value("flag", Json(true)).is_boolean());
  require(mcp::parse_arguments(tool, *parsed) == *parsed);
  return true;
}

std::string rpc_line(std::string_view method, std::string_view params) {
  return fmt::format(R"({{"jsonrpc":"2.0","id":1,"method":"{}","params":{{{}}}}})", method, params);
}

}  // namespace

Targets mcp_targets() {
  const std::string meta =
      fmt::format(R"("_meta":{{"{0}protocolVersion":"{1}","{0}logLevel":"info","progressToken":1,)"
                  R"("{0}clientCapabilities":{{"extensions":{{"{0}tasks":{{}}}}}}}})",
                  "io.modelcontextprotocol/", mcp::stateless_revision);
  const std::string call = rpc_line("tools/call", R"("name":"t","arguments":{},)" + meta);
  const std::string read = rpc_line("resources/read", R"("uri":"a:b")");
  return {
      {"mcp-lines", mcp_lines, {"{}\r\n\n{\"params\":{\"a\":\"\\\"}\"},\"id\":12345}\nrest"}},
      {"mcp-session",
       mcp_session,
       {rpc_line("initialize", R"("protocolVersion":"2025-06-18")") + "\n" + call,
        fmt::format("[{},{},{},1]", read, read, rpc_line("tools/list", "")),
        rpc_line("prompts/get", R"("name":"p","arguments":{"a":"b"})"),
        rpc_line("tasks/get", meta) + "\n" + rpc_line("server/discover", meta),
        read + "\n" +
            R"({"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}})"}},
      {"mcp-envelope",
       mcp_envelope,
       {fmt::format("{}\ntools/call\n=?base64?dA==?=\n{}", mcp::stateless_revision, call),
        "2025-06-18\n\n\n" + read}},
      {"tool-arguments",
       tool_arguments,
       {R"({"code":"","pick":"a","json":{"a":1},"count":"30","wait":1.5,"flag":"true"})"}}};
}

}  // namespace sandkeep::fuzz
