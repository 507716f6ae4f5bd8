#include <fcntl.h>

#include <algorithm>

#include <stb/stb_image.h>

#include "sandkeep/base/files.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/guest/file_reader.hpp"
#include "sandkeep/guest/output_capture.hpp"
#include "sandkeep/guest/packages.hpp"
#include "sandkeep/guest/pictures.hpp"
#include "sandkeep/guest/process_table.hpp"
#include "sandkeep/guest/replacer.hpp"
#include "sandkeep/sandbox/package_lists.hpp"
#include "target.hpp"

namespace sandkeep::fuzz {
namespace {

/// All but the first line of `input`, as often as that line says: limits lie far past the size of
/// input at which a fuzzer does well.
std::string repeated(std::string_view input) {
  constexpr std::size_t max_bytes = 100 * kib;
  std::uint64_t times = std::min(leading_number(take_line(input)), max_bytes / (input.size() + 1));
  std::string text;
  while (times-- > 0) text += input;
  return text;
}

bool file_reader(std::string_view input) {
  static const guest::Launcher launcher({});
  const std::uint64_t offset = 1 + leading_number(take_line(input)) % 100'000;
  const std::string content = repeated(input);
  const fs::path path = scratch_file("read.txt", content);
  const auto reply = unless_refused([&] { return guest::read_page(launcher, path, offset, 50); });
  if (!reply) {
    require(!is_utf8(content) || content.contains('\0') || guest::is_picture(content));
    return false;
  }
  const guest::FilePage page = reply->body;
  require(is_utf8(reply->payload) && reply->payload.size() <= guest::max_page_bytes + 1);
  std::string_view rest = content;
  if (rest.starts_with(utf8_mark)) rest.remove_prefix(utf8_mark.size());
  for (std::uint64_t line = 1; line < offset && !rest.empty(); ++line) take_line(rest);
  std::string_view shown = reply->payload;
  for (std::uint64_t line = 0; line < page.lines; ++line) {
    const std::string ours = take_line(shown);
    const std::string theirs = take_line(rest);
    require(page.line_cut ? theirs.starts_with(ours) : theirs == ours || theirs == ours + "\r");
  }
  require(shown.empty() && (page.line_cut || page.more != rest.empty()));
  return true;
}

bool pictures(std::string_view input) {
  int width = 0;
  int height = 0;
  const bool known =
      stbi_info_from_memory(reinterpret_cast<const stbi_uc*>(input.data()),
                            static_cast<int>(input.size()), &width, &height, nullptr);
  // A huge picture takes only the time and memory of a process of its own.
  if (!guest::is_picture(input) || !known || std::int64_t{width} * height > 4096) return false;
  const auto fitted = unless_refused([&] { return guest::fit_picture(std::string(input), 40); });
  require(!fitted || guest::is_picture(*fitted));
  return fitted.has_value();
}

bool output_log(std::string_view input) {
  const std::string output = repeated(input);
  const fs::path path = scratch_folder() / "step.log";
  const std::string shown = however_cut(output, [&](const Pieces& pieces) {
    fs::remove(path);
    guest::OutputLog log(path, guest::max_stored_output, {.bytes = 40, .lines = 3});
    for (const std::string& piece : pieces) log.append(piece);
    log.seal();
    guest::StepResult result;
    log.describe(result);
    require(result.output_bytes == output.size() && !result.output.contains('\0'));
    require(result.output_path.empty() ? result.output.size() == output.size()
                                       : read_file(path) == output);
    return result.output;
  });
  require(is_utf8(shown) || !is_utf8(output) || output.contains('\0'));
  return true;
}

bool replacer(std::string_view input) {
  std::array secrets{take_line(input), take_line(input), take_line(input)};
  std::ranges::sort(secrets, std::greater(), &std::string::size);
  if (secrets.back().empty()) return false;
  guest::Replacer mask;
  for (const std::string& secret : secrets) mask.add(secret, "<" + secret + ">");

  std::string expected;
  for (std::string_view rest = input; !rest.empty();) {
    const auto* found = std::ranges::find_if(
        secrets, [&](const std::string& secret) { return rest.starts_with(secret); });
    expected += found == secrets.end() ? std::string(1, rest.front()) : "<" + *found + ">";
    rest.remove_prefix(found == secrets.end() ? 1 : found->size());
  }
  require(expected == however_cut(input, [&](const Pieces& pieces) {
            std::string held;
            std::string masked;
            for (const std::string& piece : pieces) masked += mask.replace_decided(held += piece);
            return masked + mask.replace(held);
          }));
  return true;
}

bool package_lists(std::string_view input) {
  std::string conda_name = take_line(input).substr(0, 200) + ".json";
  std::erase_if(conda_name, [](char letter) { return letter == '/' || letter == '\0'; });
  const fs::path conda_record = scratch_file("root/conda/" + conda_name, "");
  scratch_file("root/site/a.dist-info/direct_url.json", take_line(input));
  scratch_file("root/site/a.dist-info/METADATA", input);
  scratch_file("root/status", input);
  const sandbox::Packages packages = sandbox::tidied(guest::read_packages(
      open_path(scratch_folder() / "root", O_PATH), {{"/site"}, {"/conda"}, "/status"}));
  fs::remove(conda_record);
  for (const guest::Package& package : packages) {
    const std::string manifest = sandbox::manifest_text({package}, package.manager);
    require(is_utf8(manifest) && !manifest.starts_with('-') && !manifest.contains('\r'));
    require(std::ranges::count(manifest, '\n') == (package.source.empty() ? 1 : 2));
  }
  require(sandbox::changes_between(packages, sandbox::with_changes({}, packages)).empty());
  return packages.size() == 3;
}

/// Linux writes the line, but a process chooses the name in it.
bool process_stat(std::string_view name) {
  const guest::ProcessInfo process =
      guest::parse_stat(
          7, fmt::format("7 ({}) S 6 5 4 0 -1 0 0 0 0 0 1 2 3 4 20 0 2 0 99 0 8 0\n", name))
          .value();
  require(process.parent == 6 && process.group == 5 && process.cpu_ms == 100);
  require(process.is_standby == (name == "kernel-standby"));
  return true;
}

}  // namespace

Targets guest_targets() {
  return {{"file-reader",
           file_reader,
           {"1\n9\n\xef\xbb\xbfone\r\ntwo\n", "0\n9000\n€", "4000\n9000\né\r\n"}},
          {"pictures",
           pictures,
           {decode_base64("iVBORw0KGgoAAAANSUhEUgAAAAIAAAACCAYAAABytg0kAAAADklEQVR4nGNogAJGGAMASBsI"
                          "AvCywIwAAAAASUVORK5CYII="),
            decode_base64("R0lGODlhAQABAIAAAAAAAP///ywAAAAAAQABAAACAkQBADs=")}},
          {"output-log", output_log, {"1\nshort\n", "300\né line\n", "4000\n€€€"}},
          {"replacer", replacer, {"ab\nabab\nba\naababbaab ab"}},
          {"package-lists",
           package_lists,
           {"a-b-1.0-py_0\n"
            R"({"url":"https://example.org/a","vcs_info":{"commit_id":"1"},"subdirectory":"s"})"
            "\nName: A_b\nPackage: a\nStatus: install ok installed\nVersion: 1:2~3\n\n"}},
          {"process-stat", process_stat, {"kernel-standby", ") R 1 (a", " (kernel-standby"}}};
}

}  // namespace sandkeep::fuzz
