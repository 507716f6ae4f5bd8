#pragma once

// Tells Element Biosciences' run layouts, and sandkeep's own exports, by a fixed few names.

#include <string>
#include <vector>

namespace sandkeep::tools {

/// A command that prints, a line each, the telling names that the folder `run` has.
std::vector<std::string> layout_probe(const std::string& run);

/// What kind of run that is and where its main tables are; empty if it is of no known kind.
std::string describe_layout(std::string_view probed);

}  // namespace sandkeep::tools
