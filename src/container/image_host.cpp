#include "sandkeep/container/image_host.hpp"

#include <map>
#include <regex>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/installation.hpp"
#include "sandkeep/base/json.hpp"
#include "sandkeep/base/process.hpp"
#include "sandkeep/base/text.hpp"

namespace sandkeep::container {
namespace {

constexpr Duration answer_time = std::chrono::minutes(1);

/// Drops logins, queries and conda's /t/TOKEN from the addresses in `text`.
std::string without_credentials(const std::string& text) {
  static const std::regex login(R"(://[^/\s]*@)");
  static const std::regex token(R"(/t/[^/\s]+|\?\S*)");
  return std::regex_replace(std::regex_replace(text, login, "://"), token, "");
}

std::string apt_settings(std::vector<std::string> keys) {
  if (!find_program("apt-config")) return "";
  keys.insert(keys.begin(), {"apt-config", "dump", "--no-empty"});
  return run_checked({std::move(keys)}, answer_time);
}

/// What pip has from its files and variables, by keys such as "global.index-url".
std::map<std::string, std::string> listed_by_pip() {
  std::map<std::string, std::string> settings;
  if (!find_program("python3")) return settings;
  const Command list{.arguments = {"python3", "-m", "pip", "config", "list"}, .directory = "/"};
  const std::string listing = run(list, answer_time).output;
  static const std::regex entry(R"(([^=\n]+)='(.*)')");
  static const std::regex line_break(R"(\\n)");
  for (std::sregex_iterator match(listing.begin(), listing.end(), entry), end; match != end;
       ++match) {
    settings[match->str(1)] = std::regex_replace(match->str(2), line_break, " ");
  }
  return settings;
}

std::string pip_settings() {
  std::map<std::string, std::string> listed = listed_by_pip();
  std::string text;
  for (const auto& [key, variable] : {std::pair{"index-url", "PIP_INDEX_URL"},
                                      {"extra-index-url", "PIP_EXTRA_INDEX_URL"},
                                      {"trusted-host", "PIP_TRUSTED_HOST"}}) {
    std::string value = environment_variable(variable);
    for (const char* section : {"install", "global"}) {
      if (value.empty()) value = listed[fmt::format("{}.{}", section, key)];
    }
    std::ranges::replace(value, '\n', ' ');
    if (!value.empty()) text += fmt::format("{} = {}\n", key, without_credentials(value));
  }
  return text.empty() ? "" : "[global]\n" + text;
}

void gather_authorities(const fs::path& folder) {
  fs::create_directory(folder / "authorities");
  std::error_code absent;
  int count = 0;
  for (const fs::path& file :
       fs::recursive_directory_iterator("/usr/local/share/ca-certificates", absent)) {
    const auto certificate = file.extension() == ".crt" ? try_read_file(file) : std::nullopt;
    if (certificate)
      write_file(folder / fmt::format("authorities/host-{}.crt", ++count), *certificate);
  }
}

}  // namespace

fs::path require_tool(std::string_view program, std::string_view remedy) {
  const std::optional<fs::path> path = find_program(program);
  if (!path) fail(ErrorCode::not_found, "{} is missing: {}", program, remedy);
  return *path;
}

void gather_host_settings(const fs::path& folder) {
  for (const fs::path& script : fs::directory_iterator(support_folder() / "image/inside")) {
    fs::copy_file(script, folder / script.filename());
    fs::permissions(folder / script.filename(), static_cast<fs::perms>(0755));
  }
  gather_authorities(folder);
  for (const fs::path file :
       {"/etc/hosts", "/etc/resolv.conf", "/etc/ssl/certs/ca-certificates.crt"}) {
    write_file(folder / file.filename(), try_read_file(file).value_or(""));
  }
  // How the host judges its mirror stays in the image. How it reaches it serves only the build.
  const std::string checks = apt_settings({"Acquire::Check-Date", "Acquire::Check-Valid-Until"});
  write_file(folder / "apt-checks.conf", checks);
  write_file(folder / "apt.conf", checks + apt_settings({"Acquire::http", "Acquire::https"}));
  write_file(folder / "pip.conf", pip_settings());
}

void gather_conda(const fs::path& micromamba, const fs::path& folder) {
  fs::copy_file(micromamba, folder / "micromamba");
  const Json host =
      parse_json(run_checked({{micromamba, "config", "list", "--json", "channel_alias",
                               "custom_channels", "mirrored_channels"}},
                             answer_time));
  Json settings = {{"channels", {"conda-forge"}}, {"always_yes", true}};
  for (const char* place :
       {"/channel_alias", "/custom_channels/conda-forge", "/mirrored_channels/conda-forge"}) {
    const Json::json_pointer setting(place);
    if (!host.contains(setting)) continue;
    settings[setting] = host[setting];
    for (Json& address : settings[setting]) address = without_credentials(address);
  }
  // JSON is YAML too.
  write_file(folder / "condarc", dump_json(settings, 2) + "\n");
}

}  // namespace sandkeep::container
