#pragma once

// A sandbox's outputs are the run `outputs-ID`, for its own account and for those it was granted
// to, in every phase for as long as they are kept.

#include <optional>

#include "sandkeep/cluster/answers.hpp"
#include "sandkeep/sandbox/host.hpp"
#include "sandkeep/sandbox/runs.hpp"

namespace sandkeep::sandbox {

std::string outputs_run_name(const std::string& id);
/// Empty if `name` is not of that form.
std::string sandbox_in_run_name(std::string_view name);

/// The latest sandboxes whose outputs `account` may mount: from each replica up to `limit` of its
/// own, and as many of other accounts'. Empty outputs are left out. Each has `id`, `name`,
/// `account` and `used_at_ms`.
Task<cluster::Answers> list_outputs(const Host& host, std::string account, std::size_t limit);

/// Nothing if `name` is not that of outputs which `account` may mount.
Task<std::optional<Run>> find_outputs(const Host& host, std::string account, std::string name);

bool is_outputs(std::string_view source);
/// Of a sandbox on this replica. Throws if `account` may not mount them, or if they are gone.
/// After a restore, it waits for them to come from the backup.
Task<fs::path> find_outputs_folder(const Host& host, std::string account, std::string id);
/// The folder to mount for a source: the outputs themselves, or a copy, which is made if there is
/// none. Throws likewise. A copy stays good while its original cannot be reached.
Task<fs::path> prepare_outputs(const Host& host, const SandboxRecord& reader, std::string source);

/// Lets other replicas list and check this one's outputs.
void offer_output_runs(const Host& host);

}  // namespace sandkeep::sandbox
