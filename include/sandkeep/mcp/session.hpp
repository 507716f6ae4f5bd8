#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sandkeep/mcp/lines.hpp"
#include "sandkeep/mcp/messages.hpp"
#include "sandkeep/mcp/prompt.hpp"

namespace sandkeep::mcp {

struct Catalog {
  std::string name;
  std::string version;
  std::string instructions;
  std::vector<ToolSpec> tools;
  /// Asked at each request, since they follow the configuration.
  std::function<std::vector<Prompt>()> prompts = [] { return std::vector<Prompt>(); };
};

/// Names a tool call between the session and its driver.
using Ticket = std::uint64_t;

/// What a transport does for a session.
class Driver {
 public:
  virtual ~Driver() = default;

  virtual void send(const Json& message) = 0;
  /// Leads, later, to `Session::complete`.
  virtual void start_call(Ticket ticket, std::string tool, Json arguments) = 0;
  virtual void cancel_call(Ticket ticket) = 0;
};

/// The server side of one client's JSON-RPC and MCP, in every revision. It does no I/O.
class Session {
 public:
  Session(const Catalog& catalog, Driver& driver) : catalog_(catalog), driver_(driver) {}

  void receive(const Line& line);

  // Both do nothing for a call that the client has cancelled.
  void report_progress(Ticket ticket, const std::string& message);
  void complete(Ticket ticket, ToolResult result);

 private:
  /// Replies that go out together, once none is awaited.
  struct Batch {
    Json replies = Json::array();
    std::size_t awaited = 0;
  };

  struct Request {
    Json id;
    Revision revision;
    std::shared_ptr<Batch> batch;
    Json progress_token;
    std::uint64_t progress = 0;
  };

  void receive_batch(Json messages);
  void receive_message(Json message, const std::shared_ptr<Batch>& batch);
  std::optional<Refusal> dispatch(Request& request, const std::string& method, Json params);
  Json initialize(const std::string& requested);
  [[nodiscard]] Json list_tools(Revision revision) const;
  std::optional<Refusal> call_tool(const Request& request, Json params);
  void cancel(const Json& params);
  void refuse_unread(const Line& line, const Refusal& refusal);

  [[nodiscard]] Json server_info() const;
  void succeed(const Request& request, Json result);
  /// Ends a request, with no message if `reply` is null.
  void settle(const Request& request, Json reply);

  const Catalog& catalog_;
  Driver& driver_;
  Revision negotiated_ = handshake_revisions.back();
  std::map<Ticket, Request> calls_;
  Ticket last_ticket_ = 0;
};

}  // namespace sandkeep::mcp
