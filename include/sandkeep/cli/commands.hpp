#pragma once

// One function a command. Each returns the process's exit code, and throws for a failure.

#include <string>
#include <vector>

#include "sandkeep/transport/daemon_link.hpp"

namespace sandkeep::cli {

/// All that the command line can say. Each command reads its own few.
struct Options {
  std::string config;
  bool json = false;
  std::string id;
  bool all = false;
  bool force = false;
  bool interrupt = false;
  bool detach = false;
  bool if_missing = false;
  std::string file;
  std::string code;
  std::string language;
  double timeout = 0;
  std::string source;
  std::string destination;
  std::vector<std::string> accounts;
  std::string app;
  std::string ssh_host;
};

struct Context {
  explicit Context(const Options& given) : options(given), config(given.config), daemon(config) {}

  /// Calls the daemon, starting it if need be, and waits for the reply.
  Frame ask(std::string operation, Json body, std::string payload = {},
            rpc::Observer* observer = nullptr);
  /// Prints `facts` if --json was given, and otherwise `text`.
  void print(const Json& facts, std::string_view text) const;

  const Options& options;
  config::ConfigFile config;
  transport::DaemonLink daemon;
};

int stdio_command(Context& context);
int daemon_command(Context& context);
int stop_command(Context& context);

int ls_command(Context& context);
int show_command(Context& context);
int hibernate_command(Context& context);
int end_command(Context& context);
int restore_command(Context& context);

int run_command(Context& context);
int shell_command(Context& context);
int cp_command(Context& context);

int doctor_command(Context& context);
int image_build_command(Context& context);
int runs_add_command(Context& context);
int runs_ls_command(Context& context);
int connect_command(Context& context);
int reference_command(Context& context);

/// Runs the script that the options name, and prints its whole output.
int run_script(Context& context, std::string_view language);
std::vector<std::string> known_apps();
std::string describe_slumber(const std::string& id, const Json& slumber);
/// Writes a sandbox's file to an open descriptor.
void download(Context& context, const std::string& id, const std::string& path, int target);

}  // namespace sandkeep::cli
