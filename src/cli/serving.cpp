// The commands that start and stop sandkeep's own processes.

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>

#include "sandkeep/backup/recovery.hpp"
#include "sandkeep/base/error.hpp"
#include "sandkeep/base/exit_notice.hpp"
#include "sandkeep/base/installation.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/cli/commands.hpp"
#include "sandkeep/sandbox/copies.hpp"
#include "sandkeep/transport/daemon.hpp"
#include "sandkeep/transport/daemon_socket.hpp"
#include "sandkeep/transport/state_lock.hpp"
#include "sandkeep/transport/stdio.hpp"

namespace sandkeep::cli {
namespace {

constexpr const char* default_address = "127.0.0.1:8420";
constexpr const char* default_drain = "30s";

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
  if (context.has("--take-over"))
    transport::take_over_state_folder(context.config.current()->state_dir);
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
  // Left open until this process is gone, so that the reason for a failure is printed first.
  const int report = ready.writer.release();
  ::setsid();
  check(::chdir("/"), "leave the working directory");
  transport::run_daemon(context.config, [&] {
    silence_standard_streams();
    write_all(Fd(report).get(), "1", "a pipe");
  });
  return 0;
}

void announce(const std::string& url, const std::string& public_url, const std::string& token) {
  const std::string& base = public_url.empty() ? url : public_url;
  std::string text = fmt::format(
      "sandkeep is listening on {0}\n\n"
      "  MCP       {1}/mcp\n"
      "  Explorer  {1}/\n",
      url, base);
  if (!token.empty()) {
    text +=
        fmt::format("  Token     {}\n\nThis token is for the account {}, and is shown only once.",
                    token, local_account());
  }
  text += fmt::format(
      "\n`sandkeep token create ACCOUNT` makes a token. Apps send it as a header, for example:\n\n"
      "  claude mcp add --transport http sandkeep {}/mcp --header 'Authorization: Bearer {}'\n",
      base, token.empty() ? "TOKEN" : token);
  write_all(STDOUT_FILENO, text, "standard output");
}

std::optional<Duration> drain_asked_for(const Context& context) {
  if (context.text("--on-stop") == "hibernate") {
    return parse_duration(context.has("--drain") ? context.text("--drain") : default_drain);
  }
  if (context.has("--drain")) fail(ErrorCode::invalid, "--drain needs --on-stop hibernate");
  return std::nullopt;
}

int serve_command(Context& context) {
  const std::optional<Duration> drain = drain_asked_for(context);
  // With the port still closed, so that no client is left waiting.
  backup::await_restoration(*context.config.current());
  const config::Serving serving = context.config.current()->serving;
  // Early, so that a mistake here costs no running daemon its place.
  web::Listener listener(context.has("--listen") ? context.text("--listen") : default_address,
                         serving);
  if (!listener.loopback && !listener.certificate && !serving.public_url.starts_with("https:")) {
    fmt::print(stderr,
               "sandkeep: warning: tokens and data will cross the network unencrypted; set "
               "certificate and key in [http], or public_url behind a proxy with TLS\n");
  }
  const transport::Announcer on_ready = std::bind_front(announce, listener.url, serving.public_url);
  transport::run_server(context.config, std::move(listener), drain, on_ready);
  return 0;
}

/// A daemon that was already leaving goes without an answer, and the sandboxes run on.
Json ask_to_stop(Context& context) {
  constexpr int max_attempts = 3;
  for (int attempt = 1;; ++attempt) {
    try {
      return context.ask("stop", {{"force", context.has("--force")}}).body;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::disconnected || attempt == max_attempts) throw;
    }
  }
}

void await_exit_of_daemon(const fs::path& state_dir) {
  const Fd lock = open_path(state_dir / "daemon.pid", O_RDONLY);
  ::flock(lock.get(), LOCK_SH);
  // Its connections may close a moment after its lock goes.
  const Fd exit_notice =
      exit_notice_of(static_cast<pid_t>(leading_number(read_all(lock.get(), kib))));
  pollfd exited{.fd = exit_notice.get(), .events = POLLIN};
  if (exit_notice) ::poll(&exited, 1, 500);
}

int stop_command(Context& context) {
  const fs::path state_dir = context.config.current()->state_dir;
  if (!anything_runs(state_dir)) {
    context.print({{"stopped", true}, {"sandboxes", Json::object()}}, "sandkeep is not running.");
    return 0;
  }
  const Json report = ask_to_stop(context);
  std::string text;
  for (const auto& [id, outcome] : report.at("sandboxes").items()) {
    append_line(text, outcome.contains("error") ? outcome["error"].get<std::string>()
                                                : describe_slumber(id, outcome));
  }
  if (report.contains("backup")) append_line(text, sandbox::describe_problems(report["backup"]));
  const bool stopped = report.at("stopped");
  if (stopped) await_exit_of_daemon(state_dir);
  append_line(text, stopped
                        ? "sandkeep has stopped."
                        : "sandkeep goes on, so as to lose nothing. Mend that, or add --force.");
  context.print(report, text);
  return stopped ? 0 : 1;
}

}  // namespace

Subcommands serving_commands() {
  return {
      {"stdio", "Serve MCP on standard input and output", {}, stdio_command},
      {"serve",
       "Run the daemon in the foreground, with MCP and the explorer over HTTP",
       {{.name = "--listen",
         .help = fmt::format("Default: {}; port 0 takes a free one", default_address),
         .placeholder = "ADDRESS"},
        {.name = "--on-stop",
         .help = "What SIGTERM does to the sandboxes. Default: leave, for the next daemon",
         .choices = {"leave", "hibernate"}},
        {.name = "--drain",
         .help = fmt::format("How long running steps then have to end. Default: {}", default_drain),
         .placeholder = "DURATION"}},
       serve_command},
      {"daemon",
       "Run the daemon; other commands start it when they need it",
       {flag("--detach", "Return once it is ready"),
        flag("--take-over", "Take the place of a daemon that another command started")},
       daemon_command},
      {"stop",
       "Hibernate every sandbox and end the daemon",
       {json_flag(), flag("--force", "Stop even if variables cannot be saved")},
       stop_command}};
}

}  // namespace sandkeep::cli
