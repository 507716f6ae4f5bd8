#pragma once

#include "sandkeep/cli/subcommand.hpp"
#include "sandkeep/tools/analysis.hpp"

namespace sandkeep::cli {

/// The record in an export, which may have come from anyone. Throws unless it is a sound one.
tools::Analysis read_analysis(const fs::path& folder);

/// Does all that the analysis did in the sandbox `id`, printing a line on each part. Returns
/// whether every run, repository and file could be put in place.
bool replay_analysis(Context& context, const std::string& id, const tools::Analysis& analysis,
                     const fs::path& folder);

/// Runs a command of the sandbox's rebuild helper beside the steps, and returns what it printed.
std::string run_rebuild_helper(Context& context, const std::string& id,
                               const std::vector<std::string>& arguments);

/// Prints text that an export or a sandbox had a hand in, without its control characters.
void print_report(std::string_view text);

}  // namespace sandkeep::cli
