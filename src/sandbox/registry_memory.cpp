// How a Registry keeps all sandboxes together within `total_memory`.

#include "sandkeep/sandbox/log.hpp"
#include "sandkeep/sandbox/registry.hpp"

namespace sandkeep::sandbox {
namespace {

Task<bool> try_putting_to_sleep(std::shared_ptr<Sandbox> sandbox) {
  const std::optional<std::string> failure = co_await failure_of(sandbox->sleep_if_idle());
  if (failure) log_warning(fmt::format("{}: {}", sandbox->id(), *failure));
  co_return !failure;
}

}  // namespace

std::uint64_t Registry::memory_claimed() const {
  std::uint64_t bytes = spares_.memory_claim();
  for (const auto& [id, sandbox] : sandboxes_) bytes += sandbox->memory_claim();
  return bytes;
}

/// Hibernates sandboxes, longest idle first, until `wanted` more bytes fit.
Task<bool> Registry::free_memory(std::uint64_t wanted) {
  const Turnstile::Turn turn = co_await shedding_turns_.enter();
  if (!has_room(wanted)) co_await spares_.drop_all();
  std::multimap<Timestamp, std::shared_ptr<Sandbox>> by_idleness;
  for (const auto& [id, sandbox] : sandboxes_)
    by_idleness.emplace(sandbox->record().last_used_at, sandbox);
  for (const auto& [used_at, sandbox] : by_idleness) {
    if (has_room(wanted)) break;
    // One that stalls its own snapshot must not keep all others from waking.
    const Pending<bool> asleep(try_putting_to_sleep(sandbox));
    co_await asleep.wait(deadline_in(std::chrono::seconds(30)));
  }
  co_return has_room(wanted);
}

bool Registry::has_room(std::uint64_t bytes) const {
  // A sandbox alone may always wake, or its data could never be reached.
  const std::uint64_t claimed = memory_claimed();
  return claimed == 0 || claimed + bytes <= host_.config.current()->total_memory;
}

Task<> Registry::make_room(std::uint64_t bytes) {
  const bool room = has_room(bytes) || co_await free_memory(bytes);
  if (shutting_down_) fail(ErrorCode::unavailable, "sandkeep is stopping. Try again in a moment.");
  if (room) co_return;
  fail(
      ErrorCode::unavailable,
      "The host is short of memory: sandboxes that cannot sleep now hold {} of the {} allowed "
      "(total_memory). Nothing is lost. Try again later, or `del` data in a sandbox that is awake.",
      format_size(memory_claimed()), format_size(host_.config.current()->total_memory));
}

}  // namespace sandkeep::sandbox
