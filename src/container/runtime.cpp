#include "sandkeep/container/runtime.hpp"

#include <fcntl.h>
#include <net/if.h>
#include <sys/ioctl.h>

#include <algorithm>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/installation.hpp"
#include "sandkeep/base/process.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/container/identity.hpp"

namespace sandkeep::container {
namespace {

constexpr const char* criu_options =
    "tcp-close\nfile-locks\nlink-remap\nghost-limit 1G\nnetwork-lock skip\n";

fs::path bundle() {
  return staged("bundle");
}

fs::path runc_program() {
  const std::optional<fs::path> runc = find_program("runc");
  if (!runc) fail(ErrorCode::not_found, "runc is not installed: sudo apt-get install runc");
  return *runc;
}

/// The first error that CRIU logged, else the last that runc did.
std::string explain_failure() {
  for (const char* log : {"dump.log", "restore.log"}) {
    const std::string text = try_read_file(bundle() / log).value_or("");
    for (const std::string_view line : split(text, '\n')) {
      // CRIU goes on after failing to raise its own descriptor limit.
      if (line.contains("Error (") && !line.contains("RLIMIT_NOFILE")) return abbreviate(line, 300);
    }
  }
  const std::string log = try_read_file(bundle() / "runc.log").value_or("");
  // A runc that cannot even start its log says why on standard error, which it was not given.
  if (log.empty()) return run({{runc_program(), "--version"}}, std::chrono::minutes(1)).errors;
  return std::string(utf8_suffix(trim(log), 600));
}

/// Runs runc on the stage. A container inherits runc's standard streams, so they are /dev/null.
void run_runc(std::vector<std::string> arguments) {
  for (const char* log : {"runc.log", "dump.log", "restore.log"}) fs::remove(bundle() / log);
  const std::string action = arguments.front();
  arguments.insert(arguments.begin(),
                   {runc_program(), "--root", bundle() / "runc", "--log", bundle() / "runc.log"});
  const Fd null = open_path("/dev/null", O_RDWR);
  pass_capabilities_to_children();
  const Finished finished =
      run({.arguments = std::move(arguments),
           .environment = {{fmt::format("PATH={}:/usr/sbin:/usr/bin", staged("criu").native())}},
           .directory = bundle(),
           .descriptors = {{0, null.get()}, {1, null.get()}, {2, null.get()}}},
          std::chrono::hours(1));
  if (finished.exit_code != 0) {
    fail(ErrorCode::failed, "runc {} failed: {}", action, explain_failure());
  }
}

std::vector<Exhibit> criu_exhibits(const fs::path& images) {
  return {{"criu", support_folder() / "criu"}, {"checkpoint", images, Access::writable}};
}

std::vector<std::string> criu_arguments(std::string action) {
  return {std::move(action), "--image-path", staged("checkpoint"), "--work-path", bundle()};
}

void raise_loopback() {
  const Fd socket(check(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "make a socket"));
  ifreq request{};
  std::string_view("lo").copy(request.ifr_name, IFNAMSIZ);
  request.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
  check(::ioctl(socket.get(), SIOCSIFFLAGS, &request), "bring up the sandbox's loopback");
}

}  // namespace

Runtime::Runtime(fs::path folder)
    : folder_(std::move(folder)),
      cgroups_(Cgroups::find(fmt::format("sandkeep-{:x}", std::hash<std::string>{}(folder_)))) {}

void Runtime::acquire_privileges() const {
  if (!is_rootless()) return;
  Fd user_namespace;
  for (const std::string& id : list()) {
    if (const auto container = find(id)) user_namespace = container->user_namespace();
  }
  enter_own_user_namespace(user_namespace);
}

Container Runtime::start(const Plan& plan) const {
  return launch(plan, {}, {"run"});
}

Container Runtime::launch(const Plan& plan, std::vector<Exhibit> exhibits,
                          std::vector<std::string> arguments) const {
  const fs::path folder = folder_ / plan.id;
  fs::create_directory(folder);
  OciSettings settings{.root = staged("root"),
                       .program = plan.program,
                       .environment = plan.environment,
                       .scratch = plan.scratch,
                       .criu_config = bundle() / "criu.conf"};
  if (cgroups_) settings.cgroup = cgroups_->prepare(plan.id, plan.resources, plan.total_memory);
  for (const Share& share : plan.shares) {
    exhibits.push_back(
        {fmt::format("share-{}", settings.binds.size()), share.source, share.access, share.tree});
    settings.binds.push_back({staged(exhibits.back().name), share.target});
  }
  exhibits.insert(exhibits.end(), {{"bundle", folder, Access::writable},
                                   {"image", plan.image, Access::image},
                                   {"layer", plan.layer, Access::writable}});
  std::vector<std::string> lower{staged("image")};
  if (!plan.base_layer.empty()) {
    exhibits.push_back({"base", plan.base_layer});
    lower.insert(lower.begin(), staged("base"));
  }
  enter_stage(exhibits);
  mount_overlay(lower, staged("layer"), settings.root);
  write_file(bundle() / "config.json", dump_json(oci_spec(settings)));
  write_file(settings.criu_config, criu_options);

  arguments.insert(arguments.end(), {"--detach", "--pid-file", bundle() / "pid", plan.id});
  run_runc(std::move(arguments));
  return Container::record(bundle(),
                           static_cast<pid_t>(leading_number(read_file(bundle() / "pid"))));
}

std::optional<Container> Runtime::find(const std::string& id) const {
  return Container::find(folder_ / id);
}

std::vector<std::string> Runtime::list() const {
  return list_folder(open_path(folder_, O_RDONLY));
}

void Runtime::destroy(const std::string& id) const {
  if (!fs::exists(folder_ / id)) return;
  if (const std::optional<Container> container = find(id)) container->kill();
  // This finds what `find` cannot: a container whose daemon died while starting it, and cgroups.
  // It fails only where a power cut has damaged runc's notes, and then nothing runs.
  pass_capabilities_to_children();
  run({{runc_program(), "--root", folder_ / id / "runc", "delete", "--force", id}},
      std::chrono::minutes(1));
  if (cgroups_) cgroups_->remove(id);
  fs::remove_all(folder_ / id);
}

std::string Runtime::limits_held_by() const {
  return cgroups_ ? fmt::format("cgroup v{}", cgroups_->version()) : "a watchdog";
}

bool Runtime::may_checkpoint() {
  return !is_rootless() && fs::exists(support_folder() / "criu/criu");
}

void Runtime::checkpoint(const Plan& plan, const fs::path& images) const {
  std::vector<Exhibit> exhibits = criu_exhibits(images);
  exhibits.push_back({"bundle", folder_ / plan.id, Access::writable});
  enter_stage(exhibits);
  fs::create_directory(staged("root"));
  // runc tells CRIU only of the mounts that the container started with.
  const Json known = parse_json(read_file(bundle() / "config.json")).at("mounts");
  std::string options = criu_options;
  for (const Share& share : plan.shares) {
    const std::string& target = share.target.native();
    if (std::ranges::any_of(known,
                            [&](const Json& mount) { return mount.at("destination") == target; }))
      continue;
    if (target.find_first_of(" \t\n#\"\\") != std::string::npos) {
      fail(ErrorCode::invalid, "CRIU's options cannot name the mount {}", target);
    }
    options += fmt::format("external mnt[{0}]:{0}\n", target);
  }
  write_file(bundle() / "criu.conf", options);

  std::vector<std::string> arguments = criu_arguments("checkpoint");
  arguments.push_back(plan.id);
  run_runc(std::move(arguments));
  // Restoring reads them from inside the sandbox's user namespace.
  for (const fs::path& image : fs::directory_iterator(staged("checkpoint"))) {
    give_to_sandbox(open_path(image, O_RDONLY));
  }
  give_to_sandbox(open_path(staged("checkpoint"), O_RDONLY));
}

Container Runtime::restore(const Plan& plan, const fs::path& images) const {
  Container container = launch(plan, criu_exhibits(images), criu_arguments("restore"));
  container.enter_network();
  raise_loopback();
  return container;
}

}  // namespace sandkeep::container
