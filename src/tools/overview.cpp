#include "sandkeep/tools/overview.hpp"

#include <algorithm>

#include "sandkeep/base/text.hpp"
#include "sandkeep/config/depth.hpp"
#include "sandkeep/sandbox/records.hpp"

namespace sandkeep::tools {
namespace {

constexpr std::size_t max_variables_shown = 60;

std::string listed(const Json& strings) {
  return abbreviate(join(strings.get<std::vector<std::string>>(), ", "), 1500);
}

std::string describe_steps(const Json& facts) {
  const Json& unfinished = facts.at("unfinished_steps");
  std::string text =
      fmt::format("Steps: {} finished", facts.at("steps").get<std::size_t>() - unfinished.size());
  for (const Json& step : unfinished) {
    text += fmt::format("\n  step {} is {} ({}): {}", dump_json(step.at("step")),
                        &step == &unfinished.front() ? "running" : "queued",
                        format_duration(std::chrono::seconds(step.at("seconds"))),
                        step.at("code").get<std::string>());
  }
  return text;
}

std::string describe_variables(const Json& facts) {
  std::vector<guest::Variable> variables = facts.at("variables");
  const std::size_t count =
      std::max(facts.at("variable_count").get<std::size_t>(), variables.size());
  if (count == 0) return "Variables: none";
  variables.resize(std::min(variables.size(), max_variables_shown));
  std::string text =
      variables.empty() ? "Variables, not yet measured:" : "Variables, largest first:";
  for (const guest::Variable& variable : variables) {
    text += fmt::format("\n  {}: {}{}{}, {}", abbreviate(variable.name), abbreviate(variable.type),
                        variable.shape.empty() ? "" : " ", abbreviate(variable.shape),
                        format_size(variable.bytes));
  }
  if (count > variables.size()) text += fmt::format("\n  … and {} more", count - variables.size());
  const sandbox::StepNumber saved = facts.at("saved_step");
  append_line(text, saved == 0 ? "Safe on disk: no variables yet"
                               : fmt::format("Safe on disk: the variables as of step {}", saved));
  if (!facts.at("unsaved").empty()) text += ", except " + listed(facts["unsaved"]);
  return text;
}

std::string describe_environment_of(const Json& facts) {
  std::string text =
      fmt::format("Environment: {}, network {}", facts.at("environment").get<std::string>(),
                  facts.at("network").get<std::string>());
  if (facts["network"] != "none" && !facts.at("allowed_hosts").empty()) {
    text += fmt::format(" (listed: {})", listed(facts["allowed_hosts"]));
  }
  if (facts.at("tools") != Json::array({"*"})) text += "; tools: " + listed(facts["tools"]);
  append_line(text, config::depth_named(facts.value("depth", "standard")).guidance);
  return text;
}

std::string indented(std::string_view text) {
  std::string lines;
  for (const std::string_view line : split(text, '\n')) lines.append("\n    ").append(line);
  return lines;
}

std::string describe_setup(const Json& facts) {
  constexpr std::size_t most = 2000;
  if (!facts.contains("setup")) return {};
  const Json& setup = facts["setup"];
  const std::string script = setup.at("script");
  const std::string output = setup.at("output");
  std::string text = "Setup: " + setup.at("status").get<std::string>();
  if (setup["status"] == "running" && facts.at("state") != "busy") text = "Setup: not run yet";
  if (!setup.at("exit_code").is_null()) {
    text += fmt::format(", exit code {}, {}", dump_json(setup["exit_code"]),
                        setup.at("cached") ? "cached" : "ran here");
  }
  text += "\n  Script:" + indented(utf8_prefix(script, most)) + (script.size() > most ? " …" : "");
  if (!trim(output).empty()) {
    text += (output.size() > most ? "\n  Output, its end:" : "\n  Output:") +
            indented(utf8_suffix(output, most));
  }
  return text;
}

std::string describe_backup(const Json& facts) {
  if (!facts.contains("backup")) return {};
  const Json& backup = facts["backup"];
  if (backup.at("state") == "none") return "Backup: none yet; one is made when it hibernates";
  return fmt::format("Backup: {}, as of step {}", backup["state"].get<std::string>(),
                     dump_json(backup.at("step")));
}

std::string describe_work(const Json& facts) {
  const sandbox::Tally work = facts.value("work", Json::object());
  return fmt::format(
      "Work: {} in {}; {} produced, {} returned to the model; {} saved (an estimate)",
      count_of(work.calls, "call"), format_duration(Duration(work.time_ms)),
      format_size(work.bytes_produced), format_size(work.bytes_returned),
      count_of(work.estimated_tokens_saved(), "token"));
}

std::string describe_usage(const Json& facts) {
  const container::Resources limits = facts.at("limits");
  const Json& usage = facts.at("usage");
  return fmt::format(
      "Use: memory {} of {}, disk {} of {}, processes {} of {}{} (profile {}, held by {}, runtime "
      "{})",
      format_size(usage.at("memory")), format_size(limits.memory_limit),
      format_size(usage.at("disk")), format_size(limits.disk_limit),
      dump_json(usage.at("processes")), limits.pids_limit,
      limits.cpu_limit > 0 ? fmt::format(", at most {:g} CPU", limits.cpu_limit) : "",
      facts.at("profile").get<std::string>(), facts.at("limits_held_by").get<std::string>(),
      facts.value("runtime", "runc"));
}

}  // namespace

std::string describe_summary(const Json& summary) {
  const std::string name = summary.at("name");
  std::string text = fmt::format(
      "{}{}: {}, used {} ago, {}, {}", summary.at("sandbox_id").get<std::string>(),
      name.empty() ? "" : " " + dump_json(name), summary.at("state").get<std::string>(),
      format_duration(std::chrono::seconds(std::max(summary.at("idle_seconds").get<int>(), 1))),
      count_of(summary.at("steps"), "step"), count_of(summary.at("variable_count"), "variable"));
  if (!summary.at("mounts").empty()) text += ", " + abbreviate(listed(summary["mounts"]), 120);
  return text;
}

std::string describe_sandbox(const Json& facts) {
  const auto line = [&](const char* label, const char* key) {
    const Json value = facts.value(key, Json());
    if (value.empty() || value == Json("")) return std::string();
    return label + (value.is_array() ? listed(value) : value.get<std::string>());
  };
  const bool asleep = facts.at("state") == "hibernated" || facts.at("state") == "frozen";
  std::string text = line("State: ", "state") + (asleep ? " (the next call wakes it)" : "");
  for (const std::string& more :
       {line("Name: ", "name"), line("Fork of: ", "fork_of"),
        line("Expires if unused: ", "expires_at"),
        line("Can be restored until: ", "restorable_until"), describe_steps(facts),
        describe_variables(facts), describe_backup(facts), line("Mounts: ", "mounts"),
        line("Added packages: ", "packages"), line("Background jobs: ", "jobs"),
        describe_environment_of(facts), line("Secrets, as variables: ", "secrets"),
        describe_setup(facts), describe_usage(facts), describe_work(facts)}) {
    append_line(text, more);
  }
  return text;
}

std::string describe_resources(const container::Resources& resources) {
  return fmt::format("up to {} of memory, {} of disk, {} processes{}",
                     format_size(resources.memory_limit), format_size(resources.disk_limit),
                     resources.pids_limit,
                     resources.cpu_limit > 0 ? fmt::format(", {:g} CPU", resources.cpu_limit) : "");
}

}  // namespace sandkeep::tools
