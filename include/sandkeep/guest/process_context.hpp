#pragma once

#include <optional>
#include <string>

#include "sandkeep/base/files.hpp"
#include "sandkeep/guest/layout.hpp"
#include "sandkeep/guest/protocol.hpp"

namespace sandkeep::guest {

/// The working directory and the variables with which a user's process starts.
struct ProcessContext {
  std::string directory = layout::workspace;
  NamedValues variables;
  /// Variables, as stored, that refer to a missing secret. They are kept for when it is back.
  NamedValues withheld;

  /// The agent's own variables, and the secrets.
  static ProcessContext initial();
  /// Reads a shell's report: its directory and then each variable, all ended by a NUL, then "end".
  /// Nothing if that is cut short.
  static std::optional<ProcessContext> reported(std::string_view report);
  /// What `store` wrote, with the secrets as they are now.
  static std::optional<ProcessContext> load(const fs::path& file);

  /// Writes no secret, only references to them.
  void store(const fs::path& file) const;
  /// "NAME=value" entries.
  [[nodiscard]] std::vector<std::string> environment() const;

  bool operator==(const ProcessContext&) const = default;
};

/// As the setup script left it, or else the initial one.
ProcessContext prepared_context();

}  // namespace sandkeep::guest
