#include "sandkeep/container/gvisor.hpp"

#include <fcntl.h>

#include <algorithm>
#include <thread>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/process.hpp"
#include "sandkeep/base/sockets.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/container/cgroups.hpp"
#include "sandkeep/container/identity.hpp"

namespace sandkeep::container {
namespace {

/// Writes its own ID to each file before "--", and then becomes the command after it.
constexpr const char* join_cgroups =
    R"(until [ "$1" = -- ]; do echo $$ >"$1" || exit; shift; done; shift; exec "$@")";

/// gVisor, unlike Linux, lets a step signal the first process, and `pkill` would end the sandbox.
Json spare_the_agent() {
  const Json to_the_agent = {{"index", 0}, {"op", "SCMP_CMP_EQ"}, {"value", 1}};
  const Json sends_one = {{"index", 1}, {"op", "SCMP_CMP_NE"}, {"value", 0}};
  const Json rule = {
      {"names", {"kill"}}, {"action", "SCMP_ACT_ERRNO"}, {"args", {to_the_agent, sends_one}}};
  return {{"defaultAction", "SCMP_ACT_ALLOW"}, {"syscalls", Json::array({rule})}};
}

Json gvisor_spec(OciSettings settings) {
  settings.cgroup.clear();
  Json spec = oci_spec(settings);
  spec.erase("annotations");
  // No call of a step's reaches the host's kernel, and runsc filters its own.
  spec["linux"]["seccomp"] = spare_the_agent();
  for (Json& mount : spec["mounts"]) {
    // The host refuses the writes either way. This lets programs know beforehand.
    if (std::ranges::any_of(settings.binds, [&](const Bind& bind) {
          return bind.read_only && mount["destination"] == bind.target.native();
        })) {
      mount["options"].push_back("ro");
    }
  }
  // runsc puts an empty /tmp in memory unless a mount is named there, and skips an unknown type.
  spec["mounts"].push_back({{"destination", "/tmp"}, {"type", "as-it-is"}, {"source", "tmp"}});
  return spec;
}

std::vector<std::string> runsc_command(const Launch& launch) {
  const fs::path bundle = staged_bundle();
  // runsc would make cgroups of its own beside ours, which only `runsc delete` knows of.
  std::vector<std::string> words{"/bin/sh", "-c", join_cgroups, "sh"};
  for (const fs::path& cgroup : launch.cgroups) words.push_back(cgroup / "cgroup.procs");
  words.insert(words.end(),
               {"--", find_program("runsc").value_or("runsc"), "--root", bundle / "runsc", "--log",
                bundle / "runsc.log", "--ignore-cgroups", "--oci-seccomp", "--network=none",
                "--host-uds=none", "--host-fifo=none",
                // Its own overlay would keep what is written from ours, and lose it at the end.
                "--overlay2=none", "run", "--detach", launch.id});
  return words;
}

[[noreturn]] void fail_as_runsc_did() {
  const std::string log = try_read_file(staged_bundle() / "runsc.log").value_or("");
  const std::vector<std::string_view> lines = split(log, '\n');
  const Json last = lines.empty() ? Json() : Json::parse(lines.back(), nullptr, false);
  fail(ErrorCode::failed, "runsc run failed: {}",
       last.contains("msg") ? abbreviate(last["msg"].get<std::string>(), 600)
                            : "it gave no reason; see whether `runsc do true` works");
}

class Gvisor final : public Driver {
 public:
  [[nodiscard]] std::optional<Obstacle> obstacle() const override {
    if (is_rootless()) {
      return Obstacle{"runsc needs a root daemon",
                      R"(run sandkeep as root, or set runtime = "runc")"};
    }
    if (!find_program("runsc")) {
      return Obstacle{"runsc is missing",
                      "sudo apt-get install runsc (on Debian 12, runsc/bookworm-backports)"};
    }
    if (!Cgroups::find("any")) {
      return Obstacle{"runsc needs a cgroup to hold its limits, and the daemon can make none",
                      "make /sys/fs/cgroup writable, with the memory and pids controllers"};
    }
    return std::nullopt;
  }

  /// The agent holds the sandbox's own limits. The cgroup's are a backstop that ends all of it.
  [[nodiscard]] Resources with_overhead(Resources resources) const override {
    resources.memory_limit += 256 * mib + resources.memory_limit / 8;
    // A process inside is a process, a thread in that and at times one of the kernel's, outside.
    resources.pids_limit =
        3 * resources.pids_limit + 128 + 4UL * std::thread::hardware_concurrency();
    return resources;
  }

  [[nodiscard]] pid_t start(const Launch& launch) const override {
    const fs::path bundle = staged_bundle();
    fs::create_directory(bundle / "runsc");
    const std::vector<std::string> cgroups(launch.cgroups.begin(), launch.cgroups.end());
    write_file(bundle / "cgroups", join(cgroups, "\n"));
    write_file(bundle / "config.json", dump_json(gvisor_spec(launch.settings)));
    if (!run_in_bundle(runsc_command(launch), open_letterbox((bundle / door_name).native()))) {
      fail_as_runsc_did();
    }
    const Json state =
        parse_json(read_file(bundle / "runsc" / fmt::format("{0}_sandbox:{0}.state", launch.id)));
    fs::create_directory(bundle / "gofer");
    Container::record(bundle / "gofer", state.at("goferPid"));
    return state.at("sandbox").at("pid");
  }

  [[nodiscard]] std::optional<Instance> take_up(const fs::path& folder,
                                                Container process) const override {
    std::optional<Container> gofer = Container::find(folder / "gofer");
    if (!gofer) return std::nullopt;
    return Instance{.runtime = RuntimeKind::runsc,
                    .process = std::make_shared<const Container>(std::move(process)),
                    .files = std::make_shared<const Container>(std::move(*gofer)),
                    .porch = std::make_shared<const Fd>(open_path(folder, O_PATH))};
  }

  /// `runsc delete` kills by the process IDs in its notes, which after a reboot are others'.
  void clean_up(const fs::path& folder) const override {
    const std::string cgroups = try_read_file(folder / "cgroups").value_or("");
    for (const std::string_view cgroup : split(cgroups, '\n')) empty_and_remove_cgroup(cgroup);
  }

  /// runsc's own checkpoint ends the sandbox when it fails, as it does for a deleted open file.
  [[nodiscard]] bool may_checkpoint() const override { return false; }
};

}  // namespace

const Driver& gvisor_driver() {
  static const Gvisor driver;
  return driver;
}

}  // namespace sandkeep::container
