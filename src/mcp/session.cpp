// JSON-RPC: requests, batches and their replies. What each method does is in methods.cpp.

#include "sandkeep/mcp/session.hpp"

#include <algorithm>

#include "sandkeep/base/text.hpp"

namespace sandkeep::mcp {
namespace {

constexpr std::size_t max_batch_messages = 256;

}  // namespace

Session::Session(const Catalog& catalog, Driver& driver, Revision assumed,
                 std::optional<Mirror> mirror)
    : catalog_(catalog), driver_(driver), assumed_(assumed), mirror_(std::move(mirror)) {}

void Session::receive_line(const Line& line) {
  if (line.oversized) {
    refuse_unread(line,
                  rejection(Fault::invalid_request, "the message is larger than the limit of " +
                                                        format_size(max_message_bytes)));
    return;
  }
  if (trim(line.text).empty()) return;
  Json message;
  try {
    message = parse_message(line.text);
  } catch (const Error& error) {
    refuse_unread(line, rejection(Fault::unparsable, error.what()));
    return;
  }
  receive(std::move(message));
}

void Session::receive(Json message) {
  if (message.is_array()) {
    receive_batch(std::move(message));
  } else {
    receive_message(std::move(message), nullptr);
  }
}

/// Answers under the request's id if at all possible, or its client would wait in vain.
void Session::refuse_unread(const Line& line, const Refusal& refusal) {
  JsonOutline outline;
  outline.feed(line.text);
  const Json envelope = Json::parse(outline.outermost(), nullptr, false);
  driver_.send(error_message(envelope.contains("id") ? envelope["id"] : Json(), refusal));
}

void Session::receive_batch(Json messages) {
  if (negotiated_.value_or(assumed_) != with_batches || messages.empty() ||
      messages.size() > max_batch_messages) {
    driver_.send(
        error_message({}, rejection(Fault::invalid_request,
                                    fmt::format("a batch needs revision {} and 1 to {} messages",
                                                with_batches, max_batch_messages))));
    return;
  }
  // The batch counts as a request of its own, so that it cannot go out half read.
  const Request whole{.batch = std::make_shared<Batch>(Batch{.awaited = 1})};
  for (Json& message : messages) receive_message(std::move(message), whole.batch);
  settle(whole, std::nullopt);
}

void Session::receive_message(Json message, const std::shared_ptr<Batch>& batch) {
  if (!message.is_object()) message = Json::object();
  const bool is_reply = message.contains("result") || message.contains("error");
  if (is_reply && !message.contains("method")) return;
  const bool well_formed = message["jsonrpc"] == "2.0" && message["method"].is_string();
  Json params = message["params"].is_null() ? Json::object() : std::move(message["params"]);
  if (well_formed && !message.contains("id")) {
    if (message["method"] == "notifications/cancelled") receive_cancellation(params);
    return;
  }

  Request request{.id = message["id"], .revision = negotiated_.value_or(assumed_), .batch = batch};
  if (batch) ++batch->awaited;
  std::optional<Refusal> refusal;
  if (!well_formed || !is_identifier(request.id)) {
    refusal = rejection(Fault::invalid_request,
                        R"(a request needs "jsonrpc":"2.0", a method, and a string or integer id)");
  } else if (!params.is_object()) {
    refusal = rejection(Fault::invalid_params, "params must be an object");
  } else {
    request.method = message["method"];
    refusal = dispatch(request, std::move(params));
  }
  if (refusal) settle(request, error_message(request.id, *refusal));
}

void Session::receive_cancellation(const Json& params) {
  if (!params.contains("requestId")) return;
  if (const std::optional<Ticket> ticket = find_job(params["requestId"])) {
    cancel(*ticket);
  } else {
    driver_.cancel_elsewhere(params["requestId"]);
  }
}

std::optional<Ticket> Session::find_job(const Json& id) const {
  const auto job =
      std::ranges::find_if(jobs_, [&](const auto& entry) { return entry.second.id == id; });
  return job == jobs_.end() ? std::nullopt : std::optional(job->first);
}

void Session::cancel(Ticket ticket) {
  settle(jobs_.extract(ticket).mapped(), std::nullopt);
  driver_.cancel_job(ticket);
}

void Session::report_progress(Ticket ticket, const std::string& message) {
  const auto job = jobs_.find(ticket);
  if (job == jobs_.end() || !is_identifier(job->second.progress_token)) return;
  Request& request = job->second;
  Json params = {{"progressToken", request.progress_token}, {"progress", ++request.progress}};
  if (request.revision >= with_progress_messages) params["message"] = message;
  driver_.send(
      {dump_json({{"jsonrpc", "2.0"}, {"method", "notifications/progress"}, {"params", params}}),
       Kind::notification});
}

void Session::complete(Ticket ticket, Json result) {
  if (const auto job = jobs_.extract(ticket)) succeed(job.mapped(), std::move(result));
}

void Session::refuse(Ticket ticket, const Error& error) {
  const auto job = jobs_.extract(ticket);
  if (!job) return;
  const Request& request = job.mapped();
  const bool missing = error.code() == ErrorCode::not_found;
  const bool mistaken =
      missing || error.code() == ErrorCode::invalid || error.code() == ErrorCode::denied;
  Refusal refusal{mistaken ? Fault::invalid_params : Fault::internal, error.what()};
  if (missing && request.resource.is_string()) {
    if (request.revision != stateless_revision) refusal.fault = Fault::unknown_resource;
    refusal.data = {{"uri", request.resource}};
  }
  settle(request, error_message(request.id, refusal));
}

void Session::succeed(const Request& request, Json result) {
  const std::string text = catalog_.finish(std::move(result), request.method, request.revision);
  settle(request, result_message(request.id, text));
}

void Session::settle(const Request& request, std::optional<Outgoing> reply) {
  if (!request.batch) {
    if (reply) driver_.send(std::move(*reply));
    return;
  }
  Batch& batch = *request.batch;
  if (reply) batch.bytes += reply->text.size();
  if (reply && batch.bytes > max_message_bytes) {
    reply =
        error_message(request.id, {Fault::internal, "the batch's replies are over the limit of " +
                                                        format_size(max_message_bytes)});
  }
  if (reply) batch.replies.push_back(std::move(reply->text));
  if (--batch.awaited == 0 && !batch.replies.empty()) {
    driver_.send({"[" + join(batch.replies, ",") + "]"});
  }
}

}  // namespace sandkeep::mcp
