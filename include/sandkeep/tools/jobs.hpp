#pragma once

// The daemon's half of MCP, the same for every transport.

#include "sandkeep/accounts/directory.hpp"
#include "sandkeep/mcp/session.hpp"

namespace sandkeep::tools {

/// The job's MCP result. What it throws becomes a JSON-RPC error.
Task<Json> do_job(accounts::Directory& directory, accounts::Identity caller, mcp::Job job,
                  std::shared_ptr<rpc::Exchange> exchange);

/// The refusal of a job past a transport's limit.
Error too_busy(std::size_t open_calls);

/// Passes what the daemon says of one job on to its session.
class JobRelay {
 public:
  JobRelay(mcp::Session& session, mcp::Ticket ticket, const mcp::Job& job);

  void report(const Json& report);
  void complete(Json result);
  /// For a tool call, gives a result that tells the model what to do next. `disconnected` means
  /// that the daemon has stopped.
  void fail(const std::exception& failure);

 private:
  mcp::Session& session_;
  mcp::Ticket ticket_;
  bool is_call_;
  /// The sandbox and number of the step that the call has started, if any.
  Json step_;
};

/// Throws `invalid` unless `params` has this string.
const std::string& text_parameter(const Json& params, const char* name);

}  // namespace sandkeep::tools
