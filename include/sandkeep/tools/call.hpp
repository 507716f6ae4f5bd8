#pragma once

#include <memory>
#include <string>

#include "sandkeep/accounts/directory.hpp"
#include "sandkeep/tools/reply.hpp"

namespace sandkeep::tools {

/// One call of a tool, with its checked arguments.
struct Call {
  accounts::Directory& directory;
  sandbox::Registry& registry;
  std::string account;
  std::shared_ptr<rpc::Exchange> exchange;
  /// When the caller must have an answer, if only that the work goes on.
  Deadline deadline;
  Json arguments;
  /// What the sandbox's environment must allow.
  std::string tool;
  /// Set once the call has a sandbox, so that even a failure can name it.
  std::shared_ptr<sandbox::Sandbox> sandbox;
  sandbox::Sandbox::Use use;

  /// A string argument; empty if absent.
  [[nodiscard]] std::string text(const char* name) const { return arguments.value(name, ""); }
  /// Moves a large string argument out.
  std::string take(const char* name);
  /// A number for which 0, which models send as a filler, means `fallback`.
  [[nodiscard]] std::int64_t count(const char* name, std::int64_t fallback) const;
  [[nodiscard]] Duration seconds(const char* name) const;

  /// The live sandbox that `sandbox_id` names. Does not count as use.
  sandbox::Sandbox& find_sandbox();
  /// The same, or a new one for "new", in use until the call ends.
  Task<sandbox::Sandbox*> open_sandbox();
  /// Opens and wakes the sandbox, or throws at the deadline.
  Task<> wake();
  /// The same, and then calls its agent.
  Task<Frame> ask(std::string operation, Frame request);

  /// Waits for the sandbox's setup script, if that is still to run. False at the deadline.
  Task<bool> await_setup();
  /// Waits for `work`, with a word of progress now and then. False at the deadline.
  Task<bool> await(Pending<Json> work, std::string activity);
  /// Waits likewise for work of the sandbox's that may outlast the call. A repeated call, which has
  /// the same `key`, joins it in place of calling `begin`. Nothing at the deadline.
  Task<std::optional<Json>> await_errand(std::string key, std::function<Task<Json>()> begin,
                                         std::string activity);
  /// Waits likewise for a step.
  Task<sandbox::StepRecord> await_step(sandbox::StepNumber step, Deadline until);
};

struct Tool {
  mcp::ToolSpec spec;
  Task<Reply> (*run)(Call&);
};

mcp::Parameter sandbox_parameter();
mcp::Parameter timeout_parameter();

/// Submits a step with the call's `timeout`, and answers for it.
Task<Reply> run_step(Call& call, guest::Language language, std::string code);

}  // namespace sandkeep::tools
