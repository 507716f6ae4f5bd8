#pragma once
// `new_sandbox`'s `rebuild_from`.

#include <map>
#include <string>

#include "sandkeep/tools/call.hpp"

namespace sandkeep::tools {

/// An export or a requirements file, as far as the host must fetch it.
struct PinSource {
  /// Where the new sandbox will find it.
  fs::path path;
  /// What must be written there first, by path.
  std::map<fs::path, std::string> files;
  /// The run that must be mounted first, if any.
  std::string run;
};

/// Throws, before any sandbox is made, for what is none of the forms of `rebuild_from`.
Task<PinSource> find_pins(Call& call, std::string given);

/// Installs and confirms them in the call's sandbox, as its first step.
Task<Reply> install_pins(Call& call, PinSource source);

}  // namespace sandkeep::tools
