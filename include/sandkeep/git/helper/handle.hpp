#pragma once

#include <memory>

namespace sandkeep::git {

template <auto release>
struct ReleaseWith {
  void operator()(auto* object) const { release(object); }
};

/// The one owner of an object from a C library.
template <typename Object, auto release>
using Handle = std::unique_ptr<Object, ReleaseWith<release>>;

}  // namespace sandkeep::git
