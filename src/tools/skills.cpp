#include "sandkeep/tools/skills.hpp"

#include "sandkeep/base/crypto.hpp"
#include "sandkeep/base/media_type.hpp"
#include "sandkeep/base/percent.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/sandbox/skills.hpp"
#include "sandkeep/tools/resources.hpp"

namespace sandkeep::tools {
namespace {

using skills::Library;
using skills::main_file;
using skills::Skill;

constexpr std::string_view skill_scheme = "skill://";
/// A page of skills ends once it is this large, well within what clients take at once.
constexpr std::size_t skill_page_bytes = mib;

std::string uri_in(const Skill& skill, std::string_view path) {
  return fmt::format("{}{}/{}", skill_scheme, skill.front_matter.at("name").get<std::string>(),
                     percent_encode(path, "/"));
}

/// What a URI names. The path is empty for the skill's own folder.
struct SkillPlace {
  const Skill& skill;
  std::string path;
};

SkillPlace find_place(const Library& library, std::string_view uri) {
  const std::string_view rest =
      uri.starts_with(skill_scheme) ? uri.substr(skill_scheme.size()) : "";
  const std::string name(rest.substr(0, rest.find('/')));
  const auto found = library.skills.find(name);
  if (found == library.skills.end()) {
    fail(ErrorCode::not_found, "No skill has the address {}", abbreviate(uri));
  }
  return {found->second, percent_decode(rest.substr(std::min(name.size() + 1, rest.size())))};
}

Json describe_skill(const Skill& skill) {
  Json files = Json::array();
  for (const auto& [path, bytes] : skill.files) {
    files.push_back({{"uri", uri_in(skill, path)},
                     {"digest", "sha256:" + to_hex(sha256(bytes))},
                     {"size", bytes.size()}});
  }
  return {{"uri", uri_in(skill, main_file)},
          {"frontmatter", skill.front_matter},
          {"resources", std::move(files)}};
}

Json describe_skill_file(const Skill& skill, const std::string& path) {
  Json file = {{"uri", uri_in(skill, path)},
               {"name", fs::path(path).filename().native()},
               {"mimeType", media_type_of(path)},
               {"size", skill.files.at(path).size()}};
  if (path == main_file) {
    for (const char* key : {"name", "description"}) file[key] = skill.front_matter.at(key);
  }
  return file;
}

/// A cursor is `skill://NAME`: the skill that the page starts with, if it is still there.
Json page_of_skills(const Library& library, std::string_view cursor) {
  if (!cursor.empty()) {
    if (!cursor.starts_with(skill_scheme)) fail(ErrorCode::invalid, "unknown cursor");
    cursor.remove_prefix(skill_scheme.size());
  }
  Json page = {{"skills", Json::array()}};
  std::size_t bytes = 0;
  for (const auto& [name, skill] : library.skills) {
    if (name < cursor) continue;
    if (bytes >= skill_page_bytes) {
      page["nextCursor"] = std::string(skill_scheme) + name;
      break;
    }
    page["skills"].push_back(describe_skill(skill));
    bytes += dump_json(page["skills"].back()).size();
  }
  return page;
}

Json list_skill_folder(const SkillPlace& folder) {
  const std::string prefix = folder.path.empty() ? "" : folder.path + "/";
  Json children = Json::array();
  for (const auto& [path, bytes] : folder.skill.files) {
    if (!path.starts_with(prefix)) continue;
    const std::string child = path.substr(0, path.find('/', prefix.size()));
    Json entry = child == path ? describe_skill_file(folder.skill, path)
                               : Json{{"uri", uri_in(folder.skill, child)},
                                      {"name", child.substr(prefix.size())},
                                      {"mimeType", "inode/directory"}};
    // The paths are sorted, so those of one folder come together.
    if (children.empty() || children.back() != entry) children.push_back(std::move(entry));
  }
  if (children.empty()) fail(ErrorCode::invalid, "The skill has no such folder");
  return {{"resources", std::move(children)}};
}

Json answer_skill_job(const Library& library, const mcp::Job& job) {
  const bool continues = !job.params.value("cursor", Json()).is_null();
  if (job.method == "skills/list") {
    return page_of_skills(library, continues ? text_parameter(job.params, "cursor") : "");
  }
  if (continues) fail(ErrorCode::invalid, "unknown cursor");
  const std::string& uri = text_parameter(job.params, "uri");
  const SkillPlace place = find_place(library, uri);
  if (job.method == "resources/directory/read") return list_skill_folder(place);
  if (job.method == "skills/get") {
    if (place.path != main_file) fail(ErrorCode::invalid, "`uri` must end in /{}", main_file);
    return {{"skill", describe_skill(place.skill)}};
  }
  const auto file = place.skill.files.find(place.path);
  if (file == place.skill.files.end()) fail(ErrorCode::not_found, "Resource not found");
  return describe_contents(uri, place.path, file->second);
}

/// The skills are read for each request, so an edit shows at once.
Task<Json> consult_library(std::shared_ptr<const config::Config> config,
                           std::function<Json(const Library&)> question) {
  // One at a time, so that a flood of requests cannot fill the memory.
  static Turnstile readers;
  const Turnstile::Turn turn = co_await readers.enter();
  co_return co_await off_loop([&] { return question(sandbox::current_skills(*config)); });
}

}  // namespace

bool is_skill_job(const mcp::Job& job) {
  if (job.method == "resources/read") {
    return text_parameter(job.params, "uri").starts_with(skill_scheme);
  }
  return job.method.starts_with("skills/") || job.method == "resources/directory/read";
}

Task<Json> do_skill_job(accounts::Directory& directory, const accounts::Identity& caller,
                        const mcp::Job& job) {
  const auto answer = [job](const Library& library) { return answer_skill_job(library, job); };
  return directory.perform(caller, {.name = job.method},
                           consult_library(directory.config(), answer));
}

Task<Json> list_skill_resources(std::shared_ptr<const config::Config> config) {
  return consult_library(std::move(config), [](const Library& library) {
    Json resources = Json::array();
    for (const auto& [name, skill] : library.skills) {
      resources.push_back(describe_skill_file(skill, main_file));
    }
    return resources;
  });
}

}  // namespace sandkeep::tools
