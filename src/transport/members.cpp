#include "sandkeep/transport/members.hpp"

#include "sandkeep/tools/jobs.hpp"

namespace sandkeep::transport {
namespace {

constexpr std::size_t max_member_connections = 256;
constexpr std::size_t max_member_calls = 512;
constexpr std::size_t max_member_call_bytes = 128 * mib;
/// Of messages that are partly received, and of replies that are not read.
constexpr std::size_t max_member_buffers = 256 * mib;

std::size_t memory_of(const Json& value) {
  std::size_t bytes = sizeof value;
  if (value.is_string()) return bytes + value.get_ref<const std::string&>().size();
  if (!value.is_structured()) return bytes;
  for (auto member = value.begin(); member != value.end(); ++member) {
    bytes += memory_of(*member) + (value.is_object() ? member.key().size() : 0);
  }
  return bytes;
}

Task<Frame> refuse_connection(std::string /*operation*/, Frame /*request*/,
                              std::shared_ptr<rpc::Exchange> /*exchange*/) {
  fail(ErrorCode::unavailable,
       "This user has {} connections to the daemon. Close some apps, and start this one again.",
       max_member_connections);
}

}  // namespace

Task<> Members::serve(uid_t user, std::shared_ptr<FrameStream> stream, Task<rpc::Handler> service) {
  Use& use = uses_[user];
  // Telling why takes a connection too.
  if (use.streams.size() >= 2 * max_member_connections) co_return;
  use.streams.insert(stream.get());
  const std::shared_ptr<void> place(nullptr, [&](void*) { use.streams.erase(stream.get()); });
  stream->may_hold_more = [&use] {
    std::size_t bytes = 0;
    for (const FrameStream* each : use.streams) bytes += each->held();
    return bytes <= max_member_buffers;
  };
  rpc::Handler handler = refuse_connection;
  if (use.streams.size() <= max_member_connections) {
    handler = std::bind_front(&Members::answer, this, user, co_await std::move(service));
  }
  co_await rpc::serve(stream, std::move(handler));
}

Task<Frame> Members::answer(uid_t user, rpc::Handler service, std::string operation, Frame request,
                            std::shared_ptr<rpc::Exchange> exchange) {
  Use& use = uses_[user];
  const std::size_t bytes = memory_of(request.body) + request.payload.size();
  if (use.calls >= max_member_calls) throw tools::too_busy(use.calls);
  if (use.call_bytes + bytes > max_member_call_bytes) {
    fail(ErrorCode::unavailable, "Busy: this user's open calls may hold {}. Try again in a moment.",
         format_size(max_member_call_bytes));
  }
  ++use.calls;
  use.call_bytes += bytes;
  const std::shared_ptr<void> share(nullptr, [&](void*) {
    --use.calls;
    use.call_bytes -= bytes;
  });

  // Waiting in place of a refusal lets `cp` of many files go on.
  const std::string name = std::to_string(user);
  const double rate = config_.current()->serving.requests_per_second;
  const std::chrono::seconds wait = rates_.wait_for(name, rate, Deadline::clock::now());
  rates_.charge(name, 1, Deadline::clock::now());
  if (wait > std::chrono::seconds::zero()) co_await sleep_for(wait);
  co_return co_await service(std::move(operation), std::move(request), std::move(exchange));
}

}  // namespace sandkeep::transport
