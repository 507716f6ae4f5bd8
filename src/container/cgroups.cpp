#include "sandkeep/container/cgroups.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>
#include <map>
#include <thread>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/container/identity.hpp"

namespace sandkeep::container {
namespace {

constexpr const char* cgroup_root = "/sys/fs/cgroup";
constexpr std::array limiting_controllers{"memory", "cpu", "pids"};
constexpr double cpu_period_us = 100'000;
/// Room for the agent's threads and helpers, above the limit that it puts on the user's processes.
constexpr std::uint64_t agent_pids = 64;

bool is_unified() {
  return fs::exists(fs::path(cgroup_root) / "cgroup.controllers");
}

/// This process's cgroup folder for each controller; for "" on cgroup v2.
std::map<std::string, fs::path> own_cgroups() {
  std::map<std::string, fs::path> folders;
  const std::string table = try_read_file("/proc/self/cgroup").value_or("");
  for (std::string_view line : split(table, '\n')) {
    line.remove_prefix(line.find(':') + 1);
    std::string_view controllers = line.substr(0, line.find(':'));
    const fs::path path = fs::path(line.substr(controllers.size() + 1)).relative_path();
    if (controllers.starts_with("name=")) controllers.remove_prefix(5);
    const fs::path mount = fs::path(cgroup_root) / controllers;
    if (controllers.empty()) folders[""] = (is_unified() ? mount : mount / "unified") / path;
    for (const auto controller : split(controllers, ','))
      folders[std::string(controller)] = mount / path;
  }
  return folders;
}

bool offers_limits(const fs::path& group) {
  const std::string offered = try_read_file(group / "cgroup.controllers").value_or("");
  return offered.contains("memory") && offered.contains("pids") &&
         ::access((group / "cgroup.procs").c_str(), W_OK) == 0;
}

/// Only a cgroup with no processes, or the true root, may pass controllers on. So the sandboxes go
/// beside the daemon: under the topmost cgroup that is its user's to manage.
std::optional<fs::path> find_unified_parent() {
  std::optional<fs::path> found;
  for (fs::path group = own_cgroups()[""]; group.native().starts_with(cgroup_root);
       group = group.parent_path()) {
    if (!group.has_filename() || !offers_limits(group)) continue;
    const bool is_true_root = !fs::exists(group / "cgroup.type");
    if (is_true_root || try_read_file(group / "cgroup.procs") == "") found = group;
  }
  return found;
}

template <typename Number>
void set_limit(const fs::path& file, Number value) {
  write_file(file, std::to_string(static_cast<std::uint64_t>(value)));
}

/// A reservation is a share of contended CPU time; without one a sandbox counts as a tenth of one.
double cpu_share(const Resources& resources) {
  return std::clamp(resources.cpu_reservation, 0.1, 100.0);
}

}  // namespace

std::uint64_t host_memory() {
  std::uint64_t memory = ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE);
  const bool unified = is_unified();
  for (fs::path group = own_cgroups()[unified ? "" : "memory"];
       group.native().starts_with(cgroup_root); group = group.parent_path()) {
    const auto limit = try_read_file(group / (unified ? "memory.max" : "memory.limit_in_bytes"));
    if (const std::uint64_t bytes = leading_number(limit.value_or("")))
      memory = std::min(memory, bytes);
  }
  return memory;
}

std::optional<Cgroups> Cgroups::find(const std::string& name) {
  Cgroups cgroups;
  cgroups.name_ = name;
  if (is_unified()) {
    cgroups.unified_parent_ = find_unified_parent();
    if (!cgroups.unified_parent_) return std::nullopt;
    return cgroups;
  }
  std::map<std::string, fs::path> own = own_cgroups();
  for (const char* controller : limiting_controllers) {
    if (is_rootless() || ::access(own[controller].c_str(), W_OK) != 0) return std::nullopt;
  }
  return cgroups;
}

std::string Cgroups::prepare(const std::string& child, const Resources& resources,
                             std::uint64_t total_memory) const {
  if (!unified_parent_) {
    prepare_v1(child, resources, total_memory);
    return fs::path(name_) / child;  // Relative, so under the daemon's own cgroups.
  }
  const fs::path group = *unified_parent_ / name_ / child;
  prepare_v2(group, resources, total_memory);
  return "/" / group.lexically_relative(cgroup_root);
}

