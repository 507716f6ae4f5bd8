#include "sandkeep/guest/standing_thread.hpp"

#include <future>

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace sandkeep::guest {

Task<> run_on_standing_thread(std::function<void()> work) {
  static asio::thread_pool thread(1);
  static Turnstile turns;
  if (turns.occupied()) co_return co_await run_on_thread(std::move(work));

  const Turnstile::Turn turn = co_await turns.enter();
  std::packaged_task<void()> task(std::move(work));
  std::future<void> outcome = task.get_future();
  co_await asio::async_initiate<decltype(asio::use_awaitable), void()>(
      [&](auto resume) {
        asio::post(thread, [&task, resume = std::move(resume)]() mutable {
          task();
          asio::post(event_loop(), std::move(resume));
        });
      },
      asio::use_awaitable);
  outcome.get();
}

}  // namespace sandkeep::guest
