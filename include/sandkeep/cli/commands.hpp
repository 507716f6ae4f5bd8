#pragma once

// Each file's commands, and the little that one file borrows from another.

#include <string>

#include "sandkeep/cli/subcommand.hpp"

namespace sandkeep::cli {

Subcommands serving_commands();
Subcommands sandbox_commands();
Subcommands run_commands();
Subcommands shell_commands();
Subcommands cp_commands();
Subcommands rebuild_commands();
Subcommands doctor_commands();
Subcommands backup_commands();
Subcommands image_commands();
Subcommands run_folder_commands();
Subcommands account_commands();
Subcommands memory_commands();
Subcommands connect_commands();
Subcommands reference_commands();

struct Script {
  std::string language;
  std::string code;
  /// Seconds, or zero for no limit.
  double timeout = 0;
};

/// Reads standard input if `file` is empty or "-".
std::string read_script(const std::string& file);
/// Runs it in the sandbox that ID names, and prints its whole output.
int run_script(Context& context, const Script& script);
std::string describe_slumber(const std::string& id, const Json& slumber);
/// Writes a sandbox's file to an open descriptor.
void download(Context& context, const std::string& id, const std::string& path, int target);
/// Copies a sandbox's outputs into `folder`, without waking it.
void download_outputs(Context& context, const std::string& id, const fs::path& folder);
void upload(Context& context, const fs::path& source, const std::string& id,
            const fs::path& target);

}  // namespace sandkeep::cli
