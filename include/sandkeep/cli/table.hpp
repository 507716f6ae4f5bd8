#pragma once

#include <string>
#include <vector>

#include "sandkeep/base/json.hpp"

namespace sandkeep::cli {

/// A line for each object in `rows`, with the values of `keys` in aligned columns under headings.
/// Text that could steer a terminal is shown escaped.
std::string tabulate(const Json& rows, const std::vector<std::string>& keys);

}  // namespace sandkeep::cli
