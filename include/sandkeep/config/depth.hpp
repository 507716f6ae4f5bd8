#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "sandkeep/guest/protocol.hpp"

namespace sandkeep::config {

/// How closely the model is to look.
struct Depth {
  guest::OutputEnds output_ends;
  /// The shape and first lines of a connector's result that is stored.
  std::size_t connector_preview_bytes = 0;
  /// What a sandbox tells the model of it.
  std::string_view guidance;
};

/// Throws `not_found`, listing the depths that there are.
const Depth& depth_named(const std::string& name);

}  // namespace sandkeep::config
