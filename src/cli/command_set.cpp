#include "sandkeep/cli/command_set.hpp"

#include "sandkeep/base/text.hpp"
#include "sandkeep/cli/commands.hpp"

namespace sandkeep::cli {

Subcommands all_commands() {
  Subcommands all;
  for (const auto commands :
       {serving_commands, sandbox_commands, run_commands, shell_commands, cp_commands,
        rebuild_commands, doctor_commands, backup_commands, image_commands, run_folder_commands,
        account_commands, memory_commands, connect_commands, reference_commands}) {
    std::ranges::move(commands(), std::back_inserter(all));
  }
  return all;
}

Argument config_argument() {
  return {.name = "--config", .help = "The configuration file", .placeholder = "FILE"};
}

bool is_option(const Argument& argument) {
  return argument.name.starts_with('-');
}

std::vector<std::string> spellings_of(const Argument& argument) {
  const std::vector<std::string_view> names = split(argument.name, ',');
  return {names.begin(), names.end()};
}

std::string value_name(const Argument& argument) {
  if (!is_option(argument)) return argument.name;
  if (!argument.placeholder.empty()) return argument.placeholder;
  return argument.takes == Takes::number ? "NUMBER" : "TEXT";
}

}  // namespace sandkeep::cli
