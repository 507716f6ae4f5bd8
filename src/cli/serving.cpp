// The commands that start and stop sandkeep's own processes.

#include <fcntl.h>
#include <sys/file.h>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/cli/commands.hpp"
#include "sandkeep/transport/daemon.hpp"
#include "sandkeep/transport/daemon_socket.hpp"
#include "sandkeep/transport/stdio.hpp"

namespace sandkeep::cli {
namespace {

void silence_standard_streams() {
  const Fd null = open_path("/dev/null", O_RDWR);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) ::dup2(null.get(), stream);
}

bool anything_runs(const fs::path& state_dir) {
  const fs::path containers = state_dir / "containers";
  return transport::dial_daemon(state_dir) || (fs::exists(containers) && !fs::is_empty(containers));
}

int stdio_command(Context& context) {
  transport::serve_stdio(context.config);
  return 0;
}

int daemon_command(Context& context) {
  if (!context.has("--detach")) {
    transport::run_daemon(context.config, [] {});
    fail(ErrorCode::unavailable, "a daemon already serves {}",
         context.config.current()->state_dir.native());
  }
  // The daemon is nobody's child, so that an app that kills its process tree does not reach it.
  Pipe ready = make_pipe();
  if (check(::fork(), "start the daemon") > 0) {
    ready.writer.close();
    return read_all(ready.reader.get(), 1).empty() ? 1 : 0;
  }
  ::setsid();
  check(::chdir("/"), "leave the working directory");
  transport::run_daemon(context.config, [&] {
    silence_standard_streams();
    write_all(ready.writer.get(), "1", "a pipe");
  });
  return 0;
}

int stop_command(Context& context) {
  const fs::path state_dir = context.config.current()->state_dir;
  if (!anything_runs(state_dir)) {
    context.print({{"stopped", true}, {"sandboxes", Json::object()}}, "sandkeep is not running.");
    return 0;
  }
  const Json report = context.ask("stop", {{"force", context.has("--force")}}).body;
  std::string text;
  for (const auto& [id, outcome] : report.at("sandboxes").items()) {
    append_line(text, outcome.contains("error") ? outcome["error"].get<std::string>()
                                                : describe_slumber(id, outcome));
  }
  const bool stopped = report.at("stopped");
  // The daemon's lock goes with its process.
  if (stopped) ::flock(open_path(state_dir / "daemon.pid", O_RDONLY).get(), LOCK_SH);
  append_line(text, stopped
                        ? "sandkeep has stopped."
                        : "sandkeep goes on, so as to lose nothing. Mend that, or add --force.");
  context.print(report, text);
  return stopped ? 0 : 1;
}

}  // namespace

Subcommands serving_commands() {
  return {{"stdio", "Serve MCP on standard input and output", {}, stdio_command},
          {"daemon",
           "Run the daemon; other commands start it when they need it",
           {flag("--detach", "Return once it is ready")},
           daemon_command},
          {"stop",
           "Hibernate every sandbox and end the daemon",
           {json_flag(), flag("--force", "Stop even if variables cannot be saved")},
           stop_command}};
}

}  // namespace sandkeep::cli
