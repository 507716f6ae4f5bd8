// A sandbox's /outputs, read from the host, so that the sandbox may be asleep or gone.

#include <fcntl.h>

#include <algorithm>
#include <cstring>

#include "sandkeep/base/media_type.hpp"
#include "sandkeep/base/percent.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/guest/layout.hpp"
#include "sandkeep/tools/output_files.hpp"
#include "sandkeep/web/explorer_api.hpp"
#include "sandkeep/web/links.hpp"

namespace sandkeep::web::explorer {
namespace {

constexpr std::size_t max_entries_read = 20'000;
constexpr std::int64_t entries_on_a_page = 100;

struct OutputEntry {
  std::string name;
  struct stat status{};
};

/// Blocks.
Fd locate_output(const fs::path& outputs, const std::string& path) {
  if (path.contains('\0')) fail(ErrorCode::invalid, "A path cannot hold a NUL.");
  fs::create_directories(outputs);
  if (Fd place = tools::look_up_output(outputs, path.empty() ? "." : path)) return place;
  fail(ErrorCode::not_found, "The outputs have no file or folder `{}`. Links are not followed.",
       abbreviate(path));
}

std::shared_ptr<sandbox::Sandbox> find_readable(const Visit& visit) {
  std::shared_ptr<sandbox::Sandbox> sandbox = visit.find_sandbox();
  sandbox->require_tool("read_file");
  return sandbox;
}

Json describe_entry(const struct stat& status) {
  const char* unless_folder = S_ISREG(status.st_mode) ? "file" : "other";
  // A sandbox can set any time at all.
  constexpr time_t year_3000 = 32'503'680'000;
  const std::chrono::seconds modified(std::clamp<time_t>(status.st_mtime, 0, year_3000));
  return {{"kind", S_ISDIR(status.st_mode) ? "folder" : unless_folder},
          {"bytes", status.st_size},
          {"modified_at", format_timestamp(Timestamp(modified))}};
}

/// Folders first, and step-9 before step-10.
bool listed_before(const OutputEntry& one, const OutputEntry& other) {
  const bool is_folder = S_ISDIR(one.status.st_mode);
  if (is_folder != S_ISDIR(other.status.st_mode)) return is_folder;
  return ::strverscmp(one.name.c_str(), other.name.c_str()) < 0;
}

Json describe_folder(const Fd& folder, std::int64_t page) {
  std::vector<std::string> names = list_folder(folder, max_entries_read + 1);
  const bool cut = names.size() > max_entries_read;
  if (cut) names.pop_back();
  std::vector<OutputEntry> entries;
  for (std::string& name : names) {
    OutputEntry entry{std::move(name)};
    if (::fstatat(folder.get(), entry.name.c_str(), &entry.status, AT_SYMLINK_NOFOLLOW) == 0) {
      entries.push_back(std::move(entry));
    }
  }
  std::ranges::sort(entries, listed_before);

  const std::int64_t total = std::ssize(entries);
  const std::int64_t offset = std::min(page, (total - 1) / entries_on_a_page) * entries_on_a_page;
  Json listed = Json::array();
  for (const OutputEntry& entry :
       std::span(entries).subspan(offset, std::min(entries_on_a_page, total - offset))) {
    listed.push_back(describe_entry(entry.status));
    // JSON could not carry a name that is not UTF-8.
    listed.back()["name"] = percent_encode(entry.name);
  }
  return {
      {"kind", "folder"}, {"entries", listed}, {"offset", offset}, {"total", total}, {"cut", cut}};
}

}  // namespace

Task<Response> list_outputs(const Visit& visit) {
  const fs::path outputs = find_readable(visit)->folders().outputs;
  const std::string path = visit.request.parameter("path");
  const std::int64_t page = visit.number("page", 0);
  co_return respond_json(co_await off_loop([&] {
    const Fd place = locate_output(outputs, path);
    const struct stat status = stat_of(place);
    return S_ISDIR(status.st_mode) ? describe_folder(place, page) : describe_entry(status);
  }));
}

Task<Response> send_output(const Visit& visit) {
  const std::shared_ptr<sandbox::Sandbox> sandbox = find_readable(visit);
  const std::string path = visit.request.parameter("path");
  // A FileSource would wake the sandbox to follow a link.
  const struct stat status =
      co_await off_loop([&] { return stat_of(locate_output(sandbox->folders().outputs, path)); });
  if (!S_ISREG(status.st_mode)) {
    fail(ErrorCode::invalid, "`{}` is not a regular file.", abbreviate(path));
  }
  Response response = respond_attachment(
      visit.directory, visit.who,
      co_await sandbox::FileSource::open(sandbox, fs::path(guest::layout::outputs) / path));
  // An <img> draws an SVG only under its own type, and lets nothing in it run.
  if (const std::string_view type = media_type_of(path); type == "image/svg+xml") {
    response.headers.set("Content-Type", std::string(type));
  }
  co_return response;
}

}  // namespace sandkeep::web::explorer
