#pragma once

#include <sys/types.h>

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sandkeep/base/units.hpp"

namespace sandkeep {

struct Command {
  /// The first is the program, looked up in this process's PATH.
  std::vector<std::string> arguments;
  /// "NAME=value" entries; this process's own if absent.
  std::optional<std::vector<std::string>> environment;
  std::filesystem::path directory;
  /// The child's descriptor numbers, each with ours. It gets /dev/null for 0 to 2 if they are not
  /// named, and nothing else.
  std::map<int, int> descriptors;
  /// False leaves the child in our process group, where a terminal's Ctrl-C reaches it.
  bool own_session = true;
};

/// Starts the child with default signal handling. The caller reaps it.
pid_t spawn(const Command& command);

/// A wait status as a shell reports it: 128 plus the signal for a killed process.
int exit_code_of(int wait_status);
int wait_for_exit(pid_t child);

struct Finished {
  int exit_code = 0;
  std::string output;
  std::string errors;
};

/// Runs `command` to its end, blocking. At `timeout` it kills the process group and throws.
Finished run(Command command, Duration timeout, std::string_view input = {});

/// Like `run`, but a nonzero exit throws the child's own message. Returns its output.
std::string run_checked(Command command, Duration timeout, std::string_view input = {});

/// Where PATH or the system's sbin folders have `program`.
std::optional<std::filesystem::path> find_program(std::string_view program);

/// An environment variable's value; empty if unset.
std::string environment_variable(const std::string& name);

}  // namespace sandkeep
