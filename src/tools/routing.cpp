#include "sandkeep/tools/routing.hpp"

#include "sandkeep/base/text.hpp"
#include "sandkeep/sandbox/output_runs.hpp"
#include "sandkeep/tools/jobs.hpp"
#include "sandkeep/tools/resources.hpp"

namespace sandkeep::tools {
namespace {

constexpr const char* job_service = "job";
constexpr const char* roll_call_service = "roll call";

/// Empty unless `object` has such a string. What is wrong is refused where the job is done.
std::string_view lenient_text(const Json& object, const char* name) {
  const auto found = object.find(name);
  if (found == object.end() || !found->is_string()) return {};
  return trim(found->get_ref<const std::string&>());
}

std::string_view part_before(std::string_view text, char separator) {
  return text.substr(0, text.find(separator));
}

/// The sandbox whose outputs a run's name or a path below /runs means; empty if none.
std::string sandbox_behind(std::string_view run) {
  if (run.starts_with("/runs/")) run.remove_prefix(std::string_view("/runs/").size());
  return sandbox::sandbox_in_run_name(part_before(run, '/'));
}

/// A fork or a rebuild reads its source's files, so it is made where those are.
cluster::Ordinal replica_for_new_sandbox(cluster::Peers& peers, const Json& arguments) {
  const std::string_view pins = lenient_text(arguments, "rebuild_from");
  std::string source(lenient_text(arguments, "fork_of"));
  if (pins.starts_with(cluster::sandbox_ids.prefix)) source = part_before(pins, ':');
  if (pins.starts_with("/runs/")) source = sandbox_behind(pins);
  return source.empty() ? peers.place() : peers.home_of(source);
}

cluster::Ordinal replica_for_job(cluster::Peers& peers, const std::string& account,
                                 const mcp::Job& job) {
  if (job.method == "tools/call") return replica_for_call(peers, account, job.params);
  if (job.method == "resources/read") {
    return peers.home_of(sandbox_in_uri(lenient_text(job.params, "uri")));
  }
  const bool of_task = job.method.starts_with("tasks/");
  return peers.home_of(of_task ? part_before(lenient_text(job.params, "taskId"), '.') : "");
}

Task<Json> forward_job(cluster::Peers& peers, cluster::Ordinal replica, accounts::Identity caller,
                       mcp::Job job, cluster::Exchange exchange) {
  Frame request{{{"caller", caller},
                 {"method", std::move(job.method)},
                 {"params", std::move(job.params)},
                 {"accepts_task", job.accepts_task}}};
  Frame reply = co_await peers.call(replica, job_service, std::move(request), std::move(exchange));
  co_return std::move(reply.body);
}

Task<Frame> do_forwarded_job(accounts::Directory& directory, Frame request,
                             cluster::Exchange exchange) {
  co_await directory.ledger().first_round();
  Json& body = request.body;
  mcp::Job job{body.at("method"), std::move(body.at("params")), body.at("accepts_task")};
  co_return Frame{co_await do_job(directory, body.at("caller"), std::move(job), exchange)};
}

Task<Json> report_callers(cluster::Peers& peers, std::function<void(const std::string&)> check,
                          Json request) {
  check(request.at("account"));
  // Any call carries the news of callers that have left.
  if (const cluster::Ordinal asker = request.at("asker"); asker != peers.self()) {
    co_await peers.ask(asker, cluster::pulse_service, Json::object());
  }
  co_return Json();
}

}  // namespace

cluster::Ordinal replica_for_call(cluster::Peers& peers, const std::string& account,
                                  const Json& call) {
  if (!peers.enabled() || !call.contains("arguments")) return peers.self();
  const std::string_view tool = lenient_text(call, "name");
  const auto argument = [&](const char* name) { return lenient_text(call["arguments"], name); };
  if (tool == "new_sandbox") return replica_for_new_sandbox(peers, call["arguments"]);
  if (argument("sandbox_id") != "new") return peers.home_of(argument("sandbox_id"));
  if (tool == "status" || tool == "remember") return peers.self();
  // A connector's slow answer waits for the same call again, at the replica that asked for it.
  if (tool == "call_tool") return peers.place_by(account);
  // Outputs need no copy on their own replica.
  const std::string source = sandbox_behind(argument("run"));
  return source.empty() ? peers.place() : peers.place_near(peers.home_of(source));
}

Task<Json> route_job(accounts::Directory& directory, accounts::Identity caller, mcp::Job job,
                     cluster::Exchange exchange) {
  cluster::Peers& peers = directory.peers();
  const cluster::Ordinal replica = replica_for_job(peers, caller.account, job);
  if (replica == peers.self()) {
    return do_job(directory, std::move(caller), std::move(job), std::move(exchange));
  }
  return forward_job(peers, replica, std::move(caller), std::move(job), std::move(exchange));
}

Task<bool> roll_call(cluster::Peers& peers, std::string account) {
  const Json request = {{"account", account}, {"asker", peers.self()}};
  const cluster::Answers answers = co_await peers.ask_all(roll_call_service, request);
  const bool all_answered = answers.missing.empty();
  co_return all_answered;
}

void answer_roll_calls(cluster::Peers& peers, std::function<void(const std::string&)> check) {
  peers.offer_task(roll_call_service,
                   std::bind_front(report_callers, std::ref(peers), std::move(check)));
}

void offer_jobs(accounts::Directory& directory) {
  // A caller on the socket is known to be gone as soon as it is.
  answer_roll_calls(directory.peers(), [](const std::string& /*account*/) {});
  directory.peers().offer(job_service, std::bind_front(do_forwarded_job, std::ref(directory)));
}

}  // namespace sandkeep::tools
