#include <fcntl.h>

#include <algorithm>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/container/image_host.hpp"
#include "sandkeep/container/image_making.hpp"
#include "sandkeep/egress/address_rule.hpp"
#include "sandkeep/egress/endpoint.hpp"

namespace sandkeep::container {
namespace {

std::string skopeo_reference(const std::string& source) {
  for (const char* transport : {"containers-storage:", "dir:", "docker://",
                                "docker-archive:", "docker-daemon:", "oci:", "oci-archive:"}) {
    if (source.starts_with(transport)) return source;
  }
  if (fs::is_directory(source)) return "oci:" + source;
  if (fs::exists(source)) {
    const Command list{{"tar", "--list", "--file", fs::absolute(source)}};
    const std::string names = run(list, std::chrono::hours(1)).output;
    return (names.contains("manifest.json\n") ? "docker-archive:" : "oci-archive:") + source;
  }
  if (source.starts_with('/') || source.starts_with('.') || source.ends_with(".tar")) {
    fail(ErrorCode::not_found, "there is no file or folder {}", source);
  }
  return "docker://" + source;
}

/// Gives the draft the image's files and variables.
void fetch_and_unpack(ImageDraft& draft, const std::string& reference) {
  const fs::path room = draft.scratch() / "unpacking";
  fs::create_directory(room);
  announce("Fetching " + reference);
  draft.run_on_host(
      {.arguments = {"skopeo", "--tmpdir", room, "copy", "--quiet", "--dest-compress-format=gzip",
                     "--dest-compress-level=1", "--remove-signatures", "--", reference,
                     fmt::format("oci:{}:image", (room / "layout").native())}});
  announce("Unpacking");
  draft.run_confined({"umoci", "raw", "unpack", "--image", "/layout:image", "/unpacked"}, room);
  const Fd unpacked = open_beneath(open_path(room, O_PATH), "unpacked", O_RDONLY | O_DIRECTORY);
  // An idmapped mount takes the owner of an image's top folder for root.
  check(::fchown(unpacked.get(), ::geteuid(), ::getegid()), "take over the image");
  check(::fchmod(unpacked.get(), 0755), "take over the image");
  fs::rename(room / "unpacked", draft.root());

  const Json description =
      parse_json(draft.run_on_host({{"skopeo", "inspect", "--config",
                                     fmt::format("oci:{}:image", (room / "layout").native())}}));
  adopt_variables(draft, description.value(Json::json_pointer("/config/Env"), ImageDraft::Words()));
}

void require_shell(ImageDraft& draft) {
  try {
    draft.run_inside({"/bin/sh", "-c", ":"});
  } catch (const Error& error) {
    if (error.code() != ErrorCode::failed) throw;
    fail(ErrorCode::invalid,
         "this image lacks a /bin/sh that runs on this host. A sandbox also needs bash, env, git, "
         "and Python 3.11 or later with ipython and cloudpickle.\n{}",
         error.what());
  }
}

bool is_private_host(const std::string& pattern) {
  const std::string host = egress::parse_authority(pattern).value_or(egress::Authority()).host;
  const std::optional<egress::Address> address = egress::literal_address(host);
  if (address) return egress::classify(*address) != egress::AddressKind::global;
  return egress::is_loopback_host(host) || egress::is_internal_name(host);
}

/// A stranger's image must not open the host's own network to sandboxes by naming it as a mirror.
void drop_private_hosts(std::vector<std::string>& hosts, std::string_view host_settings) {
  std::erase_if(hosts, [&](const std::string& host) {
    if (!is_private_host(host) || host_settings.contains(fmt::format("://{}/", host))) return false;
    announce(
        fmt::format("The image fetches packages from {}, which is private. To allow that, add it "
                    "to allowed_hosts.",
                    host));
    return true;
  });
}

}  // namespace

std::string import_image(const Images& images, const std::string& name, const std::string& source) {
  for (const char* tool : {"skopeo", "umoci"}) require_tool(tool, "apt-get install skopeo umoci");
  const std::string reference = skopeo_reference(source);
  ImageDraft draft(images);
  gather_host_settings(draft.inputs());
  fetch_and_unpack(draft, reference);
  require_shell(draft);
  adapt_to_host(draft);
  if (const std::string lacking = lacking_in(draft); !lacking.empty()) {
    announce("Adding what it lacks: " + lacking);
    draft.run_inside({ImageDraft::input("add-lacking")}, Reach::host_network);
  }
  ImageInfo info = complete(draft);
  drop_private_hosts(info.package_hosts, read_file(draft.inputs() / "pip.conf"));
  return draft.publish(name, info);
}

}  // namespace sandkeep::container
