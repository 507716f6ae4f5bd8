// What a Sandbox keeps for its export, and what becomes of its outputs once it has closed.

#include "sandkeep/container/trees.hpp"
#include "sandkeep/guest/layout.hpp"
#include "sandkeep/sandbox/log.hpp"
#include "sandkeep/sandbox/sandbox.hpp"

namespace sandkeep::sandbox {

void Sandbox::note_event(Event event) {
  if (event.path.starts_with(guest::layout::rebuild_scratch)) return;
  // What happens during a step goes after it: more often than not, it is meant for the next one.
  event.after_step = steps_.running() ? steps_.unfinished().front()->number : steps_.last_ended();
  append_event(folders_, std::move(event));
}

Task<> Sandbox::export_closed() {
  const Turnstile::Turn turn = co_await power_turns_.enter();
  co_await write_last_export();
}

/// The caller has the turn, so that no purge takes the records away meanwhile.
Task<> Sandbox::write_last_export() {
  export_due_ = false;
  if (record_.phase != Phase::ended && record_.phase != Phase::expired) co_return;
  const fs::path mark = folders_.history / "exported-at-close";
  const std::string closing = std::to_string(record_.closed_at.time_since_epoch().count());
  const bool unused = steps_.last_ended() == 0 && !fs::exists(folders_.history);
  if (unused || try_read_file(mark) == closing) co_return;
  try {
    co_await host_.write_export(shared_from_this());
    write_file(mark, closing);
    host_.records.on_change(id());
  } catch (const std::exception& error) {
    log_warning(fmt::format("{}: no export: {}", id(), error.what()));
  }
}

Task<> Sandbox::remove_outputs() {
  co_await off_loop([&] { container::remove_tree(folders_.outputs); });
  record_.details.outputs_removed = true;
  save();
}

std::string Sandbox::describe_kept_outputs() const {
  const Details& details = record_.details;
  if (details.outputs_removed) return "Its outputs were deleted after outputs_retention.";
  const Timestamp until = record_.closed_at + Duration(details.outputs_retention_ms);
  return fmt::format("Its outputs are kept{}: `sandkeep cp {}:/outputs .` fetches them.",
                     details.outputs_retention_ms == 0 ? "" : " until " + format_timestamp(until),
                     id());
}

}  // namespace sandkeep::sandbox
