#include "sandkeep/base/text.hpp"
#include "sandkeep/cli/command_set.hpp"

namespace sandkeep::cli {
namespace {

constexpr const char* page_layout = R"(.TH SANDKEEP 1 "" "sandkeep {version}" "User Commands"
.nh
.ad l
.SH NAME
sandkeep \- {summary}
.SH SYNOPSIS
.B sandkeep
[\fB\-\-config\fR \fIFILE\fR] \fICOMMAND\fR [\fIARGUMENT\fR...]
.SH DESCRIPTION
.B sandkeep
is a Model Context Protocol server that gives chat apps containers with Python and bash.
A later chat resumes a sandbox by its ID, with the variables, files and packages still there.
A command that needs the daemon starts it.
.PP
To begin, run
.BR "sandkeep image build" ,
.B "sandkeep doctor"
and
.BR "sandkeep connect" .
.SH OPTIONS
{options}.SH COMMANDS
{commands}.SH EXIT STATUS
0 on success, 1 on failure, and 2 for a wrong command line.
.B run
and
.B shell
exit with the status of what they ran.
.SH ENVIRONMENT
.TP
.B SANDKEEP_CONFIG
The configuration file, unless \fB\-\-config\fR names one.
.TP
.BR XDG_CONFIG_HOME ", " XDG_DATA_HOME ", " XDG_STATE_HOME
Move an ordinary user's files.
.SH FILES
Each is given for an ordinary user, and then for root.
.TP
.IR \(ti/.config/sandkeep/config.toml ", " /etc/sandkeep/config.toml
The configuration, which is optional.
.TP
.IR \(ti/.local/state/sandkeep/state ", " /var/lib/sandkeep/state
Sandboxes, outputs, records and
.IR daemon.log .
.TP
.IR \(ti/.local/share/sandkeep/images ", " /var/lib/sandkeep/images
The images that sandboxes are made from.
.SH SEE ALSO
The full manual begins at
.I share/doc/sandkeep/README.md
under the prefix that sandkeep is installed in, such as
.IR /usr .
)";

std::string as_roff(std::string_view text) {
  const std::map<char, const char*> escapes{
      {'\\', "\\e"}, {'-', "\\-"}, {'`', "\\(ga"}, {'\'', "\\(aq"}, {'"', "\\(dq"}};
  std::string roff = text.starts_with('.') ? "\\&" : "";
  for (const char letter : text) {
    roff += escapes.contains(letter) ? escapes.at(letter) : std::string(1, letter);
  }
  return roff;
}

std::string usage_of(const Argument& argument) {
  std::string value = fmt::format("\\fI{}\\fR{}", as_roff(value_name(argument)),
                                  argument.takes == Takes::list ? "..." : "");
  if (!is_option(argument)) return value;
  const std::string names = "\\fB" + as_roff(join(spellings_of(argument), ", ")) + "\\fR";
  return argument.takes == Takes::nothing ? names : names + " " + value;
}

std::string entry_of(const Argument& argument) {
  std::vector<std::string> sentences;
  if (!argument.help.empty()) sentences.push_back(argument.help);
  if (!argument.choices.empty()) sentences.push_back("One of " + join(argument.choices, ", "));
  if (!argument.excludes.empty()) sentences.push_back("Not with " + argument.excludes);
  if (sentences.empty()) return "";
  return fmt::format(".TP\n{}\n{}.\n", usage_of(argument), as_roff(join(sentences, ". ")));
}

std::string section_of(const Subcommand& command) {
  std::string synopsis = "\\fB" + as_roff(command.name) + "\\fR";
  if (std::ranges::any_of(command.arguments, is_option)) synopsis += " [\\fIOPTION\\fR...]";
  std::string entries;
  for (const Argument& argument : command.arguments) {
    entries += entry_of(argument);
    if (is_option(argument)) continue;
    synopsis += argument.required ? " " + usage_of(argument) : " [" + usage_of(argument) + "]";
  }
  if (!entries.empty()) entries = ".RS\n" + entries + ".RE\n";
  return fmt::format(".TP 4\n{}\n{}.\n{}", synopsis, as_roff(command.summary), entries);
}

}  // namespace

std::string manual_page() {
  const std::string options = entry_of(config_argument()) +
                              entry_of(flag("-h,--help", "Print help, also for a command")) +
                              entry_of(flag("--version", "Print the version"));
  std::string commands;
  for (const Subcommand& command : all_commands()) {
    if (command.run != nullptr) commands += section_of(command);
  }
  return fmt::format(page_layout, fmt::arg("version", SANDKEEP_VERSION),
                     fmt::arg("summary", program_summary), fmt::arg("options", options),
                     fmt::arg("commands", commands));
}

}  // namespace sandkeep::cli
