#include "sandkeep/guest/interpreter.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/guest/layout.hpp"
#include "sandkeep/guest/memory_use.hpp"
#include "sandkeep/guest/secrets.hpp"

namespace sandkeep::guest {
namespace {

/// How long native code gets to notice an interrupt before its kernel is killed.
constexpr Duration interrupt_grace{2000};

std::string describe_death(std::optional<int> exit_code) {
  if (!exit_code) return "Python died.";
  if (*exit_code <= 128) return fmt::format("Python exited with code {}.", *exit_code);
  return fmt::format("Python died of a signal ({}).", ::strsignal(*exit_code - 128));
}

}  // namespace

Interpreter::Interpreter(Launcher& launcher, const Greeting& greeting)
    : launcher_(launcher),
      hash_seed_(greeting.hash_seed),
      seal_key_(greeting.seal_key),
      memory_limit_(greeting.limits.memory),
      step_(greeting.snapshot.step),
      names_(greeting.names),
      fallback_(greeting.snapshot) {}

Task<> Interpreter::run(Step& step) {
  co_await settle_preload(step.code);
  // Loading can take minutes, and goes on for the next step if this one is stopped meanwhile.
  if (!preparation_ || preparation_->done()) preparation_.emplace(prepare());
  const Pending<bool> preparation = *preparation_;
  while (!step.stop_reason && !co_await preparation.wait(deadline_in(Duration(50)))) {
  }
  if (!step.stop_reason && preparation.value()) co_await execute(step);

  step.result.notices.add(std::exchange(notices_, {}));
  step.result.variables_step = step_;
  step.result.rolled_back = std::exchange(rolled_back_, false);
  step.result.names_changed = std::exchange(names_changed_, false);
  if (step.result.names_changed) step.result.names = names_;
}

Task<> Interpreter::execute(Step& step) {
  const Process kernel = kernel_;
  claim_processes(step);
  Json reply;
  try {
    reply = co_await kernel->ask({{"op", "run"},
                                  {"step", step.request.number},
                                  {"code", step.code},
                                  {"figures", layout::figures}},
                                 step.output.value().take_writer());
  } catch (const Error& error) {
    // A kernel that fails around the code has still run it.
    if (error.code() != ErrorCode::disconnected) {
      notices_.notes.emplace_back(error.what());
      reply = {{"outcome", Status::error}, {"figures", Json::array()}};
    }
  }
  step.interrupt = nullptr;

  if (reply.is_null()) {
    const std::optional<int> exit_code = co_await kernel->end();
    // The step's processes go first: they may be what holds the memory.
    co_await kill_processes(std::exchange(step.owns, nullptr));
    step.result.status = Status::crashed;
    notices_.notes.push_back(step.stop_reason ? "The step ignored the interrupt, so it was killed."
                                              : describe_death(exit_code));
    const Pending<bool> recovery = preparation_.emplace(prepare());
    co_await recovery.wait();
    recovery.value();
    co_return;
  }

  step.result.status = reply.at("outcome");
  for (const Json& path : reply.at("figures")) step.result.figures.push_back({.path = path});
  step_ = step.request.number;
  if (reply.contains("names")) {
    names_ = reply["names"];
    names_changed_ = true;
  }
  if (step.stop_reason) co_await kill_processes(std::exchange(step.owns, nullptr));
  notices_.add({.notes = reply.value("notes", std::vector<std::string>())});
  if (reply.contains("restart")) {
    const std::optional<std::string> failure = co_await failure_of(restart_kernel());
    if (failure) step.result.status = Status::error;
    notices_.notes.push_back(
        failure ? "Python could not be restarted: " + *failure
                : "Python was restarted, and the variables were carried over by a snapshot.");
  }
  // The next standby is forked while the result travels.
  preparation_.emplace(prepare());
}

Task<Notices> Interpreter::look_for_replaced_packages() {
  const Process kernel = kernel_;
  if (!kernel || !kernel->alive() || step_ == 0) co_return Notices();
  // A thread of the user's may keep the kernel from answering. Its next step then says the same.
  const Pending<std::optional<Json>> answer(kernel->try_asking("packages"));
  if (!co_await answer.wait(deadline_in(Duration(500)))) co_return Notices();
  co_return answer.value().value_or(Json::object());
}

Json Interpreter::snapshot_request(std::string_view operation, const std::string& path) const {
  return {{"op", operation},
          {"path", path},
          {"secrets", own_secrets().values()},
          {"seal_key", seal_key_}};
}

void Interpreter::claim_processes(Step& step) {
  // A process is the step's if it and its forebears, up to the kernel or the agent, are new.
  step.begin([epoch = ProcessEpoch(), kernel = kernel_->pid()](const ProcessTable& table,
                                                               const ProcessInfo& process) {
    const ProcessInfo* next = &process;
    for (std::size_t hops = table.size(); hops > 0; --hops) {
      if (!epoch.precedes(*next) || next->is_helper || next->is_standby || next->pid == kernel)
        return false;
      if (next->parent == kernel || !table.contains(next->parent)) return true;
      next = &table.at(next->parent);
    }
    return false;
  });
  step.interrupt = [kernel = kernel_](Duration since_asked) {
    if (since_asked >= interrupt_grace) kernel->signal(SIGKILL);
    kernel->signal(SIGINT);
    // system() ignores SIGINT while it waits.
    kernel->signal(SIGRTMIN + 1);
  };
}

Task<std::optional<Inventory>> Interpreter::inventory() {
  if (step_ == 0) co_return std::nullopt;
  const Deadline deadline = deadline_in(Duration(600));
  if (preparation_) co_await preparation_->wait(deadline);
  for (const Process& process : {standby_step_ == step_ ? standby_ : nullptr, kernel_}) {
    if (!process || process->busy() || !process->alive()) continue;
    const Pending<std::optional<Json>> answer(process->try_asking("variables"));
    if (!co_await answer.wait(deadline)) break;
    if (const std::optional<Json>& reply = answer.value()) co_return reply->get<Inventory>();
    break;
  }
  co_return std::nullopt;
}

Task<std::optional<SnapshotReport>> Interpreter::save(std::string path, Saver preferred) {
  if (preparation_) co_await preparation_->wait();
  if (kernel_ && kernel_->alive() && kernel_->has_threads() && !kernel_->busy() &&
      preferred == Saver::standby) {
    co_await preparation_.emplace(prepare()).wait();
  }
  const bool kernel_lives = kernel_ && kernel_->alive();
  const bool by_standby = standby_ && standby_->alive() && standby_step_ == step_ &&
                          (preferred == Saver::standby || !kernel_lives || kernel_->busy());
  if (!by_standby && !kernel_lives) co_return std::nullopt;
  if (!by_standby && kernel_->busy()) fail(ErrorCode::unavailable, "a step is running");

  const Process saver = by_standby ? standby_ : kernel_;
  const StepNumber step = step_;
  if (by_standby) saver_ = saver;
  const Json reply = co_await saver->ask(snapshot_request("save", path));
  SnapshotReport report = reply;
  report.step = step;
  report.inventory = reply;
  co_return report;
}

void Interpreter::fall_back_on(const SnapshotPlace& snapshot) {
  if (snapshot.step < fallback_.step) return;
  fallback_ = snapshot;
  remove_old_rescues();
}

Task<> Interpreter::release_pinned_memory(std::uint64_t in_use, std::uint64_t least) {
  const Process kernel = kernel_;
  if (!kernel || !kernel->alive() || (!standby_ && saver_.expired())) co_return;
  const std::uint64_t own = anonymous_memory(kernel->pid());
  if (in_use < own + least) co_return;

  // Left running, the kernel would reach the limit even while the standby was being measured.
  kernel->signal(SIGSTOP);
  const auto pins_enough = [&](const Process& standby) {
    return standby && standby != kernel && memory_pinned_by(standby->pid(), in_use) >= least;
  };
  std::optional<std::string> failure;
  if (const Process saver = saver_.lock(); saver != standby_ && pins_enough(saver)) {
    co_await saver->end();
  } else if (pins_enough(standby_)) {
    failure = co_await failure_of(retire_standby());
  }
  kernel->signal(SIGCONT);
  if (failure) fail(ErrorCode::failed, "{}", *failure);
}

Task<> Interpreter::end_standby() {
  if (preparation_) co_await preparation_->wait();
  if (!kernel_ || !kernel_->alive()) co_return;
  if (const Process standby = std::exchange(standby_, nullptr)) co_await standby->end();
}

bool Interpreter::is_kernel(pid_t process) const {
  return kernel_ && kernel_->pid() == process;
}

bool Interpreter::serves_standby(const ProcessTable& table, const ProcessInfo& process) const {
  if (is_kernel(process.pid)) return false;
  return process.is_standby ||
         std::ranges::any_of(std::array{standby_, saver_.lock()}, [&](const Process& standby) {
           return standby && standby != kernel_ && in_family(table, process, standby->pid());
         });
}

}  // namespace sandkeep::guest
