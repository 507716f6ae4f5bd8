#include "sandkeep/container/fuse.hpp"

#include <fcntl.h>
#include <sys/mount.h>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/installation.hpp"

namespace sandkeep::container {
namespace {

constexpr const char* fuse_device = "/dev/fuse";

Fd make_fuse_tree(const Fd& device) {
  const Fd context(check(::fsopen("fuse", FSOPEN_CLOEXEC), "make a FUSE mount"));
  const auto configure = [&](unsigned action, const char* key, const char* value) {
    check(::fsconfig(context.get(), action, key, value, 0), "make a FUSE mount");
  };
  configure(FSCONFIG_SET_STRING, "source", "bucket");
  configure(FSCONFIG_SET_STRING, "fd", std::to_string(device.get()).c_str());
  configure(FSCONFIG_SET_STRING, "rootmode", "40000");
  configure(FSCONFIG_SET_STRING, "user_id", std::to_string(::geteuid()).c_str());
  configure(FSCONFIG_SET_STRING, "group_id", std::to_string(::getegid()).c_str());
  configure(FSCONFIG_SET_FLAG, "allow_other", nullptr);
  configure(FSCONFIG_SET_FLAG, "ro", nullptr);
  configure(FSCONFIG_CMD_CREATE, nullptr, nullptr);
  return Fd(check(::fsmount(context.get(), FSMOUNT_CLOEXEC,
                            MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV),
                  "make a FUSE mount"));
}

}  // namespace

std::string fuse_problem() {
  if (const Fd device(::open(fuse_device, O_RDWR | O_CLOEXEC)); device) return {};
  const std::string reason = std::generic_category().message(errno);
  return fmt::format("{} cannot open {} ({})", local_account(), fuse_device, reason);
}

FuseMount start_fuse_server(Command command, std::string_view input) {
  // The server may run as a user who cannot reach the installation.
  enter_stage({{"programs", support_folder() / "fuse"}});
  // Only now: an ordinary user may make mounts in a namespace of their own alone.
  const Fd device = open_path(fuse_device, O_RDWR);
  Fd tree = make_fuse_tree(device);
  for (const char* name : {"fusermount", "fusermount3"}) {
    fs::create_symlink(staged("programs") / "fusermount", staged(name));
  }
  command.environment.value().push_back(fmt::format("PATH={}", stage_root));
  fs::create_directory(staged("point"));
  command.arguments.push_back(staged("point"));

  write_file(staged("input"), input);
  const Fd source = open_path(staged("input"), O_RDONLY);
  // Number 3 is taken for the channel to fusermount.
  command.descriptors = {{0, source.get()}, {3, source.get()}, {4, device.get()}};
  return {std::move(tree), spawn(command)};
}

}  // namespace sandkeep::container
