#include <iostream>

#include <CLI/CLI.hpp>

#include "sandkeep/base/allocator.hpp"
#include "sandkeep/cli/command_set.hpp"

namespace sandkeep::cli {
namespace {

CLI::Option* declare_value(CLI::App& parser, const Argument& argument) {
  if (argument.takes == Takes::nothing)
    return parser.add_flag(argument.name)->description(argument.help);
  CLI::Option* option =
      parser.add_option(argument.name)->description(argument.help)->type_name("TEXT");
  if (argument.takes == Takes::number) option->type_name("FLOAT")->check(CLI::Range(0.0, 1e9));
  if (argument.takes == Takes::list) option->expected(1, -1)->allow_extra_args();
  return option;
}

void declare_argument(CLI::App& parser, const Argument& argument) {
  CLI::Option* option = declare_value(parser, argument)->required(argument.required);
  if (!argument.placeholder.empty()) option->type_name(argument.placeholder);
  if (!argument.choices.empty()) option->check(CLI::IsMember(argument.choices));
  if (!argument.excludes.empty()) option->excludes(argument.excludes);
}

Values values_given(const CLI::App& parser, const Subcommand& command) {
  Values values;
  for (const Argument& argument : command.arguments) {
    const std::string name = spellings_of(argument).back();
    const CLI::Option* option = parser.get_option(name);
    const bool turned_off = argument.takes == Takes::nothing && !option->as<bool>();
    values[name] = turned_off ? std::vector<std::string>() : option->results();
  }
  return values;
}

class CommandLine {
 public:
  CommandLine() {
    program_.set_version_flag("--version", "sandkeep " SANDKEEP_VERSION);
    const Argument config = config_argument();
    program_.add_option(config.name, config_path_, config.help)->type_name(config.placeholder);
    program_.require_subcommand(1)->fallthrough();
    for (const Subcommand& command : all_commands()) declare(command);
  }

  int run(int count, char** words) {
    try {
      program_.parse(count, words);
    } catch (const CLI::RequiredError& error) {
      if (count == 1) std::cerr << program_.help();
      program_.exit(error);
      return 2;
    } catch (const CLI::ParseError& error) {
      return program_.exit(error) == 0 ? 0 : 2;
    }
    Context context(config_path_, values_);
    return chosen_(context);
  }

 private:
  void declare(const Subcommand& command) {
    const std::size_t space = command.name.find(' ');
    CLI::App* group = space == std::string::npos
                          ? &program_
                          : program_.get_subcommand(command.name.substr(0, space));
    CLI::App* parser = group->add_subcommand(command.name.substr(space + 1), command.summary);
    if (command.run == nullptr) {
      parser->require_subcommand(1);
      return;
    }
    for (const Argument& argument : command.arguments) declare_argument(*parser, argument);
    parser->callback([this, parser, command] {
      chosen_ = command.run;
      values_ = values_given(*parser, command);
    });
  }

  CLI::App program_{std::string(program_summary) + ".", "sandkeep"};
  std::string config_path_;
  int (*chosen_)(Context&) = nullptr;
  Values values_;
};

}  // namespace
}  // namespace sandkeep::cli

int main(int count, char** words) try {
  sandkeep::keep_message_memory();
  // Not for the parser, which would refuse a line that is half typed.
  if (count > 1 && words[1] == sandkeep::cli::completion_request) {
    std::cout << sandkeep::cli::completions(std::vector<std::string>(words + 2, words + count));
    return 0;
  }
  return sandkeep::cli::CommandLine().run(count, words);
} catch (const std::exception& error) {
  std::cerr << "sandkeep: " << error.what() << '\n';
  return 1;
}
