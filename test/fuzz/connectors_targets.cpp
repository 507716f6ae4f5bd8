#include <algorithm>

#include "sandkeep/base/text.hpp"
#include "sandkeep/connectors/digest.hpp"
#include "sandkeep/connectors/event_stream.hpp"
#include "sandkeep/connectors/failures.hpp"
#include "sandkeep/connectors/json_shape.hpp"
#include "sandkeep/connectors/json_stream.hpp"
#include "sandkeep/connectors/message_reader.hpp"
#include "sandkeep/connectors/mirror.hpp"
#include "sandkeep/connectors/table_shape.hpp"
#include "target.hpp"

namespace sandkeep::fuzz {
namespace {

const std::shared_ptr<const connectors::Intake>& intake() {
  static const auto terms = std::make_shared<const connectors::Intake>(scratch_folder(), 2 * kib);
  return terms;
}

connectors::Spool spool_of(std::string_view bytes) {
  connectors::Spool spool(intake());
  spool.append(bytes);
  spool.finish();
  return spool;
}

bool event_stream(std::string_view input) {
  const std::vector<std::string> events = however_cut(input, [](const Pieces& pieces) {
    connectors::EventSplitter splitter;
    std::vector<std::string> found(1);
    for (const std::string& piece : pieces) {
      for (const auto& [data, ends_event] : splitter.feed(piece)) {
        found.back() += data;
        if (ends_event) found.emplace_back();
      }
    }
    return found;
  });
  return events.size() > 1;
}

/// Spells what it hears as JSON again.
struct Respeller final : connectors::JsonListener {
  using Kind = connectors::JsonKind;

  void begin(Kind kind) override {
    if (!text.empty() && !std::string_view("[{:").contains(text.back())) text += ',';
    in_string = kind == Kind::string;
    if (kind <= Kind::string) text += std::string_view("{[\"")[std::to_underlying(kind)];
  }
  void end(Kind kind) override {
    if (kind <= Kind::string) text += std::string_view("}]\"")[std::to_underlying(kind)];
  }
  void key(const std::string& name) override {
    begin(Kind::string);
    text += connectors::escape_json(name) + "\":";
  }
  void piece(std::string_view bytes) override {
    text += in_string ? connectors::escape_json(bytes) : bytes;
  }

  std::string text;
  bool in_string = false;
};

bool json_stream(std::string_view input) {
  const auto respelled = however_cut(input, [](const Pieces& pieces) {
    Respeller listener;
    connectors::JsonStream stream(listener);
    for (const std::string& piece : pieces) stream.feed(piece);
    return stream.finish() ? std::optional(listener.text) : std::nullopt;
  });
  const auto value = unless_refused([&] { return parse_json(input); });
  require(!value || input.starts_with(utf8_mark) || parse_json(respelled.value()) == *value);
  return respelled.has_value();
}

Task<> read_message(std::string_view input, std::optional<connectors::Message>& message) {
  connectors::MessageReader reader(intake());
  co_await reader.feed(input);
  message = co_await reader.take();
}

bool connector_message(std::string_view input) {
  std::optional<connectors::Message> message;
  run_until_done(read_message(input, message));
  if (!message || !message->fault.empty() || !message->envelope.is_object()) return false;
  const auto answer =
      unless_refused([&] { return connectors::answer_in(std::move(*message), intake()); });
  if (!answer) return false;
  const connectors::Digest digest =
      connectors::digest_of(*answer, {.characters = 30, .lines = 3, .preview_bytes = 200});
  require(count_characters(digest.text) <= 30 + 3);
  require(answer->structured.empty() || connectors::json_shape_of(answer->structured, 100));
  return true;
}

bool json_shape(std::string_view input) {
  const auto shape = connectors::json_shape_of(spool_of(input), 100);
  require(!shape || (is_utf8(shape->outline) && shape->outline.size() <= 103));
  if (unless_refused([&] { return parse_json(input); })) require(shape.value().values == 1);
  return shape.has_value();
}

bool table_shape(std::string_view input) {
  const auto table = connectors::table_shape_of(input);
  require(!table || (table->columns.size() > 1 && input.contains(table->separator)));
  return table.has_value();
}

bool preview(std::string_view input) {
  constexpr std::size_t max_bytes = 300;
  const std::string media_type = abbreviate(take_line(input));
  const connectors::Preview shown = connectors::preview_of(spool_of(input), media_type, max_bytes);
  require(shown.extension.starts_with('.') && shown.description.size() <= 2 * max_bytes);
  require(is_utf8(shown.description) || !is_utf8(input) || !is_utf8(media_type));
  return true;
}

bool mirrored_headers(std::string_view input) {
  const std::string tool = take_line(input);
  const auto schema = unless_refused([&] { return parse_json(take_line(input)); });
  const auto arguments = unless_refused([&] { return parse_json(input); });
  if (!schema || !arguments) return false;
  for (const auto& [name, value] : connectors::mirrored_headers(tool, *schema, *arguments)) {
    require(std::ranges::all_of(name + value, [](char c) { return c >= ' ' && c <= '~'; }));
  }
  return true;
}

}  // namespace

Targets connectors_targets() {
  const std::string rows = R"({"rows":[{"id":1,"note":"é"},{"id":-2.5e1,"more":[[],null,true]}]})";
  const std::string table = "# Title\nname,when,n\r\n\"a,\"\"b\",10:30,1\nc,11:00,2\nd,12:00,3\n";
  return {
      {"event-stream", event_stream, {"event: a\r\ndata: {\rdata:}\n\n: b\r\n\r\n"}},
      {"json-stream", json_stream, {rows, R"("\ud83d\ude00\ud83d\\" [NaN,-Infinity] 1 2)"}},
      {"connector-message",
       connector_message,
       {R"({"id":1,"result":{"content":[{"type":"text","text":"[1]"}],"structuredContent":[1]}})",
        R"({"result":{"content":[{"data":"aGk=","mimeType":"image/png"},{"resource":{"blob":"AA"}},)"
        R"({"type":"resource_link","uri":"a:b"}]}})",
        R"({"result":{"isError":true,"structuredContent":{"retryAfter":1}}})",
        R"({"error":{"code":429,"message":"a","data":{"retry_after":2}}})"}},
      {"json-shape", json_shape, {rows, "{}\n{\"a\":1}\n"}},
      {"table-shape", table_shape, {table, "\ta\tb\nr\t1\t2\ns\t3\t4\n"}},
      {"preview", preview, {"\n" + rows, "text/csv\n" + table, "\n{}\n{}\n", "image/svg\n<?xml"}},
      {"mirrored-headers",
       mirrored_headers,
       {"é\n"
        R"({"properties":{"a":{"x-mcp-header":"A"}}})"
        "\n"
        R"({"a":"b\r"})"}}};
}

}  // namespace sandkeep::fuzz
