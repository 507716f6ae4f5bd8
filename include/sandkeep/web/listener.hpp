#pragma once

#include <optional>
#include <string>

#include "sandkeep/config/serving.hpp"
#include "sandkeep/web/wire.hpp"

namespace sandkeep::web {

/// A port that is bound, and all that is needed to serve on it.
struct Listener {
  /// `address` is `HOST:PORT`, where port 0 takes any free one. Blocks, and starts no thread.
  Listener(const std::string& address, const config::Serving& serving);

  std::optional<Certificate> certificate;
  Fd socket;
  /// With this machine's name in place of an address that stands for all of them.
  std::string url;
  bool loopback = false;
};

}  // namespace sandkeep::web
