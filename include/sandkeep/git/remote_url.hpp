#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sandkeep::git {

/// The address of a repository that is served over HTTP or HTTPS.
struct RemoteUrl {
  std::string text;             ///< Normalised, and safe to show: it holds no credential.
  std::string host;             ///< Lower case; an IPv6 address has no brackets.
  std::uint16_t port = 0;       ///< The scheme's own when the address names none.
  std::string repository_name;  ///< The default folder name: one plain path component.
};

/// Reads an address as users write it. `git@host:a/b` and `ssh://` become their https twin.
/// Throws Error for a host path, another scheme or an embedded credential; the message never
/// repeats the input, which may hold a secret.
RemoteUrl parse_remote_url(std::string_view text);

}  // namespace sandkeep::git
