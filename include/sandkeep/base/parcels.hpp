#pragma once

// Bytes on a Unix socket, with a descriptor that travels with them. Nothing here waits.

#include <optional>
#include <string>
#include <string_view>

#include "sandkeep/base/fd.hpp"

namespace sandkeep {

struct Parcel {
  std::string label;
  Fd attachment;
};

/// Sends what fits of `head` and then `tail`. Returns how much that was, or -1 with errno set.
ssize_t send_parcel(int socket, std::string_view head, std::string_view tail, const Fd& attachment);

/// Nothing if none has come. At the end of a stream, one with no label.
std::optional<Parcel> receive_parcel(int socket);

}  // namespace sandkeep
