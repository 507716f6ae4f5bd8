#pragma once

// Connections between replicas: TLS 1.3 with a pre-shared key, which proves to each end that the
// other has the key without sending it. What goes into the plain socket that these functions return
// comes out of the other end's.

#include "sandkeep/base/async.hpp"
#include "sandkeep/base/fd.hpp"
#include "sandkeep/config/cluster.hpp"

namespace sandkeep::cluster {

/// To connect and shake hands.
inline constexpr Duration dial_patience{3000};
/// A tunnel on which nothing arrives for this long is closed.
inline constexpr std::chrono::seconds longest_silence{10};

/// The key for connections to one replica. Each has its own, so that an address which has passed to
/// another replica leads nowhere. Throws if the shared key is missing or short.
std::string key_for(config::Ordinal replica, const config::SecretSource& shared_key);

Fd listen_for_peers(const egress::Endpoint& place);

/// Resolves the name afresh. Throws `unavailable` with the bare reason.
Task<Fd> dial_peer(egress::Endpoint address, std::string key);
/// An empty Fd if the other end does not have the key.
Task<Fd> admit_peer(Fd socket, std::string key);

}  // namespace sandkeep::cluster
