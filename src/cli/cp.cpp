#include <fcntl.h>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/cli/commands.hpp"
#include "sandkeep/guest/layout.hpp"
#include "sandkeep/guest/transfer.hpp"

namespace sandkeep::cli {
namespace {

constexpr int max_folder_depth = 256;

struct Place {
  /// Empty for the host.
  std::string id;
  fs::path path;
  /// An output, to be read without the sandbox.
  bool on_host = false;
};

/// As with scp, a colon before any slash names the other side.
Place parse_place(const std::string& text) {
  const std::size_t colon = text.find(':');
  if (colon == std::string::npos || colon == 0 || text.find('/') < colon) return {"", text};
  return {text.substr(0, colon), guest::layout::resolve(text.substr(colon + 1))};
}

fs::path last_name(const fs::path& path) {
  return (path / "").lexically_normal().parent_path().filename();
}

void warn_of_skipped(const Frame& listing, const fs::path& folder) {
  if (const std::size_t skipped = listing.body.value("skipped", std::size_t{0})) {
    fmt::print(stderr, "Left out of {}: {}.\n", folder.native(),
               count_of(skipped, "link or special file"));
  }
}

/// Paths travel as JSON, where two names that are not UTF-8 could become one.
void require_utf8(const std::string& path) {
  if (valid_utf8_length(path) == path.size()) return;
  fail(ErrorCode::invalid, "the name of {} is not UTF-8; rename it, or copy an archive",
       dump_json(path));
}

Frame fetch_piece(Context& context, const Place& source, std::uint64_t offset) {
  return context.ask("fetch", {{"id", source.id},
                               {"path", source.path.native()},
                               {"offset", offset},
                               {"on_host", source.on_host}});
}

std::uint64_t stated_size(const Frame& piece) {
  return piece.body.value("stamp", guest::FileStamp()).size;
}

/// A file that keeps growing is taken about as far as it went at the start.
void write_pieces(Context& context, const Place& source, Frame piece, int target) {
  // The files of /proc state no size.
  constexpr std::uint64_t max_unstated = 64 * mib;
  const std::uint64_t size = stated_size(piece);
  for (std::uint64_t offset = 0;; piece = fetch_piece(context, source, offset)) {
    write_all(target, piece.payload, "the copy");
    offset += piece.payload.size();
    if (piece.payload.size() < guest::transfer_chunk || (size > 0 && offset >= size)) return;
    if (size == 0 && offset > max_unstated) {
      fail(ErrorCode::invalid, "{} states no size, and goes on past the limit of {}",
           source.path.native(), format_size(max_unstated));
    }
  }
}

/// A sandbox's listing is untrusted: it yields only plain files and folders, below `target`.
void copy_out(Context& context, const Place& source, const fs::path& target, int depth) {
  if (depth > max_folder_depth)
    fail(ErrorCode::invalid, "folders nest deeper than {}", max_folder_depth);
  require_utf8(source.path);
  // Only the top is the user's choice. Below it, the sandbox would pick which links are followed.
  if (depth > 0 && fs::is_symlink(target)) {
    fail(ErrorCode::invalid, "{} is a link; move it, or copy to another folder",
         dump_json(target.native()));
  }
  Frame first = fetch_piece(context, source, 0);
  if (!first.body.at("folder")) {
    AtomicFile file(target);
    // A sparse file takes its whole size here.
    if (stated_size(first) > free_space(path_of(file.fd()))) {
      fail(ErrorCode::invalid, "there is no room for the {} of {}", format_size(stated_size(first)),
           dump_json(source.path.native()));
    }
    if (first.body.value("executable", false))
      fs::permissions(path_of(file.fd()), fs::perms::owner_exec, fs::perm_options::add);
    write_pieces(context, source, std::move(first), file.fd().get());
    file.commit();
    return;
  }
  fs::create_directories(target);
  warn_of_skipped(first, source.path);
  for (const std::string_view name : split(first.payload, '\0')) {
    if (name.contains('/') || name == "." || name == "..") {
      fail(ErrorCode::invalid, "the sandbox listed an impossible name in {}", source.path.native());
    }
    copy_out(context, {source.id, source.path / name, source.on_host}, target / name, depth + 1);
  }
}

void copy_in(Context& context, const fs::path& source, const Place& target) {
  require_utf8(target.path);
  const Fd file = open_path(source, guest::reading_flags());
  Frame piece = guest::read_piece(file, 0);
  if (piece.body.at("folder")) {
    context.ask("make_folder", {{"id", target.id}, {"path", target.path.native()}});
    warn_of_skipped(piece, source);
    for (const std::string_view name : split(piece.payload, '\0')) {
      copy_in(context, source / name, {target.id, target.path / name});
    }
    return;
  }
  guest::FilePiece header{
      .path = target.path, .upload = random_token(16), .executable = piece.body.at("executable")};
  for (;; piece = guest::read_piece(file, header.offset)) {
    header.last = piece.payload.size() < guest::transfer_chunk;
    Json request = header;
    request["id"] = target.id;
    header.offset += piece.payload.size();
    context.ask("write", std::move(request), std::move(piece.payload));
    if (header.last) return;
  }
}

bool is_sandbox_folder(Context& context, const Place& place) {
  return context.ask("is_folder", {{"id", place.id}, {"path", place.path.native()}}).body;
}

int cp_command(Context& context) {
  const Place source = parse_place(context.text("SOURCE"));
  Place target = parse_place(context.text("DESTINATION"));
  if (source.id.empty() == target.id.empty()) {
    fail(ErrorCode::invalid, "exactly one of the two must be in a sandbox, as ID:PATH");
  }
  const bool into_folder =
      !target.path.has_filename() ||
      (target.id.empty() ? fs::is_directory(target.path) : is_sandbox_folder(context, target));
  if (into_folder) target.path /= last_name(fs::absolute(source.path));
  if (source.id.empty()) {
    copy_in(context, source.path, target);
  } else {
    copy_out(context, source, target.path, 0);
  }
  return 0;
}

}  // namespace

void download(Context& context, const std::string& id, const std::string& path, int target) {
  const Place source{id, path};
  write_pieces(context, source, fetch_piece(context, source, 0), target);
}

void download_outputs(Context& context, const std::string& id, const fs::path& folder) {
  copy_out(context, {id, guest::layout::outputs, true}, folder, 0);
}

void upload(Context& context, const fs::path& source, const std::string& id,
            const fs::path& target) {
  copy_in(context, source, {id, target});
}

Subcommands cp_commands() {
  return {{"cp",
           "Copy a file or folder to or from ID:PATH",
           {{.name = "SOURCE", .required = true}, {.name = "DESTINATION", .required = true}},
           cp_command}};
}

}  // namespace sandkeep::cli
