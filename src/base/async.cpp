#include "sandkeep/base/async.hpp"

#include <thread>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "sandkeep/base/error.hpp"

namespace sandkeep {
namespace {

std::function<void(const std::exception&)>& failure_reporter() {
  static std::function<void(const std::exception&)> reporter = [](const std::exception& error) {
    fmt::print(stderr, "sandkeep: {}\n", error.what());
  };
  return reporter;
}

}  // namespace

asio::io_context& event_loop() {
  // Never destroyed: at exit, threads may still be about to post to it.
  static auto* const loop = new asio::io_context(1);
  return *loop;
}

void start(Task<> task) {
  asio::co_spawn(event_loop(), std::move(task), [](const std::exception_ptr& failure) {
    try {
      if (failure) std::rethrow_exception(failure);
    } catch (const std::exception& error) {
      failure_reporter()(error);
    }
  });
}

void report_failures_to(std::function<void(const std::exception&)> reporter) {
  failure_reporter() = std::move(reporter);
}

void run_until_done(Task<> task) {
  std::exception_ptr outcome;
  asio::co_spawn(event_loop(), std::move(task), [&](const std::exception_ptr& failure) {
    outcome = failure;
    event_loop().stop();
  });
  event_loop().restart();
  event_loop().run();
  if (outcome) std::rethrow_exception(outcome);
}

Task<> sleep_for(Duration duration) {
  asio::steady_timer timer(event_loop(), duration);
  co_await timer.async_wait(asio::use_awaitable);
}

Task<bool> readable(int fd, Deadline deadline) {
  // The loop watches `fd` only during the wait, so that writes at other times wake nobody.
  const auto watched = std::make_shared<asio::posix::stream_descriptor>(event_loop(), fd);
  asio::steady_timer timer(event_loop(), deadline);
  if (deadline != never) {
    timer.async_wait([watched](auto cancelled) {
      if (!cancelled && watched->is_open()) watched->cancel();
    });
  }
  const auto [timed_out] = co_await watched->async_wait(asio::posix::descriptor_base::wait_read,
                                                        asio::as_tuple(asio::use_awaitable));
  watched->release();
  co_return !timed_out;
}

void Condition::notify_all() {
  for (asio::steady_timer& waiter : waiters_) waiter.cancel();
}

Task<bool> Condition::wait(std::function<bool()> ready, Deadline deadline) {
  while (!ready()) {
    if (Deadline::clock::now() >= deadline) co_return false;
    const auto waiter = waiters_.emplace(waiters_.end(), event_loop(), deadline);
    co_await waiter->async_wait(asio::as_tuple(asio::use_awaitable));
    waiters_.erase(waiter);
  }
  co_return true;
}

Task<Turnstile::Turn> Turnstile::enter() {
  const std::uint64_t ticket = issued_++;
  co_await changed_.wait([&] { return served_ == ticket; });
  co_return Turn(this);
}

void Turnstile::Leave::operator()(Turnstile* turnstile) const {
  ++turnstile->served_;
  turnstile->changed_.notify_all();
}

Task<> run_on_thread(std::function<void()> work) {
  Condition finished;
  bool done = false;
  std::exception_ptr failure;
  const std::jthread thread([&] {
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
    }
    asio::post(event_loop(), [&] {
      done = true;
      finished.notify_all();
    });
  });
  co_await finished.wait([&] { return done; });
  if (failure) std::rethrow_exception(failure);
}

Task<std::optional<std::string>> failure_of(Task<> task) {
  try {
    co_await std::move(task);
  } catch (const std::exception& error) {
    co_return error.what();
  }
  co_return std::nullopt;
}

}  // namespace sandkeep
