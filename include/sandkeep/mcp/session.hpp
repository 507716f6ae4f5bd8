#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "sandkeep/base/error.hpp"
#include "sandkeep/mcp/catalog.hpp"
#include "sandkeep/mcp/envelope.hpp"
#include "sandkeep/mcp/lines.hpp"

namespace sandkeep::mcp {

/// A request that the catalog cannot answer: about a tool, a resource or a task.
struct Job {
  std::string method;
  Json params;
  /// The client would take a task in place of the result.
  bool accepts_task = false;
};

/// Names a job between the session and its driver.
using Ticket = std::uint64_t;

/// What a transport does for a session.
class Driver {
 public:
  virtual ~Driver() = default;

  virtual void send(Outgoing message) = 0;
  /// Leads, later, to `Session::complete` or `Session::refuse`.
  virtual void start_job(Ticket ticket, Job job) = 0;
  virtual void cancel_job(Ticket ticket) = 0;
  /// The client has cancelled a request that did not come through this session.
  virtual void cancel_elsewhere(const Json& /*id*/) {}
};

/// The server side of JSON-RPC and MCP, in every revision, for all of a stdio client's messages or
/// those of one HTTP request. It does no I/O.
class Session {
 public:
  /// `assumed` holds until a handshake says otherwise.
  Session(const Catalog& catalog, Driver& driver, Revision assumed = handshake_revisions.back(),
          std::optional<Mirror> mirror = {});

  void receive_line(const Line& line);
  /// A message or a batch.
  void receive(Json message);

  // These do nothing for a job that the client has cancelled.
  void report_progress(Ticket ticket, const std::string& message);
  void complete(Ticket ticket, Json result);
  void refuse(Ticket ticket, const Error& error);

  [[nodiscard]] bool busy() const { return !jobs_.empty(); }
  /// The job of the request with this id.
  [[nodiscard]] std::optional<Ticket> find_job(const Json& id) const;
  void cancel(Ticket ticket);

  /// The revision of the last handshake, if there was one.
  [[nodiscard]] std::optional<Revision> negotiated() const { return negotiated_; }

 private:
  /// Replies that go out together, once none is awaited.
  struct Batch {
    std::vector<std::string> replies;
    std::size_t bytes = 0;
    std::size_t awaited = 0;
  };

  struct Request {
    Json id;
    Revision revision;
    std::shared_ptr<Batch> batch;
    std::string method;
    Json resource;
    Json progress_token;
    std::uint64_t progress = 0;
  };

  void receive_batch(Json messages);
  void receive_message(Json message, const std::shared_ptr<Batch>& batch);
  void receive_cancellation(const Json& params);
  void refuse_unread(const Line& line, const Refusal& refusal);
  std::optional<Refusal> dispatch(Request& request, Json params);
  std::optional<Refusal> answer_from_catalog(const Request& request, Json& params);
  std::optional<Refusal> delegate(Request& request, Json params);

  void succeed(const Request& request, Json result);
  /// Ends a request, with or without a reply.
  void settle(const Request& request, std::optional<Outgoing> reply);

  const Catalog& catalog_;
  Driver& driver_;
  Revision assumed_;
  std::optional<Mirror> mirror_;
  std::optional<Revision> negotiated_;
  std::map<Ticket, Request> jobs_;
  Ticket last_ticket_ = 0;
};

}  // namespace sandkeep::mcp
