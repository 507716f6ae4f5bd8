#include <array>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/installation.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/cli/commands.hpp"

namespace sandkeep::cli {
namespace {

using Words = std::vector<std::string>;

std::string as_shell_line(Words words) {
  for (std::string& word : words) word = shell_quote(word);
  return join(words, " ");
}

Json as_entry(const Words& command) {
  return {{"command", command.front()}, {"args", Words(command.begin() + 1, command.end())}};
}

std::string mcp_servers_snippet(const Words& command) {
  return dump_json({{"mcpServers", {{"sandkeep", as_entry(command)}}}}, 2);
}

std::string vscode_snippet(const Words& command) {
  Json entry = as_entry(command);
  entry["type"] = "stdio";
  return dump_json({{"servers", {{"sandkeep", entry}}}}, 2);
}

std::string claude_code_snippet(const Words& command) {
  return "claude mcp add --scope user sandkeep -- " + as_shell_line(command);
}

std::string codex_snippet(const Words& command) {
  const Json entry = as_entry(command);
  return fmt::format("[mcp_servers.sandkeep]\ncommand = {}\nargs = {}", dump_json(entry["command"]),
                     dump_json(entry["args"]));
}

struct App {
  const char* name;
  const char* where;
  std::string (*snippet)(const Words&);
};

constexpr std::array<App, 6> apps{
    {{"claude-desktop",
      "Claude Desktop: add to claude_desktop_config.json (Settings > Developer > Edit Config)",
      mcp_servers_snippet},
     {"claude-code", "Claude Code: run", claude_code_snippet},
     {"cursor", "Cursor: add to ~/.cursor/mcp.json", mcp_servers_snippet},
     {"vscode", "VS Code: add to .vscode/mcp.json", vscode_snippet},
     {"codex", "Codex: add to ~/.codex/config.toml", codex_snippet},
     {"gemini-cli", "Gemini CLI: add to ~/.gemini/settings.json", mcp_servers_snippet}}};

/// Apps start servers with little of the user's environment, so every path is spelled out.
Words server_command(const Context& context) {
  Words command = context.config.as_options();
  command.insert(command.begin(), {own_program(), "stdio"});
  const std::string host = context.text("--ssh");
  if (host.empty()) return command;
  if (host.starts_with('-')) fail(ErrorCode::invalid, "`{}` is not a host", host);
  // An app cannot answer a prompt, and a dead link should end rather than hang.
  return {"ssh", "-T",
          "-o",  "BatchMode=yes",
          "-o",  "ServerAliveInterval=30",
          "-o",  "ServerAliveCountMax=3",
          host,  as_shell_line(command)};
}

std::vector<std::string> known_apps() {
  Words names;
  for (const App& app : apps) names.emplace_back(app.name);
  return names;
}

int connect_command(Context& context) {
  const Words command = server_command(context);
  const std::string chosen = context.text("APP");
  for (const App& app : apps) {
    if (chosen.empty()) fmt::print("# {}\n{}\n\n", app.where, app.snippet(command));
    if (chosen != app.name) continue;
    // The snippet alone is on standard output, so that it can be piped to a file.
    fmt::print(stderr, "# {}\n", app.where);
    fmt::print("{}\n", app.snippet(command));
  }
  if (chosen.empty() && !context.has("--ssh")) {
    fmt::print("# For an app on another machine: sandkeep connect APP --ssh HOST\n");
  }
  return 0;
}

}  // namespace

Subcommands connect_commands() {
  return {
      {"connect",
       "Print the lines that connect a chat app",
       {{.name = "APP", .help = "Default: all", .choices = known_apps()},
        {.name = "--ssh", .help = "How the app's machine reaches this one", .placeholder = "HOST"}},
       connect_command}};
}

}  // namespace sandkeep::cli
