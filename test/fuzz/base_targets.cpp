#include <sys/socket.h>

#include <algorithm>

#include "sandkeep/base/files.hpp"
#include "sandkeep/base/percent.hpp"
#include "sandkeep/base/rpc.hpp"
#include "sandkeep/base/text.hpp"
#include "target.hpp"

namespace sandkeep::fuzz {
namespace {

constexpr FrameLimits frame_limits{.body = 8 * kib, .payload = 8 * kib};

bool json_text(std::string_view input) {
  const auto value = unless_refused([&] { return parse_json(input); });
  JsonOutline outline;
  for (const std::string& piece : pieces_of(input)) outline.feed(piece);
  // nlohmann takes a NUL for the end of the text.
  if (outline.deepest() <= max_json_depth && !input.contains('\0')) {
    const Json theirs = Json::parse(input, nullptr, false);
    require(value ? *value == theirs : theirs.is_discarded());
  }
  if (!value) return false;
  require(outline.deepest() <= max_json_depth);
  require(parse_json(dump_json(*value)) == *value);
  require(unless_refused([&] { return parse_json(input, 3); }).value_or(Json()).size() < 3);
  return true;
}

bool text_helpers(std::string_view input) {
  const std::string quoted = dump_json(input);
  require(is_utf8(quoted) && !quoted.contains('\n'));
  require((parse_json(quoted) == input) == is_utf8(input));
  require(leading_number(input) == field_of("key " + std::string(input), "key") ||
          input.contains('\n'));

  const std::string_view text = input.substr(0, valid_utf8_length(input));
  for (const std::size_t bytes : {std::size_t{0}, std::size_t{1}, input.size() / 2}) {
    require(utf8_prefix(input, bytes).size() <= bytes && utf8_suffix(input, bytes).size() <= bytes);
    require(is_utf8(utf8_prefix(text, bytes)) && is_utf8(utf8_suffix(text, bytes)));
    const std::string brief = abbreviate(text, bytes);
    require(is_utf8(brief) && brief.size() <= bytes + 3 && !brief.contains('\n'));
  }
  std::size_t kept = std::ranges::count(input, ',');
  for (const std::string_view piece : split(input, ',')) kept += piece.size();
  require(kept == input.size());
  return is_utf8(input);
}

bool base64(std::string_view input) {
  require(decode_base64(encode_base64(input)) == input);
  const auto bytes = unless_refused([&] { return decode_base64(input); });
  require(!bytes || bytes->size() <= input.size() * 3 / 4);
  return bytes.has_value();
}

bool percent(std::string_view input) {
  require(percent_decode(percent_encode(input, "/")) == input);
  const auto bytes = unless_refused([&] { return percent_decode(input); });
  require(!bytes || bytes->size() == input.size() - 2 * std::ranges::count(input, '%'));
  return bytes.has_value();
}

/// Printing keeps one decimal.
bool is_near(double printed, double exact) {
  return std::abs(printed - exact) <= exact / 19;
}

bool units(std::string_view input) {
  const auto duration = unless_refused([&] { return parse_duration(input); });
  if (duration) {
    const Duration printed = parse_duration(format_duration(*duration));
    require(is_near(static_cast<double>(printed.count()), static_cast<double>(duration->count())));
    require(deadline_in(*duration) >= Deadline());
    require(format_timestamp(timestamp_now() + *duration).ends_with('Z'));
  }
  const auto size = unless_refused([&] { return parse_size(input); });
  if (size && *size < 1000 * 1024 * gib) {
    const std::uint64_t printed = parse_size(format_size(*size));
    require(is_near(static_cast<double>(printed), static_cast<double>(*size)));
  }
  return duration || size;
}

std::string framed(std::string_view body, std::string_view payload = "") {
  const std::array lengths{static_cast<std::uint32_t>(body.size()),
                           static_cast<std::uint32_t>(payload.size())};
  return std::string(reinterpret_cast<const char*>(lengths.data()), sizeof lengths)
      .append(body)
      .append(payload);
}

/// Our end of a connection whose peer has said `bytes` and no more, and the peer's.
std::pair<Fd, Fd> having_said(std::string_view bytes) {
  std::pair<Fd, Fd> ends = make_socket_pair();
  write_all(ends.second.get(), bytes.substr(0, 64 * kib), "a socket");
  ::shutdown(ends.second.get(), SHUT_WR);
  return ends;
}

/// A frame for each line, with any payload after a tab: a fuzzer rarely gets lengths right.
std::string frames_for(std::string_view lines) {
  std::string bytes;
  for (const std::string_view line : split(lines, '\n')) {
    const std::string_view body = line.substr(0, line.find('\t'));
    bytes += framed(body, line.substr(body.size()));
  }
  return bytes;
}

Task<> receive_all(std::shared_ptr<FrameStream> stream, std::string_view input, bool& any) {
  for (;;) {
    const Frame frame = co_await stream->receive();
    std::array<std::uint32_t, 2> lengths{};
    std::memcpy(lengths.data(), input.data(), sizeof lengths);
    require(frame.body.is_object() && frame.body == parse_json(input.substr(8, lengths[0])));
    require(frame.payload == input.substr(8 + lengths[0], lengths[1]));
    input.remove_prefix(8 + lengths[0] + lengths[1]);
    any = true;
  }
}

bool frames(std::string_view input) {
  auto [ours, theirs] = having_said(input);
  bool any = false;
  try {
    run_until_done(
        receive_all(std::make_shared<FrameStream>(std::move(ours), frame_limits), input, any));
  } catch (const Error& error) {
    require(error.code() == ErrorCode::disconnected);
  }
  return any;
}

Task<Frame> echo(std::shared_ptr<int> calls, std::string /*operation*/, Frame request,
                 std::shared_ptr<rpc::Exchange> exchange) {
  ++*calls;
  exchange->report(request.body);
  co_return request;
}

/// Lets the tasks that an input has started come to their end.
void finish_tasks() {
  event_loop().restart();
  event_loop().poll();
}

bool rpc_calls(std::string_view input) {
  auto [ours, theirs] = having_said(frames_for(input));
  const auto calls = std::make_shared<int>(0);
  run_until_done(rpc::serve(std::make_shared<FrameStream>(std::move(ours), frame_limits),
                            std::bind_front(echo, calls)));
  theirs.close();
  finish_tasks();
  require(calls.use_count() == 1);
  return *calls > 0;
}

Task<> call_once(Fd socket) {
  rpc::Observer observer;
  observer.on_report = [](const Json& report) { dump_json(report); };
  co_await rpc::Client::over(std::move(socket), frame_limits)->call("op", {}, never, &observer);
}

bool rpc_replies(std::string_view input) {
  auto [ours, theirs] = having_said(frames_for(input));
  const auto answered = unless_refused([socket = &ours] {
    run_until_done(call_once(std::move(*socket)));
    return true;
  });
  finish_tasks();
  return answered.has_value();
}

}  // namespace

Targets base_targets() {
  return {{"json",
           json_text,
           {R"({"a":[1,-2,3.5e2,true,null],"b":"\u00e9\ud83d\ude00\n"})", "18446744073709551616",
            "\xef\xbb\xbf[-0.0,1e-400]", std::string(max_json_depth + 1, '[')}},
          {"text", text_helpers, {" 12 é,😀,,€\nrest", "\xed\xa0\x80\xf4\x90\x80\x80\xc0\x80"}},
          {"base64", base64, {"aGk/\n+w==", "a"}},
          {"percent", percent, {"a%20b%C3%a9/", "%4"}},
          {"units", units, {"1.5h", "512MiB", "1e3 GB", "36500d", "nan s"}},
          {"frames", frames, {framed(R"({"a":1})", "bytes") + framed("{}"), framed("[]")}},
          {"rpc-calls",
           rpc_calls,
           {R"({"id":1,"op":"x","body":{"a":""},"payload_at":"/a"})"
            "\ttext\n"
            R"({"id":1,"cancel":true})"}},
          {"rpc-replies",
           rpc_replies,
           {R"({"id":1,"report":"half"})"
            "\n"
            R"({"id":1,"body":{"a":""},"payload_at":"/a"})"
            "\ttext",
            R"({"id":1,"error":{"code":2,"message":"no"}})"}}};
}

}  // namespace sandkeep::fuzz
