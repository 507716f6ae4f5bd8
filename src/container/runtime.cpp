#include "sandkeep/container/runtime.hpp"

#include <fcntl.h>

#include "sandkeep/base/error.hpp"
#include "sandkeep/container/identity.hpp"
#include "sandkeep/container/runc.hpp"

namespace sandkeep::container {

Runtime::Runtime(fs::path folder)
    : folder_(std::move(folder)),
      cgroups_(Cgroups::find(fmt::format("sandkeep-{:x}", std::hash<std::string>{}(folder_)))) {}

void Runtime::require(RuntimeKind kind) {
  if (const std::optional<Obstacle> obstacle = Driver::of(kind).obstacle()) {
    fail(ErrorCode::failed, "{}; to mend: {}", obstacle->cause, obstacle->remedy);
  }
}

void Runtime::acquire_privileges() const {
  if (!is_rootless()) return;
  Fd user_namespace;
  for (const std::string& id : list()) {
    if (const auto instance = find(id)) user_namespace = instance->process->user_namespace();
  }
  enter_own_user_namespace(user_namespace);
}

Instance Runtime::start(const Plan& plan) const {
  return launch(plan, {});
}

Instance Runtime::launch(const Plan& plan, const fs::path& checkpoint) const {
  require(plan.runtime);
  const Driver& driver = Driver::of(plan.runtime);
  const fs::path folder = folder_ / plan.id;
  fs::create_directory(folder);
  Launch launch{.id = plan.id,
                .settings = {.root = staged("root"),
                             .program = plan.program,
                             .environment = plan.environment,
                             .scratch = plan.scratch},
                .resumes = !checkpoint.empty()};
  OciSettings& settings = launch.settings;
  if (cgroups_) {
    settings.cgroup =
        cgroups_->prepare(plan.id, driver.with_overhead(plan.resources), plan.total_memory);
    launch.cgroups = cgroups_->folders_of(plan.id);
  }
  std::vector<Exhibit> exhibits;
  if (launch.resumes) exhibits = criu_exhibits(checkpoint);
  for (const Share& share : plan.shares) {
    exhibits.push_back(
        {fmt::format("share-{}", settings.binds.size()), share.source, share.access, share.tree});
    settings.binds.push_back(
        {staged(exhibits.back().name), share.target, share.access != Access::writable});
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

  std::optional<Instance> instance =
      driver.take_up(staged_bundle(), Container::record(staged_bundle(), driver.start(launch)));
  if (!instance) fail(ErrorCode::failed, "the container ended as it started");
  return std::move(*instance);
}

std::optional<Instance> Runtime::find(const std::string& id) const {
  std::optional<Container> process = Container::find(folder_ / id);
  if (!process) return std::nullopt;
  return Driver::that_made(folder_ / id).take_up(folder_ / id, std::move(*process));
}

std::vector<std::string> Runtime::list() const {
  return list_folder(open_path(folder_, O_RDONLY));
}

void Runtime::destroy(const std::string& id) const {
  if (!fs::exists(folder_ / id)) return;
  if (const auto process = Container::find(folder_ / id)) process->kill();
  Driver::that_made(folder_ / id).clean_up(folder_ / id);
  if (cgroups_) cgroups_->remove(id);
  fs::remove_all(folder_ / id);
}

std::string Runtime::limits_held_by() const {
  return cgroups_ ? fmt::format("cgroup v{}", cgroups_->version()) : "a watchdog";
}

bool Runtime::may_checkpoint(RuntimeKind kind) {
  return Driver::of(kind).may_checkpoint();
}

void Runtime::checkpoint(const Plan& plan, const fs::path& images) const {
  std::vector<fs::path> mounts;
  mounts.reserve(plan.shares.size());
  for (const Share& share : plan.shares) mounts.push_back(share.target);
  write_checkpoint(folder_ / plan.id, mounts, images);
}

Instance Runtime::restore(const Plan& plan, const fs::path& images) const {
  if (!may_checkpoint(plan.runtime)) {
    fail(ErrorCode::failed, "this runtime cannot resume a checkpoint");
  }
  Instance instance = launch(plan, images);
  raise_loopback(*instance.process);
  return instance;
}

}  // namespace sandkeep::container
