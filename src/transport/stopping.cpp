#include "sandkeep/transport/stopping.hpp"

#include "sandkeep/sandbox/copies.hpp"
#include "sandkeep/sandbox/log.hpp"

namespace sandkeep::transport {
namespace {

/// Lets only so many sandboxes write their memory out at once.
struct Sleepers {
  static constexpr std::size_t most = 8;
  std::size_t count = 0;
  Condition changed;
};

Task<bool> put_away(std::shared_ptr<sandbox::Sandbox> sandbox, Deadline deadline,
                    Sleepers& sleepers) {
  if (!co_await sandbox->steps().wait_until_idle(deadline)) {
    sandbox->leave_note("The server stopped, and interrupted what was still running.");
    co_await sandbox->stop_steps();
  }
  co_await sleepers.changed.wait([&] { return sleepers.count < Sleepers::most; });
  ++sleepers.count;
  try {
    co_await sandbox->hibernate(sandbox::Force::discard);
  } catch (const std::exception& error) {
    sandbox::log_warning(fmt::format("{}: {}", sandbox->id(), error.what()));
  }
  --sleepers.count;
  sleepers.changed.notify_all();
  co_return true;
}

}  // namespace

Task<> put_all_away(sandbox::Registry& registry, Duration drain) {
  const Deadline deadline = deadline_in(drain);
  co_await registry.drop_spares();  // From now on none wakes.
  Sleepers sleepers;
  std::vector<Pending<bool>> tasks;
  for (const std::shared_ptr<sandbox::Sandbox>& sandbox : registry.all_loaded()) {
    tasks.emplace_back(put_away(sandbox, deadline, sleepers));
  }
  for (const Pending<bool>& task : tasks) co_await task.wait();
  // For any that was still waking, and to store the last notices.
  co_await registry.shut_down(sandbox::Force::discard);

  if (!registry.host().copies) co_return;
  const std::string problems = describe_problems(co_await registry.host().copies->sign_off());
  if (!problems.empty()) fmt::print(stderr, "sandkeep: warning: {}\n", problems);
}

}  // namespace sandkeep::transport
