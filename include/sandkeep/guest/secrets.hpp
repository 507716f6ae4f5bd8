#pragma once

#include <string>

#include "sandkeep/guest/protocol.hpp"
#include "sandkeep/guest/replacer.hpp"

namespace sandkeep::guest {

/// Keeps a sandbox's secrets out of what it shows and stores.
class Secrets {
 public:
  explicit Secrets(NamedValues values = {});

  [[nodiscard]] const NamedValues& values() const { return values_; }

  /// Turns each secret, and each long line of one, into "[secret NAME]".
  [[nodiscard]] const Replacer& mask() const { return mask_; }

  /// Masks a value that was a secret earlier, and that a variable still holds.
  void add_former(const std::string& value);

  /// `text` with a reference in place of each secret, fit to be stored.
  [[nodiscard]] std::string refer(std::string text) const;
  /// Undoes that with the values as they are now. Nothing if one is no longer there.
  [[nodiscard]] std::optional<std::string> resolve(std::string text) const;

 private:
  void mask_as(const std::string& value, const std::string& label);

  NamedValues values_;
  Replacer mask_;
  Replacer refer_;
  Replacer resolve_;
};

/// Those of the sandbox that this process is the agent of. Only for the event loop's thread.
Secrets& own_secrets();

/// `text` with this agent's secrets masked.
std::string masked(std::string text);

}  // namespace sandkeep::guest
