#include "sandkeep/sandbox/trial.hpp"

#include "sandkeep/container/images.hpp"
#include "sandkeep/sandbox/machine.hpp"
#include "sandkeep/sandbox/programs.hpp"

namespace sandkeep::sandbox {
namespace {

Task<> run_a_command(Machine& machine) {
  co_await machine.ask("execute", {{{"arguments", Json::array({"true"})}}},
                       deadline_in(std::chrono::minutes(1)));
}

}  // namespace

Task<Trial> run_trial(const Host& host) {
  const std::shared_ptr<const config::Config> config = host.config.current();
  SandboxRecord record{.id = "trial"};
  const Folders folders(config->state_dir, record.id);
  Machine machine(host, record, folders);
  Trial trial{.checkpoint_problem = "it needs a root daemon, and CRIU",
              .limits_held_by = host.runtime.limits_held_by()};
  std::string* blame = &trial.isolation_problem;
  try {
    record.details.image = container::Images(config->images_dir)
                               .require(config->environments.at(config::default_name).image);
    record.details.programs = co_await off_loop([&] { return stage_programs(*config); });
    const container::Plan plan = plan_for(record, folders, *config);
    co_await machine.boot(plan);
    co_await run_a_command(machine);
    if (machine.may_checkpoint()) {
      blame = &trial.checkpoint_problem;
      co_await machine.checkpoint(plan);
      co_await machine.restore(plan);
      co_await run_a_command(machine);
      trial.checkpoint_problem.clear();
    }
  } catch (const std::exception& error) {
    *blame = error.what();
  }
  co_await machine.discard();
  co_return trial;
}

}  // namespace sandkeep::sandbox
