#pragma once

// The way in to a sandbox whose network the host cannot enter, as under gVisor. The agent's
// standard input is a datagram socket, the door. Through it the daemon hands in one end of a socket
// pair at a time, with a Knock that says what that is for. Nothing can be sent out through it.

#include <cstdint>
#include <functional>
#include <string>

#include "sandkeep/base/async.hpp"
#include "sandkeep/base/fd.hpp"
#include "sandkeep/base/json.hpp"

namespace sandkeep::guest {

enum class Purpose : std::uint8_t {
  /// The agent answers calls on it.
  talk,
  /// The agent listens at the address for as long as the socket is open. It sends a byte for each
  /// client, and joins that client to the socket that comes back in a parcel.
  listen,
  /// The agent joins it to whatever listens at the address, after sending a byte if anything does.
  dial,
};
NLOHMANN_JSON_SERIALIZE_ENUM(Purpose, {{Purpose::talk, "talk"},
                                       {Purpose::listen, "listen"},
                                       {Purpose::dial, "dial"}})

struct Knock {
  Purpose purpose = Purpose::talk;
  /// An IP address; with no port, a name as `listen_on` takes it.
  std::string host;
  std::uint16_t port = 0;
};
SANDKEEP_JSON(Knock, purpose, host, port)

bool has_door();

/// Runs for ever, and gives `attend` each connection that is for talk.
Task<> keep_door(std::function<void(Fd)> attend);

}  // namespace sandkeep::guest
