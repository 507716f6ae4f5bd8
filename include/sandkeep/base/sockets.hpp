#pragma once

#include <sys/socket.h>

#include <string_view>

#include "sandkeep/base/fd.hpp"

namespace sandkeep {

// An address is a path, or a name in the network namespace if it starts with '@'.

Fd listen_on(std::string_view address);
/// An empty Fd if nothing listens there.
Fd connect_to(std::string_view address, int type = SOCK_STREAM);
/// A datagram socket that receives at the address, and can send nothing.
Fd open_letterbox(std::string_view address);

ucred peer_of(const Fd& socket);

}  // namespace sandkeep
