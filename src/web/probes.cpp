#include "sandkeep/web/probes.hpp"

#include "sandkeep/base/text.hpp"
#include "sandkeep/sandbox/copies.hpp"
#include "sandkeep/tools/facts.hpp"
#include "sandkeep/web/bearer.hpp"

namespace sandkeep::web {
namespace {

/// Values by their labels, which hold no user's text.
using Samples = std::map<std::string, std::uint64_t>;

std::string format_metric(std::string_view name, std::string_view help, const Samples& samples) {
  std::string text = fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help,
                                 name.ends_with("_total") ? "counter" : "gauge");
  for (const auto& [labels, value] : samples) text += fmt::format("{}{} {}\n", name, labels, value);
  return text;
}

std::string format_metric(std::string_view name, std::string_view help, std::uint64_t value) {
  return format_metric(name, help, Samples{{"", value}});
}

std::uint64_t resident_memory() {
  const std::string pages = read_file("/proc/self/statm");
  return leading_number(split(pages, ' ').at(1)) * ::getpagesize();
}

std::string server_metrics(const Site& site) {
  Samples responses;
  for (const auto& [status, count] : site.responses) {
    responses[fmt::format(R"({{code="{}"}})", std::to_underlying(status))] = count;
  }
  return format_metric("sandkeep_build_info", "The release.",
                       Samples{{R"({version=")" SANDKEEP_VERSION R"("})", 1}}) +
         format_metric("sandkeep_http_responses_total", "Responses by status.", responses) +
         format_metric("sandkeep_http_connections", "Open connections.", site.connections) +
         format_metric("sandkeep_http_open_requests", "Accounts' requests that are under way.",
                       site.open_requests.used()) +
         format_metric("sandkeep_http_buffered_bytes", "Messages held in memory.",
                       site.buffers.used()) +
         format_metric("process_resident_memory_bytes", "The daemon's memory.", resident_memory());
}

std::string sandbox_metrics(accounts::Directory& directory) {
  sandbox::Registry& registry = directory.registry();
  const auto label = [](std::string_view state) { return fmt::format(R"({{state="{}"}})", state); };
  Samples states;
  for (const char* state : {"idle", "busy", "frozen", "hibernated"}) states[label(state)] = 0;
  std::uint64_t memory = 0;
  std::uint64_t steps = 0;
  for (const std::string& account : directory.roster().names()) {
    for (const auto& record : registry.host().records.list(account, sandbox::Phase::live, -1)) {
      const std::shared_ptr<sandbox::Sandbox> sandbox = registry.loaded(record.id);
      ++states[label(sandbox ? tools::state_of(*sandbox) : "hibernated")];
      if (!sandbox || record.power == sandbox::Power::hibernated) continue;
      memory += sandbox->usage().memory;
      steps += sandbox->steps().unfinished().size();
    }
  }
  return format_metric("sandkeep_sandboxes", "Live sandboxes by state.", states) +
         format_metric("sandkeep_sandbox_memory_bytes", "All sandboxes' memory.", memory) +
         format_metric("sandkeep_unfinished_steps", "Steps that are running or queued.", steps) +
         format_metric("sandkeep_disk_free_bytes", "Free space in state_dir.",
                       free_space(registry.host().config.current()->state_dir));
}

std::string backup_metrics(const sandbox::Host& host) {
  if (!host.copies) return {};
  const sandbox::CopiesReport report = host.copies->report();
  return format_metric("sandkeep_backup_up", "Whether the bucket can be used.",
                       report.problem.empty() ? 1 : 0) +
         format_metric("sandkeep_backup_in_step_timestamp_seconds",
                       "When the bucket last had all records.", report.in_step_at_ms / 1000) +
         format_metric("sandkeep_backup_due", "Sandboxes at rest that wait to be copied.",
                       report.due) +
         format_metric("sandkeep_backup_failed", "Those of them whose last copy failed.",
                       report.failed.size()) +
         format_metric("sandkeep_backup_to_fetch",
                       "Restored sandboxes whose files are not here yet.", report.to_fetch);
}

Task<Response> report_metrics(const Site& site, accounts::Directory& directory, Request& request,
                              accounts::Identity /*caller*/) {
  // It reads the record of every live sandbox.
  request.cost = 100;
  co_return respond("text/plain; version=0.0.4; charset=utf-8",
                    server_metrics(site) + sandbox_metrics(directory) +
                        backup_metrics(directory.registry().host()));
}

Task<Response> report_health(Request& /*request*/) {
  co_return respond("text/plain", "ok\n");
}

/// A server that is stopping refuses every request before it gets here.
Task<Response> report_readiness(sandbox::Host& host, Request& request) {
  host.records.count_live("");  // Throws if the records cannot be read.
  if (host.copies) host.copies->require_charge();
  return report_health(request);
}

}  // namespace

void add_probes(Site& site, accounts::Directory& directory) {
  site.router.add("GET", "/healthz", report_health);
  site.router.add("GET", "/readyz",
                  std::bind_front(report_readiness, std::ref(directory.registry().host())));
  site.router.add("GET", "/metrics",
                  with_bearer(directory, std::bind_front(report_metrics, std::cref(site),
                                                         std::ref(directory))));
}

}  // namespace sandkeep::web
