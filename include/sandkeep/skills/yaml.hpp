#pragma once

#include "sandkeep/base/json.hpp"

namespace sandkeep::skills {

/// The first document of `text`, with plain values typed by YAML 1.2's core schema, as clients type
/// them. Throws, with the line, for broken YAML, and for what clients disagree on or JSON cannot
/// hold: repeated keys, anchors, tags and numbers that are not finite.
Json parse_yaml(std::string_view text);

}  // namespace sandkeep::skills
