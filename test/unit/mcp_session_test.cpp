#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "sandkeep/mcp/session.hpp"

namespace sandkeep::mcp {
namespace {

ToolSpec echo_spec() {
  return {.name = "echo",
          .parameters = {{"text", Type::content, Need::required},
                         {"label"},
                         {"count", Type::integer},
                         {"loud", Type::boolean}}};
}

struct Recorder final : Driver {
  void send(Outgoing message) override { sent.push_back(parse_json(message.text)); }
  void start_job(Ticket ticket, Job /*job*/) override { started.push_back(ticket); }
  void cancel_job(Ticket ticket) override { cancelled.push_back(ticket); }

  void receive(std::string text) { session.receive_line({std::move(text)}); }
  void shake_hands(std::string_view revision) {
    receive(dump_json({{"jsonrpc", "2.0"},
                       {"id", 0},
                       {"method", "initialize"},
                       {"params", {{"protocolVersion", revision}}}}));
  }

  Catalog catalog{.name = "test", .tools = {echo_spec()}};
  Session session{catalog, *this};
  std::vector<Json> sent;
  std::vector<Ticket> started;
  std::vector<Ticket> cancelled;
};

}  // namespace

TEST_CASE("a handshake never yields the stateless revision") {
  Recorder client;
  client.shake_hands(stateless_revision);
  CHECK(client.sent.back()["result"]["protocolVersion"] == "2025-11-25");
  client.shake_hands("2024-11-05");
  CHECK(client.sent.back()["result"]["protocolVersion"] == "2024-11-05");
}

TEST_CASE("a cancelled call gets no progress and no reply") {
  Recorder client;
  client.receive(
      R"({"jsonrpc":"2.0","id":"a","method":"tools/call","params":{"name":"echo","_meta":{"progressToken":7}}})");
  const Ticket ticket = client.started.at(0);
  client.session.report_progress(ticket, "busy");
  client.receive(
      R"({"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"a"}})");
  client.session.report_progress(ticket, "still busy");
  client.session.complete(ticket, {});
  CHECK(client.cancelled == client.started);
  REQUIRE(client.sent.size() == 1);
  CHECK(client.sent[0]["params"]["progressToken"] == 7);
}

TEST_CASE("a batch is answered once, when its slowest call ends") {
  Recorder client;
  client.shake_hands(with_batches);
  client.receive(R"([{"jsonrpc":"2.0","id":1,"method":"ping"},
                     {"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"echo"}}])");
  CHECK(client.sent.size() == 1);
  client.session.complete(client.started.at(0), {});
  CHECK(client.sent.back().size() == 2);
}

TEST_CASE("an oversized message is refused under its id, wherever that stands") {
  Recorder client;
  LineSplitter lines([&](const Line& line) { client.session.receive_line(line); }, 64);
  lines.feed(R"({"params":{"id":1,"text":")" + std::string(100, 'x'));
  lines.feed("\"},\"id\":9}\n{\"jsonrpc\":\"2.0\",\"id\":10,\"method\":\"ping\"}\n");
  REQUIRE(client.sent.size() == 2);
  CHECK(client.sent[0]["id"] == 9);
  CHECK(client.sent[0]["error"]["code"] == -32600);
  CHECK(client.sent[1]["result"] == Json::object());
}

TEST_CASE("arguments are taken as models send them") {
  using Catch::Matchers::ContainsSubstring;
  const auto parse = [](const char* text) {
    return parse_arguments(echo_spec(), parse_json(text));
  };
  CHECK(parse(R"({"text":"","label":"","count":null,"loud":"null"})") ==
        parse_json(R"({"text":""})"));
  CHECK(parse(R"({"text":"null","count":"30","loud":"true"})") ==
        parse_json(R"({"text":"null","count":30,"loud":true})"));
  CHECK_THROWS_WITH(parse(R"({"text":"a","count":1.5})"), ContainsSubstring("`count` must be"));
  CHECK_THROWS_WITH(parse(R"({"text":"a","txt":"b"})"), ContainsSubstring("no argument `txt`"));
  CHECK_THROWS_WITH(parse("{}"), ContainsSubstring("`text` is required"));
}

}  // namespace sandkeep::mcp
