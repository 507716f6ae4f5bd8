#include "sandkeep/config/depth.hpp"

#include "sandkeep/base/keys.hpp"

namespace sandkeep::config {

const Depth& depth_named(const std::string& name) {
  // The two ends together never exceed what is shown uncut, so they cannot overlap.
  static const std::map<std::string, Depth> depths{
      {"quick",
       {{1000, 15},
        300,
        "Depth: quick. Answer in a few steps: check the likeliest cause first, print only counts "
        "and top rows, and say what you left unchecked."}},
      {"standard", {{}, 900, ""}},
      {"deep",
       {{5000, 100},
        4000,
        "Depth: deep. Be thorough: use all the data rather than a sample, compare with a baseline, "
        "test other explanations, and confirm each finding a second way before you report it."}}};
  return find_named(depths, "depth", name);
}

}  // namespace sandkeep::config
