#include "sandkeep/container/driver.hpp"

#include <fcntl.h>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/process.hpp"
#include "sandkeep/container/gvisor.hpp"
#include "sandkeep/container/identity.hpp"
#include "sandkeep/container/runc.hpp"

namespace sandkeep::container {

const Driver& Driver::of(RuntimeKind kind) {
  return kind == RuntimeKind::runsc ? gvisor_driver() : runc_driver();
}

const Driver& Driver::that_made(const fs::path& folder) {
  return fs::exists(folder / "runsc") ? gvisor_driver() : runc_driver();
}

fs::path staged_bundle() {
  return staged("bundle");
}

bool run_in_bundle(std::vector<std::string> arguments, const Fd& input) {
  const Fd null = open_path("/dev/null", O_RDWR);
  pass_capabilities_to_children();
  const Finished finished =
      run({.arguments = std::move(arguments),
           .environment = {{fmt::format("PATH={}:/usr/sbin:/usr/bin", staged("criu").native())}},
           .directory = staged_bundle(),
           .descriptors = {{0, (input ? input : null).get()}, {1, null.get()}, {2, null.get()}}},
          std::chrono::hours(1));
  return finished.exit_code == 0;
}

}  // namespace sandkeep::container
