#pragma once

#include <functional>

#include "sandkeep/base/async.hpp"

namespace sandkeep::guest {

/// Like `run_on_thread`, but on a thread that is kept, since starting one takes as long as writing
/// a small file. Work that comes while that thread is busy gets a thread of its own.
Task<> run_on_standing_thread(std::function<void()> work);

}  // namespace sandkeep::guest
