#include "sandkeep/container/images.hpp"

#include "sandkeep/cli/commands.hpp"

namespace sandkeep::cli {
namespace {

int image_build_command(Context& context) {
  const container::Images images(context.config.current()->images_dir);
  if (context.has("--if-missing") && images.find(container::default_image)) return 0;
  fmt::print(stderr, "Built {}. New sandboxes use it; existing ones keep theirs.\n",
             images.build_default());
  return 0;
}

}  // namespace

Subcommands image_commands() {
  return {{"image", "Manage images"},
          {"image build",
           "Build the default image",
           {flag("--if-missing", "Do nothing if there is one")},
           image_build_command}};
}

}  // namespace sandkeep::cli
