#include "sandkeep/sandbox/output_copy.hpp"

#include <fcntl.h>

#include <array>
#include <ranges>

#include "sandkeep/base/percent.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/cluster/peers.hpp"
#include "sandkeep/container/trees.hpp"
#include "sandkeep/guest/transfer.hpp"
#include "sandkeep/sandbox/folders.hpp"
#include "sandkeep/sandbox/output_runs.hpp"

namespace sandkeep::sandbox {
namespace {

constexpr const char* survey_service = "survey outputs";
constexpr const char* piece_service = "read output";
constexpr mode_t open_to_all = 0755;

/// Opens the folder that an entry is in, so that no link on the way to it is followed.
struct Spot {
  Spot(const fs::path& root, const std::string& escaped)
      : path(percent_decode(escaped)),
        parent(open_beneath(open_path(root, O_PATH), "." / path.parent_path(), O_PATH)) {}

  [[nodiscard]] fs::path name() const { return path_of(parent) / path.filename(); }

  fs::path path;
  Fd parent;
};

/// Gives `root` the folders and links of `wanted`, and no more. Returns the files to be fetched; an
/// older version of one stays until then. Blocks.
Tree shape_like(const Tree& wanted, const fs::path& root) {
  Tree present = survey_tree(root);
  // A folder's entries go before it.
  for (const auto& [path, entry] : std::views::reverse(present)) {
    const auto kept = wanted.find(path);
    const bool stays = kept != wanted.end() &&
                       (kept->second == entry || (kept->second.is_file() && entry.is_file()));
    if (!stays) fs::remove(Spot(root, path).name());
  }
  Tree lacking;
  for (const auto& [path, entry] : wanted) {
    if (present.contains(path) && present[path] == entry) continue;
    if (entry.is_file()) {
      lacking[path] = entry;
      continue;
    }
    const Spot spot(root, path);
    if (entry.folder) {
      fs::create_directory(spot.name());
      fs::permissions(spot.name(), fs::perms(open_to_all));
    } else {
      fs::create_symlink(percent_decode(entry.link), spot.name());
    }
  }
  return lacking;
}

Task<fs::path> outputs_named_in(const Host& host, const Json& request) {
  return find_outputs_folder(host, request.at("account"), request.at("id"));
}

Task<Json> survey_for_peer(const Host& host, Json request) {
  const fs::path outputs = co_await outputs_named_in(host, request);
  co_return co_await off_loop([&] { return Json(survey_tree(outputs)); });
}

Task<Frame> read_for_peer(const Host& host, Frame request, cluster::Exchange /*exchange*/) {
  const fs::path outputs = co_await outputs_named_in(host, request.body);
  const fs::path path = percent_decode(request.body.at("path").get<std::string>());
  co_return co_await off_loop([&] {
    const Fd file = open_beneath(open_path(outputs, O_PATH), path, guest::reading_flags());
    return guest::read_piece(file, request.body.at("offset"));
  });
}

}  // namespace

OutputCopy::OutputCopy(const Host& host, const SandboxRecord& reader, std::string source_id)
    : host_(host),
      account_(reader.account),
      disk_limit_(reader.details.resources.disk_limit),
      source_id_(std::move(source_id)),
      place_(Folders(host.config.current()->state_dir, reader.id).home / "copies" / source_id_) {}

Task<> OutputCopy::refresh() try {
  const Frame survey = co_await ask_home(survey_service, Json::object());
  const fs::path root = fs::exists(folder_) ? folder_ : place_ / "partial";
  const Tree lacking = co_await off_loop([&] {
    fs::create_directories(root);
    fs::permissions(root, fs::perms(open_to_all));
    return shape_like(survey.body, root);
  });
  co_await require_room(survey.body, lacking);
  const fs::path draft = place_ / "draft";
  for (const auto& [path, entry] : lacking) {
    co_await fetch_file(path, entry, draft);
    co_await off_loop([&] { fs::rename(draft, Spot(root, path).name()); });
  }
  co_await off_loop([&] {
    if (!lacking.empty()) flush_file_system(root);
    fs::rename(root, folder_);
  });
} catch (const Error& error) {
  // Copying changes nothing at the other end, so it may always be tried again.
  fail(error.code() == ErrorCode::disconnected ? ErrorCode::unavailable : error.code(),
       "Cannot copy the outputs of {} from their replica: {}", source_id_, error.what());
}

Task<> OutputCopy::require_room(Tree wanted, Tree lacking) const {
  const auto size_of = [](const Tree& tree) {
    std::uint64_t bytes = 0;
    // A sparse file may claim any size, and the sum must not wrap.
    for (const auto& [path, entry] : tree) bytes += std::min(entry.size, 65536 * gib);
    return bytes;
  };
  const std::uint64_t others = co_await off_loop([&] {
    const std::uint64_t own = container::disk_usage({place_});
    return std::max(container::disk_usage({place_.parent_path()}), own) - own;
  });
  if (others + size_of(wanted) > disk_limit_) {
    fail(ErrorCode::invalid,
         "they take {}, and this sandbox's copies may take {} in all (disk_limit). mount_run with "
         "sandbox_id \"new\" makes a sandbox beside them, which needs no copy.",
         format_size(size_of(wanted)), format_size(disk_limit_));
  }
  require_free(size_of(lacking));
}

void OutputCopy::require_free(std::uint64_t bytes) const {
  if (free_space(place_) >= host_.config.current()->disk_reserve + bytes) return;
  fail(ErrorCode::unavailable, "the host's disk has no room for {}", format_size(bytes));
}

Task<> OutputCopy::fetch_file(std::string path, TreeEntry entry, fs::path draft) {
  const Fd file = open_path(draft, O_WRONLY | O_CREAT | O_TRUNC);
  for (std::uint64_t offset = 0; offset < entry.size;) {
    Frame piece = co_await ask_home(piece_service, {{"path", path}, {"offset", offset}});
    const guest::FileStamp now = piece.body.value("stamp", guest::FileStamp());
    // A log that grows can still be taken as far as it went.
    if (piece.payload.empty() || now.size < entry.size ||
        (now.size == entry.size && now.modified_ns != entry.modified_ns)) {
      fail(ErrorCode::unavailable, "{} changed while it was read; call again",
           abbreviate(path, 400));
    }
    piece.payload.resize(std::min<std::uint64_t>(piece.payload.size(), entry.size - offset));
    require_free(piece.payload.size());
    co_await off_loop([&] { write_all(file.get(), piece.payload, "a copy of outputs"); });
    offset += piece.payload.size();
  }
  constexpr std::uint64_t second = 1'000'000'000;
  const timespec modified{static_cast<time_t>(entry.modified_ns / second),
                          static_cast<long>(entry.modified_ns % second)};
  check(::futimens(file.get(), std::array{modified, modified}.data()), "date", path);
  check(::fchmod(file.get(), entry.executable ? open_to_all : 0644), "open up", path);
}

Task<Frame> OutputCopy::ask_home(const char* service, Json request) {
  request.update({{"account", account_}, {"id", source_id_}});
  return host_.peers.call(host_.peers.home_of(source_id_), service, {std::move(request)});
}

Task<> OutputCopy::remove() const {
  if (fs::exists(place_)) co_await off_loop([&] { container::remove_tree(place_); });
}

void offer_output_files(const Host& host) {
  host.peers.offer_task(survey_service, std::bind_front(survey_for_peer, std::cref(host)));
  host.peers.offer(piece_service, std::bind_front(read_for_peer, std::cref(host)));
}

}  // namespace sandkeep::sandbox
