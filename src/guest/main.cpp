#include <cstdio>
#include <span>
#include <string_view>

#include "sandkeep/base/allocator.hpp"
#include "sandkeep/base/error.hpp"
#include "sandkeep/guest/agent.hpp"
#include "sandkeep/guest/launch.hpp"
#include "sandkeep/guest/pictures.hpp"

int main(int count, char** values) try {
  using namespace sandkeep::guest;
  const std::span arguments(values, count);
  const std::string_view mode = count > 1 ? arguments[1] : "";
  if (mode == "shepherd") return shepherd_main(arguments.subspan(2));
  if (mode == "limited") return limited_main(arguments.subspan(2));
  if (mode == "preview") return preview_main(arguments.subspan(2));
  sandkeep::keep_message_memory();
  run_agent();
  return 0;
} catch (const std::exception& error) {
  ::dprintf(STDERR_FILENO, "%s\n", error.what());
  return 1;
}
