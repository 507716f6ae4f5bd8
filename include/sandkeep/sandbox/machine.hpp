#pragma once

#include <memory>
#include <optional>

#include "sandkeep/base/rpc.hpp"
#include "sandkeep/egress/proxy.hpp"
#include "sandkeep/sandbox/passage.hpp"
#include "sandkeep/sandbox/run_mounts.hpp"
#include "sandkeep/sandbox/script_port.hpp"

namespace sandkeep::sandbox {

/// A sandbox's container, the connection to its agent, and its way out. It keeps no records and
/// decides nothing. A method that fails leaves no new container behind.
class Machine {
 public:
  /// Takes up the container if one of this ID is running.
  Machine(const Host& host, const SandboxRecord& record, const Folders& folders);
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;
  ~Machine() { stop_listening(); }

  Task<> boot(container::Plan plan, guest::NamedValues secrets = {});
  Task<> restore(container::Plan plan);
  /// Ends the container after saving every process. After a failure it may run on, disconnected.
  Task<> checkpoint(container::Plan plan);
  /// Lets a dump or restore of an earlier daemon end, and takes up the container if it left one.
  Task<> settle();
  Task<> destroy();
  /// Destroys the container of a sandbox that has no record, and deletes its files.
  Task<> discard();
  /// Lets go of a container that runs on, so that another Machine can take it up.
  void disconnect();

  /// Connects anew to a container that is running.
  Task<> connect(guest::NamedValues secrets = {});
  Task<> mount_run(std::string name, std::string source);
  Task<RunMounts::Report> mend_runs();
  [[nodiscard]] bool runs_sound() const { return runs_.sound(); }

  Task<bool> ends_within(Duration wait);
  [[nodiscard]] bool running() const { return container_ && container_->process->running(); }
  /// The one that its container runs under, or else would start under.
  [[nodiscard]] container::RuntimeKind runtime() const;
  /// Whether a checkpoint could be made now, and resumed under the configured runtime.
  [[nodiscard]] bool may_checkpoint() const;
  [[nodiscard]] bool connected() const { return agent_ && agent_->connected(); }
  /// Throws `disconnected` if there is no agent.
  Task<Frame> ask(std::string operation, Frame request = {}, Deadline deadline = never);
  /// What the proxy has refused since this was last called.
  guest::Notices take_refusals() { return std::exchange(refusals_, {}); }

 private:
  Task<> launch(std::function<container::Instance()> start, guest::NamedValues secrets = {});
  void open_proxy(Fd listener, const std::shared_ptr<Passage>& passage);
  void stop_listening();
  [[nodiscard]] const container::Instance& running_container() const;
  [[nodiscard]] guest::Greeting greeting(guest::NamedValues secrets) const;

  const Host& host_;
  const container::Runtime& runtime_;
  const SandboxRecord& record_;
  const Folders& folders_;
  RunMounts runs_;
  std::optional<container::Instance> container_;
  std::shared_ptr<Passage> passage_;
  std::shared_ptr<rpc::Client> agent_;
  std::optional<egress::Proxy> proxy_;
  std::optional<ScriptPort> script_port_;
  guest::Notices refusals_;
};

}  // namespace sandkeep::sandbox
