#include <sys/socket.h>

#include "sandkeep/base/files.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/guest/protocol.hpp"
#include "sandkeep/sandbox/agent_calls.hpp"
#include "target.hpp"

namespace sandkeep::fuzz {
namespace {

constexpr FrameLimits frame_limits{.body = 8 * kib, .payload = 8 * kib};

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

/// Reads the reply as the daemon does, which must not throw.
Task<> ask_agent(Fd socket, std::string operation) {
  const Frame reply = co_await sandbox::call_agent(sandbox::agent_client(std::move(socket)),
                                                   operation, {}, never, mib);
  if (operation == "run") require(reply.body.get<guest::StepResult>().output.size() <= 64 * kib);
  if (operation == "vitals") require(reply.body.get<guest::Vitals>().memory <= mib);
  if (operation == "read") require(reply.body.get<guest::FilePage>().path.size() <= 4 * kib);
  if (operation == "inspect") require(reply.body.at("vitals").get<guest::Vitals>().memory <= mib);
}

bool agent_reply(std::string_view input) {
  const std::string operation = take_line(input);
  std::pair<Fd, Fd> ends = having_said(frames_for(input));
  const auto answered = unless_refused([&] {
    run_until_done(ask_agent(std::move(ends.first), operation));
    return true;
  });
  finish_tasks();
  return answered.has_value();
}

std::string reply_to(std::string_view operation, std::string_view body) {
  return fmt::format("{}\n{{\"id\":1,\"body\":{{{}}}}}", operation, body);
}

}  // namespace

// NOLINTBEGIN(bugprone-suspicious-missing-comma): a seed may span lines.
Targets rpc_targets() {
  return {{"frames", frames, {framed(R"({"a":1})", "bytes") + framed("{}"), framed("[]")}},
          {"rpc-calls",
           rpc_calls,
           {R"({"id":1,"op":"x","body":{"a":""},"payload_at":"/a"})"
            "\ttext\n"
            R"({"id":1,"cancel":true})"}},
          {"agent-reply",
           agent_reply,
           {reply_to("run", R"("status":"ok","figures":[{"path":"a"}],"notices":{"lost":[{}]})"),
            reply_to("inspect", R"("vitals":{"memory":9999999,"jobs":["a"]},"step":-1,"names":[])"),
            reply_to("vitals", R"("memory":1)"), reply_to("read", R"("kind":"text","more":true)"),
            "run\n"
            R"({"id":1,"body":{"status":"ok","output":""},"payload_at":"/output"})"
            "\ttext",
            "run\n"
            R"({"id":1,"error":{"code":2,"message":"no"}})",
            "run\n"
            R"({"id":1,"error":{}})"}}};
}
// NOLINTEND(bugprone-suspicious-missing-comma)

}  // namespace sandkeep::fuzz
