#include "sandkeep/container/runc.hpp"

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

fs::path runc_program() {
  const std::optional<fs::path> runc = find_program("runc");
  if (!runc) fail(ErrorCode::not_found, "runc is not installed: sudo apt-get install runc");
  return *runc;
}

/// The first error that CRIU logged, else the last that runc did.
std::string explain_failure() {
  for (const char* log : {"dump.log", "restore.log"}) {
    const std::string text = try_read_file(staged_bundle() / log).value_or("");
    for (const std::string_view line : split(text, '\n')) {
      // CRIU goes on after failing to raise its own descriptor limit.
      if (line.contains("Error (") && !line.contains("RLIMIT_NOFILE")) return abbreviate(line, 300);
    }
  }
  const std::string log = try_read_file(staged_bundle() / "runc.log").value_or("");
  // A runc that cannot even start its log says why on standard error, which it was not given.
  if (log.empty()) return run({{runc_program(), "--version"}}, std::chrono::minutes(1)).errors;
  return std::string(utf8_suffix(trim(log), 600));
}

void run_runc(std::vector<std::string> arguments) {
  const fs::path bundle = staged_bundle();
  for (const char* log : {"runc.log", "dump.log", "restore.log"}) fs::remove(bundle / log);
  const std::string action = arguments.front();
  arguments.insert(arguments.begin(),
                   {runc_program(), "--root", bundle / "runc", "--log", bundle / "runc.log"});
  if (!run_in_bundle(std::move(arguments))) {
    fail(ErrorCode::failed, "runc {} failed: {}", action, explain_failure());
  }
}

std::vector<std::string> criu_arguments(std::string action) {
  return {std::move(action), "--image-path", staged("checkpoint"), "--work-path", staged_bundle()};
}

class Runc final : public Driver {
 public:
  [[nodiscard]] std::optional<Obstacle> obstacle() const override {
    if (!find_program("runc")) return Obstacle{"runc is missing", "sudo apt-get install runc"};
    if (fs::exists(seccomp_profile_path)) return std::nullopt;
    return Obstacle{"the seccomp profile is missing",
                    "sudo apt-get install --no-install-recommends golang-github-containers-common"};
  }

  [[nodiscard]] Resources with_overhead(Resources resources) const override { return resources; }

  [[nodiscard]] pid_t start(const Launch& launch) const override {
    const fs::path bundle = staged_bundle();
    OciSettings settings = launch.settings;
    settings.criu_config = bundle / "criu.conf";
    write_file(bundle / "config.json", dump_json(oci_spec(settings)));
    write_file(settings.criu_config, criu_options);
    std::vector<std::string> arguments{"run"};
    if (launch.resumes) arguments = criu_arguments("restore");
    arguments.insert(arguments.end(), {"--detach", "--pid-file", bundle / "pid", launch.id});
    run_runc(std::move(arguments));
    return static_cast<pid_t>(leading_number(read_file(bundle / "pid")));
  }

  [[nodiscard]] std::optional<Instance> take_up(const fs::path& /*folder*/,
                                                Container process) const override {
    const auto shared = std::make_shared<const Container>(std::move(process));
    return Instance{.process = shared, .files = shared, .cgroup_sees_processes = true};
  }

  void clean_up(const fs::path& folder) const override {
    // It fails only where a power cut has damaged runc's notes, and then nothing runs.
    pass_capabilities_to_children();
    run({{runc_program(), "--root", folder / "runc", "delete", "--force", folder.filename()}},
        std::chrono::minutes(1));
  }

  [[nodiscard]] bool may_checkpoint() const override {
    return !is_rootless() && fs::exists(support_folder() / "criu/criu");
  }
};

}  // namespace

const Driver& runc_driver() {
  static const Runc driver;
  return driver;
}

std::vector<Exhibit> criu_exhibits(const fs::path& images) {
  return {{"criu", support_folder() / "criu"}, {"checkpoint", images, Access::writable}};
}

void write_checkpoint(const fs::path& folder, const std::vector<fs::path>& mounts,
                      const fs::path& images) {
  std::vector<Exhibit> exhibits = criu_exhibits(images);
  exhibits.push_back({"bundle", folder, Access::writable});
  enter_stage(exhibits);
  fs::create_directory(staged("root"));
  // runc tells CRIU only of the mounts that the container started with.
  const Json known = parse_json(read_file(staged_bundle() / "config.json")).at("mounts");
  std::string options = criu_options;
  for (const fs::path& point : mounts) {
    const std::string& target = point.native();
    if (std::ranges::any_of(known,
                            [&](const Json& mount) { return mount.at("destination") == target; }))
      continue;
    if (target.find_first_of(" \t\n#\"\\") != std::string::npos) {
      fail(ErrorCode::invalid, "CRIU's options cannot name the mount {}", target);
    }
    options += fmt::format("external mnt[{0}]:{0}\n", target);
  }
  write_file(staged_bundle() / "criu.conf", options);

  std::vector<std::string> arguments = criu_arguments("checkpoint");
  arguments.push_back(folder.filename());
  run_runc(std::move(arguments));
  // Restoring reads them from inside the sandbox's user namespace.
  for (const fs::path& image : fs::directory_iterator(staged("checkpoint"))) {
    give_to_sandbox(open_path(image, O_RDONLY));
  }
  give_to_sandbox(open_path(staged("checkpoint"), O_RDONLY));
}

void raise_loopback(const Container& container) {
  container.enter_network();
  const Fd socket(check(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "make a socket"));
  ifreq request{};
  std::string_view("lo").copy(request.ifr_name, IFNAMSIZ);
  request.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
  check(::ioctl(socket.get(), SIOCSIFFLAGS, &request), "bring up the sandbox's loopback");
}

}  // namespace sandkeep::container
