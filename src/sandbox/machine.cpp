#include "sandkeep/sandbox/machine.hpp"

#include <cmath>

#include "sandkeep/base/error.hpp"
#include "sandkeep/container/trees.hpp"
#include "sandkeep/guest/layout.hpp"
#include "sandkeep/sandbox/agent_calls.hpp"
#include "sandkeep/sandbox/checkpoint.hpp"

namespace sandkeep::sandbox {

Machine::Machine(const Host& host, const SandboxRecord& record, const Folders& folders)
    : host_(host),
      runtime_(host.runtime),
      record_(record),
      folders_(folders),
      runs_(host, record, folders),
      container_(runtime_.find(record.id)) {}

Task<> Machine::boot(container::Plan plan, guest::NamedValues secrets) {
  const auto start = [&, before_setup = record_.details.setup.pending()] {
    // A setup script that was cut short starts again from nothing.
    if (before_setup) container::remove_tree(folders_.upper);
    folders_.refresh();
    return runtime_.start(plan);
  };
  co_await destroy();
  co_await launch(start, std::move(secrets));
}

Task<> Machine::restore(container::Plan plan) {
  co_await destroy();
  std::ranges::move(co_await runs_.prepare_restore(), std::back_inserter(plan.shares));
  co_await launch([&] { return runtime_.restore(plan, folders_.checkpoint); });
}

Task<> Machine::launch(std::function<container::Instance()> start, guest::NamedValues secrets) {
  std::string failure;
  try {
    container_ = co_await off_loop(start);
    co_await connect(std::move(secrets));
    co_return;
  } catch (const std::exception& error) {
    failure = error.what();
  }
  co_await destroy();
  fail(ErrorCode::failed, "{}", failure);
}

Task<> Machine::checkpoint(container::Plan plan) {
  for (const auto& [name, source] : record_.details.mounts) {
    plan.shares.push_back({.target = fs::path(guest::layout::runs) / name});
  }
  // A standby would double the dump, and a connection to the host cannot be dumped at all.
  co_await ask("prepare_dump", {}, deadline_in(agent_patience));
  stop_listening();
  co_await std::exchange(agent_, nullptr)->hang_up(deadline_in(agent_patience));
  const auto remove_images = [&] { Checkpoint(folders_).remove(); };
  co_await off_loop(remove_images);
  fs::create_directory(folders_.checkpoint);
  Checkpoint(folders_).mark_dump();
  if (const auto failure =
          co_await failure_of(off_loop([&] { runtime_.checkpoint(plan, folders_.checkpoint); }))) {
    co_await off_loop(remove_images);
    fail(ErrorCode::failed, "{}", *failure);
  }
  co_await destroy();
  co_await off_loop([&] { flush_file_system(folders_.home); });
}

Task<> Machine::settle() {
  co_await runtime_.orphans().outwait(record_.id);
  const Checkpoint checkpoint(folders_);
  if (running() || !checkpoint.marked()) co_return;
  co_await off_loop([&] { checkpoint.finish(); });
  container_ = runtime_.find(record_.id);
}

void Machine::disconnect() {
  stop_listening();
  if (agent_) std::exchange(agent_, nullptr)->close();
}

Task<> Machine::discard() {
  co_await runtime_.orphans().outwait(record_.id);
  // The files go first, since it is by its container that a later daemon would find them.
  if (const auto container = container_) co_await off_loop([&] { container->process->kill(); });
  co_await off_loop([&] {
    container::remove_tree(folders_.home);
    container::remove_tree(folders_.outputs);
  });
  co_await destroy();
}

Task<> Machine::destroy() {
  disconnect();
  co_await runtime_.orphans().outwait(record_.id);
  co_await runs_.stop();
  co_await off_loop([&] { runtime_.destroy(record_.id); });
  container_.reset();
}

Task<> Machine::connect(guest::NamedValues secrets) {
  stop_listening();
  const std::shared_ptr<Passage> passage = Passage::into(running_container(), record_.id);
  passage_ = passage;
  auto [socket, listener, script_listener] = co_await passage->open();
  // The processes have run on from any checkpoint, which no longer fits the files.
  if (fs::exists(folders_.checkpoint)) co_await off_loop([&] { Checkpoint(folders_).remove(); });
  if (listener) open_proxy(std::move(listener), passage);
  if (script_listener && host_.attend_script) {
    script_port_.emplace(std::move(script_listener),
                         std::bind_front(host_.attend_script, record_.id));
  }
  const auto agent = agent_client(std::move(socket));
  if (agent_) agent_->close();
  agent_ = agent;
  const Frame reply =
      co_await ask("hello", {greeting(std::move(secrets))}, deadline_in(agent_patience));
  if (reply.body.at("version") > guest::protocol_version) {
    agent->close();
    fail(ErrorCode::failed, "a later sandkeep started this sandbox; upgrade to use it");
  }
}

void Machine::stop_listening() {
  proxy_.reset();
  script_port_.reset();
  if (passage_) std::exchange(passage_, nullptr)->close();
}

void Machine::open_proxy(Fd listener, const std::shared_ptr<Passage>& passage) {
  const auto note_refusal = [this](std::string why) {
    constexpr std::size_t max_told = 4;
    if (refusals_.notes.size() < max_told) refusals_.add({.notes = {std::move(why)}});
  };
  proxy_.emplace(std::move(listener), record_.details.network,
                 egress::ProxyHooks{.upstream = [this] { return host_.config.current()->upstream; },
                                    .on_refusal = note_refusal,
                                    .dial_inside = std::bind_front(&Passage::dial, passage)});
}

Task<bool> Machine::ends_within(Duration wait) {
  const std::optional<container::Instance> container = container_;
  co_return !container || co_await readable(container->process->process().get(), deadline_in(wait));
}

container::RuntimeKind Machine::runtime() const {
  return container_ ? container_->runtime : host_.config.current()->runtime;
}

bool Machine::may_checkpoint() const {
  return runtime() == host_.config.current()->runtime &&
         container::Runtime::may_checkpoint(runtime());
}

Task<> Machine::mount_run(std::string name, std::string source) {
  return runs_.add(running_container().files, std::move(name), std::move(source));
}

Task<RunMounts::Report> Machine::mend_runs() {
  return runs_.mend(running_container().files);
}

Task<Frame> Machine::ask(std::string operation, Frame request, Deadline deadline) {
  if (!agent_) fail(ErrorCode::disconnected, "the sandbox is not running");
  return call_agent(agent_, std::move(operation), std::move(request), deadline,
                    record_.details.resources.memory_limit);
}

const container::Instance& Machine::running_container() const {
  if (!container_) fail(ErrorCode::disconnected, "the sandbox is not running");
  return *container_;
}

guest::Greeting Machine::greeting(guest::NamedValues secrets) const {
  const Details& details = record_.details;
  const bool in_cgroup = runtime_.cgroups() && running_container().cgroup_sees_processes;
  const auto processors = static_cast<unsigned>(std::ceil(details.resources.cpu_limit));
  return {.limits = {.memory = details.resources.memory_limit,
                     .processes = details.resources.pids_limit,
                     .processors = in_cgroup ? 0 : processors,
                     .in_cgroup = in_cgroup},
          .hash_seed = details.hash_seed,
          .snapshot = snapshot_place(details),
          .names = details.names,
          .secrets = std::move(secrets),
          .seal_key = details.seal_key};
}

}  // namespace sandkeep::sandbox
