#pragma once

#include "sandkeep/base/fd.hpp"

namespace sandkeep::guest {

/// Has the event loop copy between two stream sockets, until both directions have ended.
void start_relay(Fd first, Fd second);

}  // namespace sandkeep::guest
