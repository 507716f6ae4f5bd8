#pragma once

#include "sandkeep/sandbox/sandbox.hpp"

namespace sandkeep::sandbox {

/// Shares contended processors by account, for ever, so that more sandboxes get an account no more
/// time: those that it has at work split the weight of one. A cgroup for each account would not
/// do, since a spare starts before its account is known.
Task<> keep_shares_fair(const Host& host,
                        const std::map<std::string, std::shared_ptr<Sandbox>>& sandboxes);

}  // namespace sandkeep::sandbox
