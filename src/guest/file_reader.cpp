#include "sandkeep/guest/file_reader.hpp"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include <algorithm>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/guest/pictures.hpp"
#include "sandkeep/guest/transfer.hpp"

namespace sandkeep::guest {
namespace {

std::string describe_entry(const Fd& folder, const std::string& name) {
  struct stat status{};
  if (::fstatat(folder.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) return name;
  if (S_ISDIR(status.st_mode)) return name + "/";
  if (S_ISLNK(status.st_mode)) {
    return fmt::format("{} -> {}", name, fs::read_symlink(path_of(folder) / name).native());
  }
  return fmt::format("{}  ({})", name, format_size(status.st_size));
}

std::string list_entries(const Fd& folder, std::uint64_t offset, std::uint64_t limit,
                         FilePage& page) {
  const std::vector<std::string> names = list_folder(folder);
  std::string text;
  std::uint64_t next = offset - 1;
  for (; next < names.size() && page.lines < limit && text.size() < max_page_bytes; ++next) {
    text += describe_entry(folder, names[next]) + "\n";
    ++page.lines;
  }
  page.more = next < names.size();
  return text;
}

/// Reads on from `text`, the file's start, until it begins at line `offset` and holds more than a
/// page or all that is left.
std::string window_at(const Fd& file, std::string text, std::uint64_t offset) {
  std::size_t start = text.starts_with(utf8_mark) ? utf8_mark.size() : 0;
  for (std::uint64_t line = 1; line < offset;) {
    if (const std::size_t newline = text.find('\n', start); newline != std::string::npos) {
      start = newline + 1;
      ++line;
      continue;
    }
    text = read_all(file.get(), mib);
    start = 0;
    if (text.empty()) return text;
  }
  return text.substr(start) + read_all(file.get(), 2 * max_page_bytes);
}

std::string take_lines(std::string_view window, std::uint64_t limit, FilePage& page) {
  std::string text;
  while (!window.empty() && page.lines < limit) {
    const std::size_t newline = window.find('\n');
    std::string_view line = window.substr(0, newline);
    const std::size_t length = std::min(line.size() + 1, window.size());
    if (line.ends_with('\r') && newline != std::string_view::npos) {
      line.remove_suffix(1);
      page.crlf = true;
    }
    const bool fits = text.size() + line.size() <= max_page_bytes;
    if (!fits && page.lines > 0) break;
    ++page.lines;
    text += utf8_prefix(line, max_page_bytes);
    page.line_cut = !fits;
    if (page.line_cut) break;
    if (newline != std::string_view::npos) text += '\n';
    window.remove_prefix(length);
  }
  page.more = !window.empty();
  return text;
}

/// What file(1) makes of some bytes.
std::string identify(const Launcher& launcher, std::string_view bytes, std::string option) {
  const Finished answer = run(launcher.shepherded({{"file", "--brief", std::move(option), "-"}}),
                              std::chrono::seconds(10), bytes);
  return answer.exit_code == 0 ? abbreviate(answer.output, 200) : "binary";
}

[[noreturn]] void refuse_encoding(const fs::path& path, std::uint64_t line,
                                  const std::string& guess) {
  // file(1) names Windows' superset of Latin-1 thus.
  const std::string encoding = guess == "unknown-8bit" ? "windows-1252" : guess;
  fail(ErrorCode::invalid,
       "{} is not UTF-8 at line {}. Its encoding looks like {}{}; read it with bash: "
       "iconv -f {} -t utf-8 {}",
       path.native(), line, encoding, encoding == "iso-8859-1" ? " (Latin-1)" : "", encoding,
       shell_quote(path.native()));
}

std::size_t text_length(std::string_view bytes) {
  return std::min(valid_utf8_length(bytes), bytes.find('\0'));
}

}  // namespace

bool is_quick_to_read(const fs::path& path) {
  // Not across a mount, since a run may be on a network.
  const open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_XDEV};
  const Fd found(
      static_cast<int>(::syscall(SYS_openat2, AT_FDCWD, path.c_str(), &how, sizeof how)));
  if (!found) return false;
  const struct stat status = stat_of(found);
  if (!S_ISREG(status.st_mode) || std::cmp_greater(status.st_size, max_page_bytes)) return false;
  // Anything but text takes another program to look at.
  const std::string bytes = read_all(open_path(path, reading_flags()).get(), max_page_bytes);
  return text_length(bytes) == bytes.size() && !is_picture(bytes);
}

Frame read_page(const Launcher& launcher, const fs::path& path, std::uint64_t offset,
                std::uint64_t limit) {
  const Fd file = open_path(path, reading_flags());
  const struct stat status = stat_of(file);
  FilePage page{.path = path, .bytes = static_cast<std::uint64_t>(status.st_size)};
  const auto reply = [&](FileKind kind, std::string content) {
    page.kind = kind;
    return Frame{page, std::move(content)};
  };
  if (S_ISDIR(status.st_mode)) {
    return reply(FileKind::folder, list_entries(file, offset, limit, page));
  }
  if (!S_ISREG(status.st_mode)) {
    fail(ErrorCode::invalid, "{} is {}, not a regular file; use bash to read from it",
         path.native(), S_ISFIFO(status.st_mode) ? "a named pipe (FIFO)" : "a device");
  }

  const std::string start = read_all(file.get(), 16 * kib);
  if (is_picture(start)) {
    return reply(FileKind::image, preview_picture(launcher, path, max_picture_bytes));
  }
  const bool starts_as_text = !start.contains('\0');
  std::string text =
      starts_as_text ? take_lines(window_at(file, start, offset), limit, page) : start;
  const std::size_t readable_length = text_length(text);
  if (readable_length == text.size()) return reply(FileKind::text, std::move(text));

  const std::string encoding = identify(launcher, text, "--mime-encoding");
  const std::uint64_t line = (starts_as_text ? offset - 1 : 0) + line_at(text, readable_length);
  if (encoding != "binary") refuse_encoding(path, line, encoding);
  const std::string kind = identify(launcher, start, "--no-pad");
  // A crash leaves runs of NULs in a log, which is no less a log for it.
  std::string without_nuls = start;
  std::erase(without_nuls, '\0');
  if ((starts_as_text || kind == "data") &&
      identify(launcher, without_nuls, "--mime-encoding") != "binary") {
    fail(ErrorCode::invalid, "{} has binary data at line {}; read it with bash: cat -v {}",
         path.native(), line, shell_quote(path.native()));
  }
  return reply(FileKind::binary, kind);
}

}  // namespace sandkeep::guest
