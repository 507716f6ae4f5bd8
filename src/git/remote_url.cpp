#include "sandkeep/git/remote_url.hpp"

#include <algorithm>

#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/egress/endpoint.hpp"

namespace sandkeep::git {
namespace {

constexpr std::size_t max_url_length = 2048;

struct UrlParts {
  std::string scheme;
  std::string_view authority;
  std::string_view path;
};

[[noreturn]] void reject_url(std::string_view cause) {
  fail(ErrorCode::invalid, "The repository URL {}. Give one like https://HOST/OWNER/NAME.", cause);
}

bool is_space_or_control(char c) {
  return static_cast<unsigned char>(c) <= ' ' || c == '\x7f';
}

UrlParts split_url(std::string_view text) {
  if (const auto separator = text.find("://"); separator != std::string::npos) {
    const std::string_view rest = text.substr(separator + 3);
    const auto slash = std::min(rest.find('/'), rest.size());
    return {.scheme = lower_case(text.substr(0, separator)),
            .authority = rest.substr(0, slash),
            .path = rest.substr(slash)};
  }
  // What is left is git's short form for ssh, `user@host:path`, or else a path.
  const auto at = text.find('@');
  const auto colon = text.find(':', text.contains("@[") ? text.find(']') : at);
  if (colon == std::string::npos || colon > text.find('/')) {
    reject_url("has no scheme, so it is a path, and paths on the host cannot be cloned");
  }
  return {.scheme = "ssh", .authority = text.substr(0, colon), .path = text.substr(colon + 1)};
}

/// An ssh user name such as `git` is no secret, and is dropped. Any other login is refused.
std::string_view without_login(std::string_view authority, bool ssh) {
  const auto at = authority.rfind('@');
  if (at != std::string::npos && (!ssh || authority.substr(0, at).contains(':'))) {
    fail(ErrorCode::invalid,
         "The repository URL has a user name or credential in it. Remove that: the operator "
         "sets credentials for each host under [git] in the configuration.");
  }
  return authority.substr(at + 1);
}

std::string folder_name_of(std::string_view path) {
  for (const std::string_view suffix : {"/.git", ".git"}) {
    if (path.ends_with(suffix)) path.remove_suffix(suffix.size());
  }
  const std::string_view name = path.substr(path.rfind('/') + 1);
  if (name.empty() || name == "." || name == "..") reject_url("names no repository");
  return std::string{name};
}

}  // namespace

RemoteUrl parse_remote_url(std::string_view text) {
  const std::string_view trimmed = trim(text);
  if (trimmed.empty() || trimmed.size() > max_url_length) {
    reject_url(trimmed.empty() ? "is empty"
                               : fmt::format("is over the limit of {} bytes", max_url_length));
  }
  const UrlParts parts = split_url(trimmed);
  const bool ssh = parts.scheme == "ssh" || parts.scheme == "git+ssh";
  const bool plain = parts.scheme == "http";
  if (parts.scheme == "file") reject_url("uses file://, and paths on the host cannot be cloned");
  if (!ssh && !plain && parts.scheme != "https") {
    reject_url("has a scheme other than https, http or ssh");
  }
  if (std::ranges::any_of(trimmed, is_space_or_control)) {
    reject_url("has a space or a control character in it");
  }
  auto authority = egress::parse_authority(without_login(parts.authority, ssh));
  if (!authority) reject_url("has no valid host and port");
  if (parts.path.find_first_of("?#") != std::string::npos) {
    reject_url("has a query or a fragment (a branch, tag or commit goes in `ref`)");
  }

  // An ssh port says nothing of where the host serves https.
  const std::uint16_t default_port = plain ? egress::http_port : egress::https_port;
  if (ssh || authority->port == default_port) authority->port.reset();
  const std::string path =
      boost::trim_copy_if(std::string{parts.path}, [](char c) { return c == '/'; });
  return {.text = fmt::format("{}://{}/{}", plain ? "http" : "https", authority->text(), path),
          .host = authority->host,
          .port = authority->port.value_or(default_port),
          .repository_name = folder_name_of(path)};
}

}  // namespace sandkeep::git