void Cgroups::prepare_v1(const std::string& child, const Resources& resources,
                         std::uint64_t total) const {
  std::map<std::string, fs::path> own = own_cgroups();
  const auto make = [&](const char* controller) {
    fs::path group = own[controller] / name_ / child;
    fs::create_directories(group);
    return group;
  };
  const fs::path memory = make("memory");
  // This fails while more than a lowered total is in use; hibernation then makes the room.
  try_write_file(memory.parent_path() / "memory.limit_in_bytes", std::to_string(total));
  set_limit(memory / "memory.limit_in_bytes", resources.memory_limit);
  set_limit(memory / "memory.soft_limit_in_bytes", resources.memory_reservation);
  try_write_file(memory / "memory.memsw.limit_in_bytes", std::to_string(resources.memory_limit));
  set_limit(make("pids") / "pids.max", resources.pids_limit + agent_pids);
  const fs::path cpu = make("cpu");
  weigh(child, resources, 1);
  if (resources.cpu_limit > 0)
    set_limit(cpu / "cpu.cfs_quota_us", resources.cpu_limit * cpu_period_us);
}

void Cgroups::prepare_v2(const fs::path& group, const Resources& resources,
                         std::uint64_t total) const {
  const fs::path shared = group.parent_path();
  fs::create_directories(group);
  for (const fs::path& parent : {shared.parent_path(), shared}) {
    write_file(parent / "cgroup.subtree_control", "+memory +pids");
    try_write_file(parent / "cgroup.subtree_control", "+cpu");
  }
  set_limit(shared / "memory.max", total);
  // A child is protected only as far as its parent is.
  if (resources.memory_reservation > 0) set_limit(shared / "memory.low", total);
  set_limit(group / "memory.max", resources.memory_limit);
  set_limit(group / "memory.low", resources.memory_reservation);
  try_write_file(group / "memory.swap.max", "0");
  set_limit(group / "pids.max", resources.pids_limit + agent_pids);
  weigh(group.filename(), resources, 1);
  if (resources.cpu_limit > 0) set_limit(group / "cpu.max", resources.cpu_limit * cpu_period_us);
}

void Cgroups::weigh(const std::string& child, const Resources& resources, unsigned parts) const {
  const double share = cpu_share(resources) / parts;
  const auto write = [](const fs::path& file, double weight) {
    try_write_file(file, std::to_string(std::max(std::lround(weight), 1L)));
  };
  if (unified_parent_) {
    write(*unified_parent_ / name_ / child / "cpu.weight", 100 * share);
  } else {
    write(own_cgroups()["cpu"] / name_ / child / "cpu.shares", 1024 * share);
  }
}

std::vector<fs::path> Cgroups::folders_of(const std::string& child) const {
  if (unified_parent_) return {*unified_parent_ / name_ / child};
  std::map<std::string, fs::path> own = own_cgroups();
  std::vector<fs::path> folders;
  folders.reserve(limiting_controllers.size());
  for (const char* controller : limiting_controllers) {
    folders.push_back(own[controller] / name_ / child);
  }
  return folders;
}

void Cgroups::remove(const std::string& child) const {
  if (unified_parent_) {
    ::rmdir((*unified_parent_ / name_ / child).c_str());
    return;
  }
  for (const auto& [controller, own] : own_cgroups()) ::rmdir((own / name_ / child).c_str());
}

void empty_and_remove_cgroup(const fs::path& folder) {
  const Deadline deadline = deadline_in(std::chrono::minutes(5));
  while (::rmdir(folder.c_str()) != 0 && errno == EBUSY) {
    if (Deadline::clock::now() > deadline) {
      fail(ErrorCode::failed, "the processes in {} do not end", folder.native());
    }
    const std::string members = try_read_file(folder / "cgroup.procs").value_or("");
    for (const std::string_view member : split(members, '\n')) {
      // One in another PID namespace is listed as 0.
      if (const auto pid = static_cast<pid_t>(leading_number(member))) ::kill(pid, SIGKILL);
    }
    std::this_thread::sleep_for(Duration(2));
  }
}

}  // namespace sandkeep::container
