#pragma once

#include "sandkeep/sandbox/sandbox.hpp"
#include "sandkeep/tools/analysis.hpp"

namespace sandkeep::tools {

/// Writes the notebook, the handoff, the manifests and the record to the sandbox's outputs, from
/// the host: it neither wakes the sandbox nor waits for a step. Returns what to tell the user.
Task<std::string> export_sandbox(std::shared_ptr<sandbox::Sandbox> sandbox);

/// Gives a file of the outputs by its relative path; nothing if it is gone, or too large.
using OutputReader = std::function<std::optional<std::string>(const fs::path&)>;

/// In nbformat 4.5.
std::string notebook_of(const Analysis& analysis, const OutputReader& read_output);

/// `facts` are those of `examine`, and `notebook` is that file's name.
std::string handoff_of(const Analysis& analysis, const Json& facts, const std::string& notebook);

/// `text` as Markdown that shows it literally, on one line.
std::string markdown_code(std::string_view text);

}  // namespace sandkeep::tools
