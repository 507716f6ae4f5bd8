#include "sandkeep/sandbox/folders.hpp"

#include <fcntl.h>

#include <algorithm>

#include "sandkeep/container/identity.hpp"
#include "sandkeep/container/images.hpp"
#include "sandkeep/container/trees.hpp"
#include "sandkeep/egress/proxy.hpp"
#include "sandkeep/guest/layout.hpp"
#include "sandkeep/sandbox/programs.hpp"

namespace sandkeep::sandbox {
namespace {

std::vector<std::string> environment_for(const container::ImageInfo& image) {
  const std::string proxy = fmt::format("http://127.0.0.1:{}", egress::proxy_port);
  std::vector<std::string> entries{
      "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
      "HOME=/root",
      "USER=root",
      "LANG=C.UTF-8",
      "TERM=dumb",
      "PAGER=cat",
      "PYTHONUNBUFFERED=1",
      "DEBIAN_FRONTEND=noninteractive",
      "GIT_TERMINAL_PROMPT=0",
      "PIP_ROOT_USER_ACTION=ignore",
      "PIP_DISABLE_PIP_VERSION_CHECK=1"};
  const auto set = [&](const std::string& entry) {
    const std::string name = entry.substr(0, entry.find('=') + 1);
    std::erase_if(entries, [&](const std::string& old) { return old.starts_with(name); });
    entries.push_back(entry);
  };
  std::ranges::for_each(image.environment, set);
  for (const char* name : {"http_proxy=", "https_proxy=", "HTTP_PROXY=", "HTTPS_PROXY="}) {
    set(name + proxy);
  }
  // The `sandkeep` command and module, which call connectors.
  const auto extend = [&](const std::string& name, const char* folder) {
    const auto old = std::ranges::find_if(
        entries, [&](const std::string& entry) { return entry.starts_with(name); });
    set(fmt::format("{}{}/{}", old == entries.end() ? name : *old + ":", guest::layout::programs,
                    folder));
  };
  extend("PATH=", "bin");
  extend("PYTHONPATH=", "site");
  return entries;
}

}  // namespace

Folders::Folders(const fs::path& state_dir, const std::string& id)
    : home(state_dir / "sandboxes" / id),
      outputs(state_dir / "outputs" / id),
      trash(state_dir / "trash" / id),
      runtime_notes(state_dir / "containers" / id) {}

void Folders::create() const {
  for (const fs::path& folder : {layer / "work", snapshots, inbox, mount_points}) {
    fs::create_directories(folder);
  }
  for (const fs::path& folder : {upper, outputs, drafts}) {
    fs::create_directories(folder);
    container::give_to_sandbox(open_path(folder, O_RDONLY));
  }
}

void Folders::refresh() const {
  for (const fs::path& folder : {drafts, checkpoint, inbox}) container::remove_tree(folder);
  fs::remove_all(mount_points);
  create();
}

fs::path setup_layers(const fs::path& state_dir) {
  return state_dir / "layers";
}

container::Plan plan_for(const SandboxRecord& record, const Folders& folders,
                         const config::Config& config) {
  namespace layout = guest::layout;
  using container::Access;
  const container::Images images(config.images_dir);
  const fs::path programs = programs_folder(config.state_dir, record.details.programs);
  const std::string& base = record.details.setup.layer;
  return {.id = record.id,
          .runtime = config.runtime,
          .image = images.root_of(record.details.image),
          .base_layer = base.empty() ? "" : setup_layers(config.state_dir) / base,
          .layer = folders.layer,
          .program = layout::agent,
          .environment = environment_for(images.describe(record.details.image)),
          .scratch = layout::scratch,
          .shares = {{folders.outputs, layout::outputs, Access::writable},
                     {folders.drafts, layout::drafts, Access::writable},
                     {folders.snapshots, layout::snapshots},
                     {folders.inbox, layout::inbox},
                     {folders.mount_points, layout::runs},
                     {programs / "guest", layout::programs},
                     {programs / "skills", layout::skills}},
          .resources = record.details.resources,
          // Hibernation keeps sandboxes within total_memory. This is for when it is too slow.
          .total_memory = std::max(config.total_memory, container::host_memory() / 20 * 19)};
}

}  // namespace sandkeep::sandbox
