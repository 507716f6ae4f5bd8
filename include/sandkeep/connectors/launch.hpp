#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "sandkeep/config/connectors.hpp"
#include "sandkeep/connectors/spool.hpp"
#include "sandkeep/egress/web_call.hpp"

namespace sandkeep::config {
struct Config;
}

namespace sandkeep::connectors {

using Log = std::function<void(std::string_view)>;

/// All that it takes to reach one connector, with its secrets read.
struct Launch {
  std::string name;
  config::Connector settings;
  /// The whole of its process's environment.
  std::map<std::string, std::string> environment;
  egress::Headers headers;
  egress::Upstream upstream;
  std::shared_ptr<const Intake> intake;
  Log log;

  /// Throws if a secret is not where the configuration says.
  static Launch prepare(const config::Config& config, const std::string& name, Log log);

  /// Changes when a connector that is running must be started anew. It holds the secrets.
  [[nodiscard]] std::string signature() const;
};

}  // namespace sandkeep::connectors
