#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/installation.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/container/image_host.hpp"
#include "sandkeep/container/image_making.hpp"
#include "sandkeep/container/trees.hpp"

namespace sandkeep::container {
namespace {

constexpr const char* conda_prefix = "/opt/conda";

void install_with(ImageDraft& draft, ImageDraft::Words command, const ImageDraft::Words& packages) {
  if (packages.empty()) return;
  announce(fmt::format("Installing with {}: {}", command.front(), join(packages, ", ")));
  command.insert(command.end(), packages.begin(), packages.end());
  draft.run_inside(command, Reach::host_network);
}

/// The kernel moves to conda's Python, which therefore gets the default image's libraries too.
void install_conda_packages(ImageDraft& draft, ImageDraft::Words packages) {
  const auto is_python = [](const std::string& package) {
    return package.substr(0, package.find_first_of(" =<>!~")) == "python";
  };
  if (std::ranges::none_of(packages, is_python)) packages.emplace_back("python=3.13");
  packages.insert(packages.end(), {"pip", "ipython", "cloudpickle", "numpy", "pandas", "scipy",
                                   "matplotlib-base", "pillow", "openpyxl"});
  draft.environment["MAMBA_ROOT_PREFIX"] = conda_prefix;
  install_with(draft, {"micromamba", "install", "--name", "base"}, packages);

  // Packages such as PROJ find their data by variables that activation sets.
  const std::string activated =
      draft.run_inside({"micromamba", "run", "--name", "base", "env", "-0"});
  const std::vector<std::string_view> entries = split(activated, '\0');
  adopt_variables(draft, {entries.begin(), entries.end()});
}

/// A copy, which shares blocks where the file system can, so that the default never changes.
void start_from_default(ImageDraft& draft, const Images& images) {
  Fd against_removal = images.lock();
  const std::string base = images.require(default_image);
  const Fd against_deletion = open_path(images.root_of(base).parent_path(), O_RDONLY);
  check(::flock(against_deletion.get(), LOCK_SH), "lock", base);
  adopt_variables(draft, images.describe(base).environment);
  const Fd root = open_path(images.root_of(base), O_RDONLY);
  against_removal.close();
  announce("Copying " + base);
  copy_tree(path_of(root), draft.root());
}

}  // namespace

bool is_built(const Images& images, const std::string& name) {
  const std::optional<std::string> build = images.find(name);
  return build && !images.describe(*build).built_at.empty();
}

std::string bootstrap_image(const Images& images, const std::string& name) {
  ImageDraft draft(images);
  gather_host_settings(draft.inputs());
  announce("Installing Debian 13 and the analysis libraries; this takes a minute or more");
  draft.run_on_host({.arguments = {support_folder() / "image/bootstrap", draft.root(),
                                   draft.inputs() / "apt.conf"},
                     .descriptors = {{STDERR_FILENO, STDERR_FILENO}}});
  adapt_to_host(draft);
  return draft.publish(name, complete(draft));
}

std::string build_image(const Images& images, const std::string& name, const Recipe& recipe) {
  const fs::path micromamba =
      recipe.conda.empty()
          ? fs::path()
          : require_tool("micromamba", "put it on PATH, since this recipe has conda packages");
  if (!is_built(images, default_image)) bootstrap_image(images, default_image);
  ImageDraft draft(images);
  gather_host_settings(draft.inputs());
  if (!recipe.conda.empty()) gather_conda(micromamba, draft.inputs());
  start_from_default(draft, images);
  adapt_to_host(draft);
  // apt would otherwise take a name that it does not know for a regular expression.
  install_with(draft, {"apt-get", "install", "-o", "APT::Cmd::Pattern-Only=true", "--"},
               recipe.apt);
  if (!recipe.conda.empty()) install_conda_packages(draft, recipe.conda);
  install_with(draft, {"pip", "install", "--disable-pip-version-check", "--"}, recipe.pip);
  return draft.publish(name, complete(draft));
}

}  // namespace sandkeep::container
