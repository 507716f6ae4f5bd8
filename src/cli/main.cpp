#include <iostream>

#include <CLI/CLI.hpp>

#include "sandkeep/cli/commands.hpp"

namespace sandkeep::cli {
namespace {

class CommandLine {
 public:
  CommandLine() {
    program_.set_version_flag("--version", "sandkeep " SANDKEEP_VERSION);
    program_.add_option("--config", options_.config, "The configuration file")->type_name("FILE");
    program_.require_subcommand(1)->fallthrough();
    add_serving();
    add_sandboxes();
    add_work();
    add_set_up();
  }

  int run(int count, char** values) {
    try {
      program_.parse(count, values);
    } catch (const CLI::RequiredError& error) {
      if (count == 1) std::cerr << program_.help();
      program_.exit(error);
      return 2;
    } catch (const CLI::ParseError& error) {
      return program_.exit(error) == 0 ? 0 : 2;
    }
    Context context(options_);
    return chosen_(context);
  }

 private:
  using Action = int (*)(Context&);

  CLI::App* command(CLI::App& parent, const char* name, const char* summary, Action action) {
    return parent.add_subcommand(name, summary)->callback([this, action] { chosen_ = action; });
  }

  CLI::App* with_json(CLI::App* command) {
    command->add_flag("--json", options_.json, "Print JSON");
    return command;
  }

  CLI::App* with_id(CLI::App* command) {
    command->add_option("ID", options_.id, "The sandbox's ID")->required();
    return command;
  }

  void add_serving() {
    command(program_, "stdio", "Serve MCP on standard input and output", stdio_command);
    command(program_, "daemon", "Run the daemon; other commands start it when they need it",
            daemon_command)
        ->add_flag("--detach", options_.detach, "Return once it is ready");
    with_json(command(program_, "stop", "Hibernate every sandbox and end the daemon", stop_command))
        ->add_flag("--force", options_.force, "Stop even if variables cannot be saved");
  }

  void add_sandboxes() {
    with_json(command(program_, "ls", "List your sandboxes", ls_command))
        ->add_flag("-a,--all", options_.all, "Also those that have ended or expired");
    with_json(with_id(command(program_, "show", "Show what a sandbox holds", show_command)));
    with_json(
        with_id(command(program_, "hibernate", "Put a sandbox to sleep now", hibernate_command)))
        ->add_flag("--interrupt", options_.interrupt, "Interrupt its steps, instead of waiting");
    with_json(with_id(command(program_, "end", "End a sandbox; its outputs stay", end_command)));
    with_json(with_id(
        command(program_, "restore", "Bring back an ended or expired sandbox", restore_command)));
  }

  void add_work() {
    CLI::App* run = with_json(with_id(
        command(program_, "run", "Run a script in a sandbox, or in a `new` one", run_command)));
    CLI::Option* file =
        run->add_option("FILE", options_.file, "The script; default: standard input");
    run->add_option("-c,--code", options_.code, "The script's text")->excludes(file);
    run->add_option("--language", options_.language, "Default: bash for a .sh file, else python")
        ->check(CLI::IsMember({"python", "bash"}));
    run->add_option("--timeout", options_.timeout, "Seconds after which it is stopped")
        ->check(CLI::Range(0.0, 1e9));
    with_id(command(program_, "shell", "Open a shell in a sandbox", shell_command));
    CLI::App* cp = command(program_, "cp", "Copy a file or folder to or from ID:PATH", cp_command);
    cp->add_option("SOURCE", options_.source)->required();
    cp->add_option("DESTINATION", options_.destination)->required();
  }

  void add_set_up() {
    with_json(
        command(program_, "doctor", "Check this host, and say how to mend it", doctor_command));
    CLI::App* image = program_.add_subcommand("image", "Manage images")->require_subcommand(1);
    command(*image, "build", "Build the default image", image_build_command)
        ->add_flag("--if-missing", options_.if_missing, "Do nothing if there is one");

    CLI::App* runs = program_.add_subcommand("runs", "Offer data folders")->require_subcommand(1);
    CLI::App* add =
        command(*runs, "add", "Offer each child folder of FOLDER as a run", runs_add_command);
    add->add_option("FOLDER", options_.source)->required();
    add->add_option("--account", options_.accounts, "Who may mount them; default: you");
    with_json(command(*runs, "ls", "List the runs that you may mount", runs_ls_command));

    CLI::App* connect =
        command(program_, "connect", "Print the lines that connect a chat app", connect_command);
    connect->add_option("APP", options_.app, "Default: all")->check(CLI::IsMember(known_apps()));
    connect->add_option("--ssh", options_.ssh_host, "How the app's machine reaches this one")
        ->type_name("HOST");
    with_json(command(program_, "reference", "Print the tool reference", reference_command));
  }

  CLI::App program_{"Persistent sandboxes for AI chat apps, over MCP.", "sandkeep"};
  Options options_;
  Action chosen_ = nullptr;
};

}  // namespace
}  // namespace sandkeep::cli

int main(int count, char** values) try {
  return sandkeep::cli::CommandLine().run(count, values);
} catch (const std::exception& error) {
  std::cerr << "sandkeep: " << error.what() << '\n';
  return 1;
}
