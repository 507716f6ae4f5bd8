#pragma once

// Every command's declaration, from which come the parser, the manual page and the completions.

#include <span>

#include "sandkeep/cli/subcommand.hpp"

namespace sandkeep::cli {

inline constexpr const char* program_summary = "Persistent sandboxes for AI chat apps, over MCP";

/// Each group comes before its commands.
Subcommands all_commands();
/// The one argument that every command takes.
Argument config_argument();

bool is_option(const Argument& argument);
/// "-a" and "--all".
std::vector<std::string> spellings_of(const Argument& argument);
/// What stands for its value in a synopsis, such as ID or FILE.
std::string value_name(const Argument& argument);

/// sandkeep(1), in roff.
std::string manual_page();

/// The first word with which the shells' completion scripts call the program.
inline constexpr std::string_view completion_request = "__complete";
/// What may stand for the last of `words`, which follow the program's name. The first line is
/// `files`, `folders` or `none`, for the paths that the shell should offer. Each further line has a
/// word, a tab and a description.
std::string completions(std::span<const std::string> words);

}  // namespace sandkeep::cli
