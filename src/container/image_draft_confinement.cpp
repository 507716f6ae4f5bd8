// The containers in which a draft is worked on. They have a sandbox's IDs, capabilities and system
// call filter, so whatever an image or a package runs can change only the draft.

#include <fcntl.h>
#include <sys/mount.h>

#include <future>

#include "sandkeep/base/error.hpp"
#include "sandkeep/container/identity.hpp"
#include "sandkeep/container/image_draft.hpp"
#include "sandkeep/container/image_host.hpp"
#include "sandkeep/container/oci_spec.hpp"
#include "sandkeep/guest/layout.hpp"

namespace sandkeep::container {
namespace {

/// Has what the container's root writes stored as the host root's, as images are.
void show_owners_as_the_sandboxs(const fs::path& mount) {
  if (is_rootless()) return;
  const Fd tree(
      check(::open_tree(AT_FDCWD, mount.c_str(), OPEN_TREE_CLONE | O_CLOEXEC), "mount the draft"));
  const Fd owners = idmap_namespace();
  mount_attr attributes{.attr_set = MOUNT_ATTR_IDMAP,
                        .userns_fd = static_cast<std::uint64_t>(owners.get())};
  check(::mount_setattr(tree.get(), "", AT_EMPTY_PATH, &attributes, sizeof attributes),
        "make an idmapped mount in images_dir");
  check(::move_mount(tree.get(), "", AT_FDCWD, mount.c_str(), MOVE_MOUNT_F_EMPTY_PATH),
        "mount the draft");
}

void add_host_network(OciSettings& settings) {
  for (const char* file : {"hosts", "resolv.conf"}) {
    settings.binds.push_back({staged("inputs") / file, fs::path("/etc") / file});
  }
  for (const char* name :
       {"http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"}) {
    const std::string value = environment_variable(name);
    if (!value.empty()) settings.environment.push_back(fmt::format("{}={}", name, value));
  }
  settings.environment.push_back("APT_CONFIG=" + ImageDraft::input("apt.conf"));
}

Json draft_spec(OciSettings settings, const ImageDraft::Words& arguments, Reach reach) {
  settings.root = staged("root");
  settings.scratch = guest::layout::scratch;
  if (reach == Reach::host_network) add_host_network(settings);
  Json spec = oci_spec(settings);
  spec["process"]["args"] = arguments;
  spec.erase("annotations");
  if (reach == Reach::host_network) {
    std::erase_if(spec["linux"]["namespaces"].get_ref<Json::array_t&>(),
                  [](const Json& entry) { return entry["type"] == "network"; });
    // Only the owner of a network namespace may mount its sysfs.
    std::erase_if(spec["mounts"].get_ref<Json::array_t&>(),
                  [](const Json& entry) { return entry["type"] == "sysfs"; });
  }
  return spec;
}

}  // namespace

std::string ImageDraft::input(const std::string& name) {
  return fs::path(guest::layout::inbox) / name;
}

std::string ImageDraft::run_inside(const Words& arguments, Reach reach) {
  OciSettings settings{.environment = {"HOME=/root", "DEBIAN_FRONTEND=noninteractive"},
                       .binds = {{staged("inputs"), guest::layout::inbox}}};
  for (const auto& [name, value] : environment) {
    settings.environment.push_back(fmt::format("{}={}", name, value));
  }
  return run_container(root(), {{"inputs", inputs(), Access::image}},
                       draft_spec(std::move(settings), arguments, reach));
}

std::string ImageDraft::run_confined(const Words& arguments, const fs::path& folder) {
  for (const char* link : {"bin", "lib", "lib64"}) {
    fs::create_directory_symlink(fs::path("usr") / link, folder / link);
  }
  const OciSettings settings{.environment = {"PATH=/usr/local/bin:/usr/bin"},
                             .binds = {{staged("usr"), "/usr"}}};
  return run_container(folder, {{"usr", "/usr"}}, draft_spec(settings, arguments, Reach::nothing));
}

std::string ImageDraft::run_container(const fs::path& root, std::vector<Exhibit> exhibits,
                                      const Json& spec) {
  const fs::path runc = require_tool("runc", "apt-get install runc");
  write_file(folder_ / "config.json", dump_json(spec));
  exhibits.insert(exhibits.end(),
                  {{"root", root, Access::writable}, {"bundle", folder_, Access::writable}});
  const auto on_stage = [&] {
    enter_stage(exhibits);
    show_owners_as_the_sandboxs(staged("root"));
    return supervise(
        {.arguments = {runc, "--root", staged("bundle") / "runc", "run", folder_.filename()},
         .environment = {{"PATH=/usr/sbin:/usr/bin"}},
         .directory = staged("bundle")},
        fs::path(spec["process"]["args"][0].get<std::string>()).filename());
  };
  return std::async(std::launch::async, on_stage).get();
}

}  // namespace sandkeep::container
