#pragma once

// The one way by which an agent's words enter the daemon. A sandbox's code may have taken its agent
// over, so nothing beyond here meets a wrong type, a missing key or an unbounded size.

#include "sandkeep/base/rpc.hpp"

namespace sandkeep::sandbox {

std::shared_ptr<rpc::Client> agent_client(Fd socket);

/// Only a step may take for ever: other operations have a deadline of their own besides `deadline`.
/// Throws `failed` if the agent breaks the protocol. Figures of memory are at most
/// `memory_limit`, since the daemon puts other sandboxes to sleep by them.
Task<Frame> call_agent(std::shared_ptr<rpc::Client> agent, std::string operation, Frame request,
                       Deadline deadline, std::uint64_t memory_limit);

}  // namespace sandkeep::sandbox
