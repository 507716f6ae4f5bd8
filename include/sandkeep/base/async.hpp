#pragma once

// Each program has one event loop on one thread, so its state needs no locks. Whatever may block
// goes through `off_loop`.

#include <exception>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <type_traits>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>

#include "sandkeep/base/units.hpp"

namespace sandkeep {

namespace asio = boost::asio;

template <typename Value = void>
using Task = asio::awaitable<Value>;

asio::io_context& event_loop();

/// Runs `task` beside its caller. The task must own, or outlive, all that it uses.
void start(Task<> task);
/// Says where an exception goes that ends a started task. The default is standard error.
void report_failures_to(std::function<void(const std::exception&)> reporter);

/// Runs the loop until `task` ends, and rethrows what it threw.
void run_until_done(Task<> task);

Task<> sleep_for(Duration duration);
/// Waits until reading `fd` would not block. False at `deadline`. Leaves `fd` non-blocking.
Task<bool> readable(int fd, Deadline deadline = never);

/// Lets tasks wait for a change that another task makes.
class Condition {
 public:
  void notify_all();
  /// Returns `ready()`, as soon as that is true or at `deadline`.
  Task<bool> wait(std::function<bool()> ready, Deadline deadline = never);

 private:
  std::list<asio::steady_timer> waiters_;
};

/// Mutual exclusion across suspension points, first come first served.
class Turnstile {
  struct Leave {
    void operator()(Turnstile* turnstile) const;
  };

 public:
  using Turn = std::unique_ptr<Turnstile, Leave>;

  Task<Turn> enter();
  [[nodiscard]] bool occupied() const { return issued_ != served_; }

 private:
  Condition changed_;
  std::uint64_t issued_ = 0;
  std::uint64_t served_ = 0;
};

/// Runs `work` on a new thread that ends with it, so `work` may also change the thread's
/// namespaces and credentials.
Task<> run_on_thread(std::function<void()> work);

template <typename Work, typename Value = std::invoke_result_t<Work>>
Task<Value> off_loop(Work work) {
  if constexpr (std::is_void_v<Value>) {
    co_await run_on_thread(std::ref(work));
  } else {
    std::optional<Value> value;
    co_await run_on_thread([&] { value.emplace(work()); });
    co_return std::move(value).value();
  }
}

/// Awaits `task` and returns its failure's message, for callers that must await more in response:
/// a catch block cannot.
Task<std::optional<std::string>> failure_of(Task<> task);

/// A started task that any number of callers may wait for, each up to a deadline of its own.
template <typename Value>
class Pending {
 public:
  explicit Pending(Task<Value> task) { start(settle(state_, std::move(task))); }

  [[nodiscard]] bool done() const { return state_->done(); }

  /// Waits for the task's end, however it ends. False at `deadline`; the task goes on regardless.
  [[nodiscard]] Task<bool> wait(Deadline deadline = never) const {
    return end_of(state_, deadline);
  }

  /// What the task returned. Throws what it threw.
  const Value& value() const {
    if (state_->failure) std::rethrow_exception(state_->failure);
    return state_->value.value();
  }

 private:
  struct State {
    Condition settled;
    std::optional<Value> value;
    std::exception_ptr failure;

    [[nodiscard]] bool done() const { return value.has_value() || failure != nullptr; }
  };

  static Task<> settle(std::shared_ptr<State> state, Task<Value> task) {
    try {
      state->value.emplace(co_await std::move(task));
    } catch (...) {
      state->failure = std::current_exception();
    }
    state->settled.notify_all();
  }

  static Task<bool> end_of(std::shared_ptr<State> state, Deadline deadline) {
    co_return co_await state->settled.wait([&] { return state->done(); }, deadline);
  }

  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace sandkeep
