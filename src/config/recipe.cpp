#include "sandkeep/config/recipe.hpp"

#include <fcntl.h>

#include <regex>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/installation.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/config/table_reader.hpp"

namespace sandkeep::config {
namespace {

constexpr std::size_t max_recipe_bytes = 64 * kib;
constexpr std::size_t max_package_length = 500;

std::vector<std::string> read_packages(TableReader& table, const std::string& key, const char* form,
                                       std::string_view examples) {
  std::vector<std::string> packages;
  table.read(key, packages);
  const std::regex allowed(form);
  for (const std::string& package : packages) {
    if (package.size() <= max_package_length && std::regex_match(package, allowed)) continue;
    table.refuse(key,
                 fmt::format("`{}` is not a package, such as {}", abbreviate(package), examples));
  }
  return packages;
}

}  // namespace

fs::path find_recipe(const std::string& name_or_path) {
  if (fs::exists(name_or_path) && !fs::is_directory(name_or_path)) return name_or_path;
  const fs::path folder = support_folder() / "image/recipes";
  std::vector<std::string> shipped;
  for (const fs::path file : list_folder(open_path(folder, O_RDONLY))) {
    if (file.stem() == name_or_path) return folder / file;
    shipped.push_back(file.stem());
  }
  fail(ErrorCode::not_found, "{} is neither a file nor a recipe that ships with sandkeep: {}",
       name_or_path, join(shipped, ", "));
}

container::Recipe read_recipe(const fs::path& file) {
  const std::string text = read_bounded(open_path(file, O_RDONLY), max_recipe_bytes, file);
  container::Recipe recipe;
  // None can start as an option does. A final dash has apt remove a package, and colons, slashes
  // and brackets would give conda another channel.
  TableReader::read_document(text, file, [&](TableReader& table) {
    recipe.apt =
        read_packages(table, "apt", R"([a-z0-9][\w+.:=~/-]*[\w+~])", "samtools or jq=1.7.1-6");
    recipe.conda = read_packages(table, "conda", R"(\w[\w.*=<>!~,|+ -]*)",
                                 "scanpy or zarr>=3, from conda-forge");
    recipe.pip =
        read_packages(table, "pip", R"([A-Za-z0-9][ -~]*)", "seaborn or dask[array]==2025.1");
  });
  return recipe;
}

}  // namespace sandkeep::config
