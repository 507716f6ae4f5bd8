#pragma once

// The ways to make an image. Each shows progress on standard error, and returns the new build.

#include <string>
#include <vector>

#include "sandkeep/container/image_draft.hpp"

namespace sandkeep::container {

/// Packages to add to the default image.
struct Recipe {
  std::vector<std::string> apt;
  std::vector<std::string> conda;
  std::vector<std::string> pip;
};

/// Debian with Python's analysis libraries, from nothing.
std::string bootstrap_image(const Images& images, const std::string& name);
/// Bootstraps the default image first, if there is none.
std::string build_image(const Images& images, const std::string& name, const Recipe& recipe);
/// `source` is a file, a folder, a name in a registry, or a reference as skopeo takes it.
std::string import_image(const Images& images, const std::string& name, const std::string& source);

/// Whether `name` stands for a build that has its description.
bool is_built(const Images& images, const std::string& name);

// The stages that those share.

void announce(std::string_view stage);
/// Sets the draft's variables from "NAME=value" entries, but for those that are a sandbox's own.
void adopt_variables(ImageDraft& draft, const std::vector<std::string>& entries);
/// Applies the host's settings, once the draft has its files and variables.
void adapt_to_host(ImageDraft& draft);
/// What the kernel needs and the draft lacks, in words. Empty if nothing.
std::string lacking_in(ImageDraft& draft);
/// Refuses a draft that cannot run the kernel. Otherwise tidies and describes it.
ImageInfo complete(ImageDraft& draft);

}  // namespace sandkeep::container
