#pragma once

// What the command line can ask of the daemon.

#include <functional>

#include "sandkeep/accounts/directory.hpp"

namespace sandkeep::transport {

/// One request on the daemon's socket.
struct Request {
  accounts::Directory& directory;
  sandbox::Registry& registry;
  std::string account;
  std::function<void()> on_stopped;
  Frame frame;
  std::shared_ptr<rpc::Exchange> exchange;
  /// For the audit log. An operation adds what only it can know.
  accounts::Action action;
  std::string outcome = "ok";

  [[nodiscard]] Json& operator[](const char* key) { return frame.body.at(key); }

  /// Has the command line print a sentence on standard error. An empty one is none.
  void warn(const std::string& sentence) const {
    if (!sentence.empty()) exchange->report({{"warning", sentence}});
  }
  /// The sandbox that `id` names, in any phase.
  std::shared_ptr<sandbox::Sandbox> any_sandbox();
  /// The same, if it is live and its environment allows the action's tool.
  std::shared_ptr<sandbox::Sandbox> live_sandbox();
};

struct Operation {
  Task<Frame> (*serve)(Request&);
  /// The tool that does the like. Null for an operation that is the operator's alone.
  const char* tool = nullptr;
  /// One deed takes many requests, and gets one entry in the audit log.
  bool in_pieces = false;
};

/// Null if there is none of that name.
const Operation* find_operation(const std::string& name);
/// The same, among those that export and rebuild.
const Operation* find_rebuild_operation(const std::string& name);
/// The same, among those on memories.
const Operation* find_memory_operation(const std::string& name);
/// The same, among those on tokens, accounts and the audit log.
const Operation* find_account_operation(const std::string& name);
/// The same, among those that grant outputs to colleagues.
const Operation* find_grant_operation(const std::string& name);

// These let such operations on any replica have this one's part.
void offer_grants(sandbox::Registry& registry);
void offer_audit_log(accounts::Directory& directory);

}  // namespace sandkeep::transport
