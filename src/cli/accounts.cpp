#include "sandkeep/cli/commands.hpp"

namespace sandkeep::cli {

Subcommands account_commands() {
  return {};
}

}  // namespace sandkeep::cli
