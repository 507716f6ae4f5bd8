#include "sandkeep/web/mcp_cancellation.hpp"

#include <algorithm>

#include "sandkeep/tools/routing.hpp"

namespace sandkeep::web {
namespace {

constexpr const char* count_jobs_service = "count jobs";
constexpr const char* cancel_job_service = "cancel job";

Json cancel_here(BusyPosts& busy, const Json& wanted) {
  const auto matches = McpPost::find_jobs(busy, wanted);
  if (matches.size() == 1) matches[0].first->session().cancel(matches[0].second);
  return {};
}

Task<> cancel_among_replicas(cluster::Peers& peers, Json wanted) {
  if (wanted.value("session", "").empty()) {
    const cluster::Answers counts = co_await peers.ask_all(count_jobs_service, wanted);
    std::size_t total = 0;
    for (const auto& [replica, count] : counts.given) total += count.get<std::size_t>();
    if (total != 1 || !counts.missing.empty()) co_return;
  }
  co_await peers.ask_all(cancel_job_service, wanted);
}

}  // namespace

void cancel_anywhere(cluster::Peers& peers, BusyPosts& busy, const Json& wanted) {
  constexpr std::size_t max_bytes_passed_on = 4 * kib;
  if (peers.enabled() && dump_json(wanted).size() <= max_bytes_passed_on) {
    start(cancel_among_replicas(peers, wanted));
  } else {
    cancel_here(busy, wanted);
  }
}

void offer_cancellation(cluster::Peers& peers, BusyPosts& busy) {
  tools::answer_roll_calls(peers, [&busy](const std::string& account) {
    std::ranges::for_each(busy[account], &McpPost::check_on_client);
  });
  peers.offer_answer(cancel_job_service, std::bind_front(cancel_here, std::ref(busy)));
  peers.offer_answer(count_jobs_service, [&busy](const Json& wanted) {
    return McpPost::find_jobs(busy, wanted).size();
  });
}

}  // namespace sandkeep::web
