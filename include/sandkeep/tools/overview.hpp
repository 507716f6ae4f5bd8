#pragma once

// What `status`, `sandkeep ls` and `sandkeep show` say: the facts in words.

#include <string>

#include "sandkeep/base/json.hpp"
#include "sandkeep/container/resources.hpp"

namespace sandkeep::tools {

/// Takes what `summarize` gives.
std::string describe_summary(const Json& summary);
/// Takes what `examine` gives.
std::string describe_sandbox(const Json& facts);
std::string describe_resources(const container::Resources& resources);

}  // namespace sandkeep::tools
