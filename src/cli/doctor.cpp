#include <algorithm>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/installation.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/cli/commands.hpp"
#include "sandkeep/cli/host_checks.hpp"
#include "sandkeep/container/identity.hpp"
#include "sandkeep/sandbox/copies.hpp"
#include "sandkeep/sandbox/trial.hpp"
#include "sandkeep/transport/daemon_socket.hpp"

namespace sandkeep::cli {
namespace {

Finding judge_limits(const std::string& held_by) {
  if (held_by.starts_with("cgroup")) return {"limits", Verdict::ok, "held by " + held_by};
  return {
      "limits", Verdict::warning,
      "held by a watchdog, since the daemon has no cgroup of its own: memory can briefly pass its "
      "limit, and CPU limits are whole processors",
      container::is_rootless() ? "on cgroup v2: " + user_service_remedy()
                               : "start the daemon where it may write to its own cgroup"};
}

Finding judge_hibernation(const config::Config& config, const std::string& checkpoint_problem) {
  const std::string without = "snapshot, or frozen where that would lose something";
  if (!config.exact_hibernation)
    return {"hibernation", Verdict::ok, without + " (exact_hibernation is off)"};
  if (config.runtime != container::RuntimeKind::runc)
    return {"hibernation", Verdict::ok, without + " (exact needs runc)"};
  if (container::is_rootless())
    return {"hibernation", Verdict::ok, without + " (exact needs a root daemon)"};
  if (checkpoint_problem.empty())
    return {"hibernation", Verdict::ok, "exact: a trial was dumped and restored"};
  return {"hibernation", Verdict::warning, without + "; exact fails: " + checkpoint_problem,
          "sudo " + shell_quote((support_folder() / "scripts/fetch-criu").native())};
}

/// Has the daemon start a real sandbox, which shows what no check of settings can.
std::vector<Finding> try_a_sandbox(Context& context) {
  sandbox::Trial trial;
  try {
    trial = context.ask("trial", Json::object()).body;
  } catch (const Error& error) {
    trial.isolation_problem = error.what();
  }
  if (!trial.isolation_problem.empty()) {
    return {{"sandbox", Verdict::problem, trial.isolation_problem,
             "see daemon.log in the state folder; after mending the host, `sandkeep stop`"}};
  }
  return {{"sandbox", Verdict::ok, "a trial sandbox ran a command"},
          judge_limits(trial.limits_held_by),
          judge_hibernation(*context.config.current(), trial.checkpoint_problem)};
}

/// Sandboxes work without their backup, so what it lacks is only a warning.
Finding judge_backup(Context& context) try {
  const sandbox::CopiesReport report = context.ask("backup", {{"wait", false}}).body;
  if (const std::string problems = describe_problems(report); !problems.empty()) {
    return {"backup", Verdict::warning, abbreviate(problems, 500),
            "check [backup] in the configuration; `sandkeep backup` tries again"};
  }
  return {"backup", Verdict::ok,
          fmt::format("{}: {} to copy, {} to fetch", report.place, report.due, report.to_fetch)};
} catch (const Error& error) {
  return {"backup", Verdict::warning, error.what()};
}

/// The host is the operator's concern. A member of its group needs only to be let in.
Finding judge_system_daemon(const config::Config& config) try {
  transport::dial_system_daemon(config);
  return {"daemon", Verdict::ok, "root's, which is open to " + config.accounts.socket_group};
} catch (const Error& error) {
  return {"daemon", Verdict::problem, error.what()};
}

int doctor_command(Context& context) {
  const std::shared_ptr<const config::Config> config = context.config.current();
  const bool guest = transport::is_guest_of(*config);
  std::vector<Finding> findings =
      guest ? std::vector{judge_system_daemon(*config)} : check_host(*config);
  const auto usable = [&] {
    return std::ranges::count(findings, Verdict::problem, &Finding::verdict) == 0;
  };
  if (!guest && usable()) std::ranges::move(try_a_sandbox(context), std::back_inserter(findings));
  if (!guest && config->backup) findings.push_back(judge_backup(context));

  std::string text;
  for (const Finding& finding : findings) {
    append_line(text, fmt::format("{:<8}{:<17}{}", Json(finding.verdict).get<std::string>(),
                                  finding.subject, finding.detail));
    if (!finding.remedy.empty())
      append_line(text, fmt::format("{:<25}to mend: {}", "", finding.remedy));
  }
  context.print({{"ok", usable()}, {"findings", findings}}, text);
  return usable() ? 0 : 1;
}

}  // namespace

Subcommands doctor_commands() {
  return {{"doctor", "Check this host, and say how to mend it", {json_flag()}, doctor_command}};
}

}  // namespace sandkeep::cli
