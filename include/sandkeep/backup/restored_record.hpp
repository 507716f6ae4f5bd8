#pragma once

#include "sandkeep/backup/entry.hpp"

namespace sandkeep::backup {

/// Whether a restore would leave the sandbox empty, though it may not have been. `signed_off` says
/// that nothing happened after the entry was written.
bool is_lost(const Entry& entry, bool signed_off);

/// Records that a sandbox was, and that nothing of it is left.
void record_loss(sandbox::Records& records, const std::string& id, const Entry& entry);

/// Records a sandbox as its copy has it, with a notice of what that lacks.
void record_restoration(sandbox::Records& records, const std::string& id, const Entry& entry);

}  // namespace sandkeep::backup
