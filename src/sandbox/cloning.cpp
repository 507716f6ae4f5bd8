#include "sandkeep/sandbox/cloning.hpp"

#include "sandkeep/base/installation.hpp"
#include "sandkeep/base/process.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/container/identity.hpp"
#include "sandkeep/container/trees.hpp"
#include "sandkeep/egress/host_pattern.hpp"
#include "sandkeep/git/clone_request.hpp"
#include "sandkeep/guest/layout.hpp"

namespace sandkeep::sandbox {
namespace {

git::CloneRequest request_for(const CloneOrder& order, const SandboxRecord& record,
                              const config::Config& config) {
  const config::Git& git = config.git;
  git::CloneRequest request{.url = order.url.text,
                            .ref = order.ref,
                            .depth = order.depth,
                            .directory = container::staged("clone"),
                            .policy = record.details.network,
                            .hosts = git.hosts,
                            .upstream = config.upstream,
                            .ca_file = git.ca_file};
  request.max_bytes = std::min(request.max_bytes, record.details.resources.disk_limit);
  if (!container::is_rootless()) request.run_as = container::helper_id();
  for (const config::GitCredential& login : git.credentials) {
    if (login.audience.includes(record.account) &&
        egress::HostPattern::parse(login.host).matches({order.url.host, order.url.port})) {
      request.credentials.push_back({login.host, login.username, login.token.read()});
    }
  }
  return request;
}

git::CloneResult fetch_repository(const git::CloneRequest& request, const fs::path& folder) {
  fs::create_directories(folder);
  container::enter_stage(
      {{"clone", folder, container::Access::writable}, {"support", support_folder()}});
  return parse_json(
      run_checked({.arguments = {container::staged("support") / "git-helper"}, .directory = "/"},
                  std::chrono::hours(1), dump_json(request)));
}

Task<> fetch_and_adopt(Sandbox& sandbox, const CloneOrder& order, std::string parcel,
                       CloneOutcome& outcome) {
  const git::CloneRequest request =
      request_for(order, sandbox.record(), *sandbox.host().config.current());
  sandbox.disk().reserve(0);
  co_await sandbox.wake();
  const git::CloneResult fetched = co_await off_loop(
      [&] { return fetch_repository(request, sandbox.folders().inbox / parcel); });

  const std::vector<std::string> arguments{guest::layout::adopt_clone,
                                           fs::path(guest::layout::inbox) / parcel,
                                           order.path,
                                           order.url.text,
                                           fetched.commit,
                                           fetched.branch,
                                           std::to_string(order.depth)};
  const std::string report =
      (co_await sandbox.ask("execute", {{{"arguments", arguments}}})).payload;
  const std::string_view summary = std::string_view(report).substr(0, report.find('\n'));
  const std::vector<std::string_view> words = split(summary, ' ');
  if (words.size() != 3) fail(ErrorCode::failed, "the checkout gave no report");
  outcome = {.change = std::string(words[0]),
             .commit = fetched.commit,
             .branch = fetched.branch,
             .subject = abbreviate(fetched.subject, 200),
             .commits = leading_number(words[1]),
             .shallow = words[2] == "true",
             .remarks = abbreviate(std::string_view(report).substr(summary.size()), 1000)};
}

}  // namespace

Task<CloneOutcome> clone_into(std::shared_ptr<Sandbox> sandbox, CloneOrder order) {
  const Sandbox::Use in_use = sandbox->use();
  const std::string parcel = "clone-" + random_token(8);
  CloneOutcome outcome;
  const auto failure = co_await failure_of(fetch_and_adopt(*sandbox, order, parcel, outcome));
  start(
      off_loop([fetched = sandbox->folders().inbox / parcel] { container::remove_tree(fetched); }));
  if (failure) fail(ErrorCode::failed, "{}", *failure);
  sandbox->note_event({.kind = EventKind::clone,
                       .path = order.path,
                       .url = order.url.text,
                       .ref = order.ref,
                       .commit = outcome.commit,
                       .depth = order.depth});
  co_return outcome;
}

}  // namespace sandkeep::sandbox
