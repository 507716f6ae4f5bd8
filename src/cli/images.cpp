// The commands that make, list and remove images.

#include <ranges>
#include <regex>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/cli/commands.hpp"
#include "sandkeep/config/recipe.hpp"
#include "sandkeep/container/identity.hpp"
#include "sandkeep/container/image_making.hpp"
#include "sandkeep/sandbox/image_use.hpp"

namespace sandkeep::cli {
namespace {

using container::Build;
using container::Images;

constexpr std::size_t max_users_named = 10;

Images images_of(Context& context) {
  return Images(context.config.current()->images_dir);
}

/// An image's files belong to an ordinary user's subordinate IDs too.
void gain_power_over_images() {
  if (container::is_rootless()) container::enter_own_user_namespace({});
}

std::string chosen_name(const Context& context, const std::string& otherwise) {
  std::string name = context.has("--name") ? context.text("--name") : otherwise;
  container::verify_image_name(name);
  return name;
}

/// "lab" for registry/lab:1.2, oci:lab:latest and lab.tar.
std::string name_in(const std::string& source) {
  static const std::regex parts(
      R"((?:.*/|[a-z]+-[a-z]+:|oci:|dir:)?([^/:@]+?)(?:\.tar|\.tar\.gz|\.tgz)?(?:[:@][^/]*|/)?)");
  std::smatch match;
  return source.size() < kib && std::regex_match(source, match, parts) ? match.str(1) : "";
}

int report_built(const Images& images, const std::string& name, const std::string& build) {
  const std::string hosts = join(images.describe(build).package_hosts, ", ");
  fmt::print(stderr, "Built {}. Package hosts that `trusted` allows: {}.\n", build,
             hosts.empty() ? "none" : hosts);
  fmt::print(stderr, "New sandboxes use it{}; existing ones keep theirs.\n",
             name == container::default_image
                 ? ""
                 : fmt::format(R"( if their environment has image = "{}")", name));
  return 0;
}

int image_build_command(Context& context) {
  const Images images = images_of(context);
  std::optional<container::Recipe> recipe;
  fs::path file = container::default_image;
  if (context.has("RECIPE")) {
    file = config::find_recipe(context.text("RECIPE"));
    recipe = config::read_recipe(file);
  }
  const std::string name = chosen_name(context, file.stem());
  if (context.has("--if-missing") && is_built(images, name)) return 0;
  gain_power_over_images();
  return report_built(images, name,
                      recipe ? build_image(images, name, *recipe) : bootstrap_image(images, name));
}

int image_import_command(Context& context) {
  const Images images = images_of(context);
  const std::string source = context.text("SOURCE");
  const std::string name = chosen_name(context, name_in(source));
  gain_power_over_images();
  return report_built(images, name, import_image(images, name, source));
}

int image_ls_command(Context& context) {
  const Images images = images_of(context);
  auto users = sandbox::image_users(images, context.config.current()->state_dir);
  Json builds = Json::array();
  std::string text;
  for (const Build& build : images.list()) {
    const container::ImageInfo info = images.describe(build.id);
    const std::size_t count = users[build.id].size();
    builds.push_back({{"name", build.name},
                      {"build", build.id},
                      {"current", build.current},
                      {"size", info.size},
                      {"built_at", info.built_at},
                      {"sandboxes", count},
                      {"package_hosts", info.package_hosts}});
    append_line(text, fmt::format("{:<15} {:<24} {:>9}  {:<20}  used by {}",
                                  build.current ? build.name : "(superseded)", build.id,
                                  format_size(info.size), info.built_at, count));
  }
  context.print(builds,
                builds.empty() ? "No images. Build one with `sandkeep image build`." : text);
  return 0;
}

[[noreturn]] void refuse_removal(const Build& build, const std::vector<sandbox::ImageUser>& users) {
  std::string text = fmt::format("{} is in use, so nothing was removed. It is used by:", build.id);
  for (const sandbox::ImageUser& user : users | std::views::take(max_users_named)) {
    append_line(text,
                fmt::format("  {} of {}, in {}", user.id, user.account, user.state_dir.native()));
  }
  if (users.size() > max_users_named)
    append_line(text, fmt::format("  and {} more", users.size() - max_users_named));
  fail(ErrorCode::invalid, "{}\nAn ended sandbox keeps its image until its `grace` is over.", text);
}

/// The builds of that name, or that one build, or with no name those that are of no more use.
std::vector<Build> removable(const Images& images, const std::string& name,
                             const fs::path& state_dir) {
  auto users = sandbox::image_users(images, state_dir);
  std::vector<Build> builds = images.list();
  std::erase_if(builds, [&](const Build& build) {
    if (name.empty()) return build.current || !users[build.id].empty();
    return build.name != name && build.id != name;
  });
  if (builds.empty() && !name.empty()) {
    fail(ErrorCode::not_found, "there is no image {}; `sandkeep image ls` lists them", name);
  }
  for (const Build& build : builds) {
    if (!users[build.id].empty()) refuse_removal(build, users[build.id]);
  }
  return builds;
}

int image_rm_command(Context& context) {
  const std::string name = context.text("NAME");
  if (name.empty() && !context.has("--superseded")) {
    fail(ErrorCode::invalid, "name an image or a build, or give --superseded");
  }
  const Images images = images_of(context);
  gain_power_over_images();
  Fd lock = images.lock();
  const std::vector<Build> builds = removable(images, name, context.config.current()->state_dir);
  for (const Build& build : builds) images.withdraw(build);
  lock.close();
  sweep_drafts(images);
  for (const Build& build : builds) fmt::print("Removed {}.\n", build.id);
  if (builds.empty()) fmt::print("No superseded build is unused.\n");
  return 0;
}

}  // namespace

Subcommands image_commands() {
  return {{"image", "Manage images"},
          {"image build",
           "Build the default image, or add a recipe's packages to a copy of it",
           {{.name = "RECIPE", .help = "A TOML file, or a recipe that ships with sandkeep"},
            {.name = "--name", .help = "Default: the recipe's", .placeholder = "NAME"},
            flag("--if-missing", "Do nothing if there is one")},
           image_build_command},
          {"image import",
           "Make an image from an OCI or Docker one",
           {{.name = "SOURCE",
             .help = "A name in a registry, an archive or an OCI folder",
             .required = true},
            {.name = "--name", .help = "Default: the source's", .placeholder = "NAME"}},
           image_import_command},
          {"image ls",
           "List the builds, and how many sandboxes use each",
           {json_flag()},
           image_ls_command},
          {"image rm",
           "Remove an image that no sandbox uses",
           {{.name = "NAME", .help = "An image with all its builds, or one build"},
            {.name = "--superseded",
             .help = "Each earlier build that is unused",
             .takes = Takes::nothing,
             .excludes = "NAME"}},
           image_rm_command}};
}

}  // namespace sandkeep::cli
