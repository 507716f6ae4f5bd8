#include <algorithm>
#include <set>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/container/image_making.hpp"
#include "sandkeep/container/trees.hpp"
#include "sandkeep/egress/endpoint.hpp"

namespace sandkeep::container {
namespace {

constexpr std::size_t max_package_hosts = 64;

/// The host pattern for a web address. Nothing for any other line.
std::optional<std::string> pattern_for(std::string_view address) {
  if (!address.starts_with("http://") && !address.starts_with("https://")) return std::nullopt;
  address.remove_prefix(address.find("//") + 2);
  address = address.substr(0, address.find_first_of("/?#"));
  const auto authority = egress::parse_authority(address.substr(address.rfind('@') + 1));
  return authority.transform(&egress::Authority::text);
}

std::vector<std::string> ask_for_package_hosts(ImageDraft& draft) {
  const std::string addresses = draft.run_inside({"bash", ImageDraft::input("package-sources")});
  std::set<std::string> hosts;
  for (const std::string_view address : split(addresses, '\n')) {
    if (const auto host = pattern_for(address)) hosts.insert(*host);
  }
  if (hosts.size() > max_package_hosts) {
    fail(ErrorCode::invalid, "the image's package managers name {} hosts; the limit is {}",
         hosts.size(), max_package_hosts);
  }
  return {hosts.begin(), hosts.end()};
}

void complete_path(std::string& path) {
  for (const std::string_view folder :
       split("/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", ':')) {
    if (std::ranges::count(split(path, ':'), folder) > 0) continue;
    path += fmt::format("{}{}", path.empty() ? "" : ":", folder);
  }
}

}  // namespace

void announce(std::string_view stage) {
  fmt::print(stderr, "{}\n", stage);
}

void adopt_variables(ImageDraft& draft, const std::vector<std::string>& entries) {
  static const std::set<std::string> sandboxs_own{
      "_", "DEBIAN_FRONTEND", "HOME", "HOSTNAME", "OLDPWD", "PWD", "SHLVL", "TERM", "USER"};
  for (const std::string& entry : entries) {
    const std::string name = entry.substr(0, entry.find('='));
    if (name.empty() || name == entry || entry.contains('\0') || sandboxs_own.contains(name))
      continue;
    if (name.ends_with("_proxy") || name.ends_with("_PROXY")) continue;
    draft.environment[name] = entry.substr(name.size() + 1);
  }
}

void adapt_to_host(ImageDraft& draft) {
  complete_path(draft.environment["PATH"]);
  // A sandbox is its own environment, so pip may install into the system's.
  draft.environment.try_emplace("PIP_BREAK_SYSTEM_PACKAGES", "1");
  // What comes from pip, conda or npm would trust only a bundle of its own.
  for (const char* name : {"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE",
                           "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "MAMBA_SSL_VERIFY"}) {
    draft.environment.try_emplace(name, "/etc/ssl/certs/ca-certificates.crt");
  }
  draft.run_inside({ImageDraft::input("adapt")});
}

std::string lacking_in(ImageDraft& draft) {
  const std::string report = draft.run_inside({ImageDraft::input("lacking")});
  std::vector<std::string> items;
  for (const std::string_view line : split(utf8_prefix(report, 400), '\n'))
    items.emplace_back(line);
  std::string text = join(items, ", ");
  std::erase_if(text, [](unsigned char c) { return std::isprint(c) == 0; });
  return text;
}

ImageInfo complete(ImageDraft& draft) {
  if (const std::string lacking = lacking_in(draft); !lacking.empty()) {
    fail(ErrorCode::invalid, "a sandbox could not run on this image, which lacks {}", lacking);
  }
  announce("Preparing caches");
  draft.run_inside({ImageDraft::input("finish")});
  ImageInfo info{.package_hosts = ask_for_package_hosts(draft),
                 .size = disk_usage({draft.root()}),
                 .built_at = format_timestamp(timestamp_now())};
  for (const auto& [name, value] : draft.environment) {
    info.environment.push_back(fmt::format("{}={}", name, value));
  }
  return info;
}

}  // namespace sandkeep::container
