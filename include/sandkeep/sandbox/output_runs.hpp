#pragma once

// A sandbox's outputs are the run `outputs-ID`, for its own account and for those it was granted
// to, in every phase for as long as they are kept.

#include <optional>

#include "sandkeep/sandbox/host.hpp"
#include "sandkeep/sandbox/runs.hpp"

namespace sandkeep::sandbox {

std::string outputs_run_name(const std::string& id);

/// The latest sandboxes whose outputs `account` may mount, last used first: up to `limit` of its
/// own, and as many of other accounts'. Empty outputs are left out.
std::vector<SandboxRecord> list_outputs(const Host& host, const std::string& account,
                                        std::size_t limit);

/// Nothing if `name` is not that of outputs which `account` may mount.
std::optional<Run> find_outputs(const Host& host, const std::string& account,
                                std::string_view name);

bool is_outputs(std::string_view source);
/// Throws if `account` may not mount them, or if they are gone.
fs::path find_outputs_folder(const Host& host, const std::string& account, std::string_view source);

/// Waits for outputs that are still to be restored from the backup, and throws if that fails.
Task<> await_outputs(const Host& host, std::string source);

}  // namespace sandkeep::sandbox
