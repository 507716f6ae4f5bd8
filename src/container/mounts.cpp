#include "sandkeep/container/mounts.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/container/identity.hpp"

namespace sandkeep::container {
namespace {

void enter_private_mounts() {
  check(::unshare(CLONE_FS | CLONE_NEWNS), "make a mount namespace");
  check(::mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr), "make mounts private");
  ::umask(022);
}

/// Opens a path that was resolved earlier, refusing a link that has been put in its way since.
Fd open_resolved(const fs::path& path) {
  return open_beneath(open_path("/", O_PATH), path.relative_path(), O_PATH | O_DIRECTORY);
}

int set_attributes(const Fd& tree, mount_attr attributes) {
  return ::mount_setattr(tree.get(), "", AT_EMPTY_PATH | AT_RECURSIVE, &attributes,
                         sizeof attributes);
}

/// A detached copy of the mount at `source`. It is made read-only before anything can see it:
/// a later remount would not reach a container's copy.
Fd clone_tree(const fs::path& source, Access access) {
  const Fd folder = access == Access::dataset ? open_resolved(source) : open_path(source, O_PATH);
  const unsigned depth = access == Access::dataset ? AT_RECURSIVE : 0;
  Fd tree(check(::open_tree(folder.get(), "", OPEN_TREE_CLONE | O_CLOEXEC | AT_EMPTY_PATH | depth),
                "mount", source.native()));
  const std::uint64_t writing = access == Access::writable ? 0 : MOUNT_ATTR_RDONLY;
  check(set_attributes(tree, {.attr_set = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV | writing,
                              .propagation = MS_PRIVATE}),
        "restrict the mount of", source.native());

  if (!is_rootless() && access != Access::writable && access != Access::read_only) {
    const struct stat status = stat_of(folder);
    const Fd owners = access == Access::foreign ? groupless_namespace()
                                                : idmap_namespace(status.st_uid, status.st_gid);
    const int mapped = set_attributes(
        tree,
        {.attr_set = MOUNT_ATTR_IDMAP, .userns_fd = static_cast<std::uint64_t>(owners.get())});
    // NFS has no idmapped mounts. There a sandbox reads what any user may.
    if (access != Access::dataset) check(mapped, "make an idmapped mount of", source.native());
  }
  return tree;
}

Fd tree_of(const Exhibit& exhibit) {
  if (exhibit.tree < 0) return clone_tree(exhibit.source, exhibit.access);
  return Fd(check(::fcntl(exhibit.tree, F_DUPFD_CLOEXEC, 0), "mount", exhibit.name));
}

void attach_tree(const Fd& tree, const fs::path& target) {
  check(::move_mount(tree.get(), "", AT_FDCWD, target.c_str(), MOVE_MOUNT_F_EMPTY_PATH), "mount",
        target.native());
}

}  // namespace

fs::path staged(const std::string& name) {
  return fs::path(stage_root) / name;
}

void enter_stage(const std::vector<Exhibit>& exhibits) {
  enter_private_mounts();
  // First, since the stage may hide them.
  std::vector<Fd> trees;
  trees.reserve(exhibits.size());
  for (const Exhibit& exhibit : exhibits) trees.push_back(tree_of(exhibit));

  check(::mount("stage", stage_root, "tmpfs", MS_NOSUID | MS_NODEV, "mode=755"), "mount",
        stage_root);
  for (std::size_t i = 0; i < trees.size(); ++i) {
    fs::create_directory(staged(exhibits[i].name));
    attach_tree(trees[i], staged(exhibits[i].name));
  }
}

void mount_overlay(const std::vector<std::string>& lower, const fs::path& layer,
                   const fs::path& target) {
  // With these features off, the upper folder means the same after a plain copy.
  const std::string options = fmt::format(
      "lowerdir={0},upperdir={1}/upper,workdir={1}/work,index=off,metacopy=off,{2}",
      join(lower, ":"), layer.native(), is_rootless() ? "userxattr" : "redirect_dir=on");
  fs::create_directory(target);
  check(::mount("overlay", target.c_str(), "overlay", MS_NODEV, options.c_str()),
        "mount the sandbox's overlay", "(`sandkeep doctor` says why)");
}

void mount_into(const Container& container, const Exhibit& exhibit, const fs::path& target) {
  enter_private_mounts();
  const Fd tree = tree_of(exhibit);
  container.enter_mounts();
  attach_tree(tree, target);
}

Fd open_within(const Container& container, const fs::path& target) {
  container.enter_mounts();
  return open_resolved(target);
}

}  // namespace sandkeep::container
