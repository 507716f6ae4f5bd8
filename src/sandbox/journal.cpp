#include "sandkeep/sandbox/journal.hpp"

#include <fcntl.h>

#include <algorithm>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/guest/layout.hpp"
#include "sandkeep/guest/secrets.hpp"
#include "sandkeep/sandbox/log.hpp"
#include "sandkeep/sandbox/secret_values.hpp"

namespace sandkeep::sandbox {
namespace {

/// From here on, files' contents are left out.
constexpr std::uint64_t max_journal_with_contents = 128 * mib;

fs::path journal_file(const Folders& folders) {
  return folders.history / "journal";
}

}  // namespace

Event write_event(const guest::FilePiece& piece, std::string_view bytes, const Details& details) {
  Event event{.kind = EventKind::write,
              .path = guest::layout::resolve(piece.path).lexically_normal(),
              .inlined = piece.offset == 0 && bytes.size() <= max_journaled_content,
              .append = piece.append,
              .executable = piece.executable};
  if (event.inlined) {
    const guest::Secrets secrets(read_secrets(details).found);
    event.content = encode_base64(secrets.mask().replace(std::string(bytes)));
  }
  return event;
}

void append_event(const Folders& folders, Event event) try {
  event.at_ms = timestamp_now().time_since_epoch().count();
  fs::create_directories(folders.history);
  const Fd journal = open_path(journal_file(folders), O_WRONLY | O_CREAT | O_APPEND, 0600);
  if (std::cmp_greater(stat_of(journal).st_size, max_journal_with_contents)) {
    event.content.clear();
    event.inlined = false;
  }
  // The break comes first, so that a line which a crash cut short spoils no other.
  write_all(journal.get(), "\n" + dump_json(event), "the journal");
} catch (const std::exception& error) {
  log_warning(fmt::format("{}: {}", folders.home.filename().native(), error.what()));
}

std::vector<Event> read_journal(const Folders& folders) {
  const std::string journal = try_read_file(journal_file(folders)).value_or("");
  std::vector<Event> events;
  for (const std::string_view line : split(journal, '\n')) {
    const Json stored = Json::parse(line, nullptr, false);
    if (!stored.is_object()) continue;
    Event event = stored;
    const auto place = std::ranges::upper_bound(events, event.after_step, {}, &Event::after_step);
    events.insert(place, std::move(event));
  }
  return events;
}

}  // namespace sandkeep::sandbox
