#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "sandkeep/base/files.hpp"
#include "sandkeep/base/units.hpp"
#include "sandkeep/config/audience.hpp"
#include "sandkeep/config/secret_source.hpp"
#include "sandkeep/config/secure_url.hpp"

namespace sandkeep::config {

/// Variables or headers, each given in the file or by reference.
using Settings = std::map<std::string, std::variant<std::string, SecretSource>>;

/// In a connector's `tools`, all those that it marks read-only.
inline constexpr const char* read_only_tools = "@read-only";

/// Another MCP server. It has either a command or a URL.
struct Connector {
  std::vector<std::string> command;
  fs::path directory;
  Settings env;

  std::optional<SecureUrl> url;
  Settings headers;
  fs::path ca_file;

  Audience audience;
  std::vector<std::string> tools{read_only_tools};
  Duration timeout = std::chrono::seconds(40);
  Duration start_timeout = std::chrono::seconds(40);
  std::uint64_t max_result = 512 * mib;

  [[nodiscard]] bool offers(std::string_view tool, bool read_only) const;
};

struct Connectors {
  std::map<std::string, Connector> by_name;

  [[nodiscard]] std::vector<std::string> names_for(const std::string& account) const;
};

/// `folder` is where commands run unless they name another.
Connectors read_connectors(TableReader& top, const fs::path& folder);

}  // namespace sandkeep::config
