#include "sandkeep/guest/process_context.hpp"

#include <unistd.h>

#include "sandkeep/base/text.hpp"
#include "sandkeep/guest/secrets.hpp"

namespace sandkeep::guest {
namespace {

constexpr std::string_view report_end{"\0end", 4};

void add_variable(NamedValues& variables, std::string_view entry) {
  const std::size_t equals = entry.find('=');
  const std::string name(entry.substr(0, equals));
  const bool set_by_bash = name == "SHLVL" || name == "_";
  if (equals != std::string_view::npos && !set_by_bash) variables[name] = entry.substr(equals + 1);
}

}  // namespace

ProcessContext ProcessContext::initial() {
  ProcessContext context;
  for (char** entry = environ; *entry != nullptr; ++entry) add_variable(context.variables, *entry);
  for (const auto& [name, value] : own_secrets().values()) context.variables[name] = value;
  return context;
}

std::optional<ProcessContext> ProcessContext::reported(std::string_view report) {
  if (!report.ends_with(report_end)) return std::nullopt;
  const std::size_t directory_end = report.find('\0');
  ProcessContext context{.directory = std::string(report.substr(0, directory_end))};
  for (const std::string_view entry : split(report.substr(directory_end), '\0')) {
    add_variable(context.variables, entry);
  }
  return context;
}

std::optional<ProcessContext> ProcessContext::load(const fs::path& file) {
  const std::optional<ProcessContext> stored = reported(try_read_file(file).value_or(""));
  if (!stored) return std::nullopt;
  const Secrets& secrets = own_secrets();
  ProcessContext context{secrets.resolve(stored->directory).value_or(layout::workspace),
                         secrets.values()};
  for (const auto& [name, value] : stored->variables) {
    const std::optional<std::string> resolved = secrets.resolve(value);
    (resolved ? context.variables : context.withheld)[name] = resolved.value_or(value);
  }
  return context;
}

void ProcessContext::store(const fs::path& file) const {
  std::string report = own_secrets().refer(directory);
  // Of two entries with one name, the later counts.
  for (const auto& [name, value] : withheld)
    report.append(1, '\0').append(name + '=').append(value);
  for (const auto& [name, value] : variables) {
    report += '\0' + name + '=' + own_secrets().refer(value);
  }
  const fs::path draft = fs::path(file) += ".new";
  fs::create_directories(draft.parent_path());
  write_file(draft, report.append(report_end));
  fs::rename(draft, file);
}

std::vector<std::string> ProcessContext::environment() const {
  std::vector<std::string> entries;
  entries.reserve(variables.size());
  for (const auto& [name, value] : variables) entries.emplace_back(name).append("=").append(value);
  return entries;
}

ProcessContext prepared_context() {
  return ProcessContext::load(layout::setup_context).value_or(ProcessContext::initial());
}

}  // namespace sandkeep::guest
