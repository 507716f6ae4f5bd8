#pragma once

// How a command is declared, and what it is given to work with.

#include <map>
#include <string>
#include <vector>

#include "sandkeep/transport/daemon_link.hpp"

namespace sandkeep::cli {

enum class Takes : std::uint8_t { text, nothing, number, list };

struct Argument {
  /// "ID" for a positional one, or "--all" or "-a,--all". Its value is read by the last name.
  std::string name;
  std::string help;
  Takes takes = Takes::text;
  bool required = false;
  /// What help shows for the value, such as FILE.
  std::string placeholder;
  std::vector<std::string> choices;
  /// An earlier argument that cannot be given with this one.
  std::string excludes;
};

Argument flag(std::string name, std::string help);
Argument json_flag();
Argument sandbox_id();

/// The words given for each argument that a command declares.
using Values = std::map<std::string, std::vector<std::string>>;

class Context {
 public:
  Context(const std::string& config_path, Values values)
      : config(config_path), daemon(config), values_(std::move(values)) {}

  [[nodiscard]] const std::vector<std::string>& list(const std::string& argument) const;
  [[nodiscard]] bool has(const std::string& argument) const { return !list(argument).empty(); }
  /// Empty if it was not given.
  [[nodiscard]] std::string text(const std::string& argument) const;
  /// Zero if it was not given.
  [[nodiscard]] double number(const std::string& argument) const;
  [[nodiscard]] bool wants_json() const { return values_.contains("--json") && has("--json"); }

  /// Calls the daemon, starting it if need be, and waits for the reply.
  Frame ask(std::string operation, Json body, std::string payload = {},
            rpc::Observer* observer = nullptr);
  /// Prints `facts` if --json was given, and otherwise `text`.
  void print(const Json& facts, std::string_view text) const;

  config::ConfigFile config;
  transport::DaemonLink daemon;

 private:
  Values values_;
};

struct Subcommand {
  /// "ls", or "image build" after the group "image".
  std::string name;
  std::string summary;
  std::vector<Argument> arguments;
  /// Returns the process's exit code, and throws for a failure. A group has none.
  int (*run)(Context&) = nullptr;
};

using Subcommands = std::vector<Subcommand>;

}  // namespace sandkeep::cli
