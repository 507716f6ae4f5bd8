#include "sandkeep/memory/store.hpp"

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/memory/search.hpp"

namespace sandkeep::memory {
namespace {

Json facts_of(const Note& note, const std::string& reader) {
  return {{"id", note.id},
          {"scope", note.scope},
          {"kind", note.kind},
          {"author", note.author},
          {"sandbox_id", note.sandbox_id.empty() ? Json() : Json(note.sandbox_id)},
          {"created_at", format_timestamp(note.created_at)},
          {"expires_at", format_timestamp(note.expires_at)},
          {"text", note.text},
          {"deletable", note.deletable_by(reader)}};
}

}  // namespace

Store::Store(fs::path path) : path_(std::move(path)), in_use_(fs::exists(path_)) {}

Task<Note> Store::add(Note note, config::MemoryScope settings) {
  in_use_ = true;
  note.created_at = timestamp_now();
  note.expires_at = note.created_at + settings.retention;
  co_await with_tables([&](Tables& tables) { note.id = tables.add(note, settings.limit); });
  co_return note;
}

Task<Notes> Store::search(View view, std::string query, std::int64_t limit) {
  if (query.size() > max_query_bytes) {
    fail(ErrorCode::invalid, "a query has at most {} bytes; a few telling words work best",
         max_query_bytes);
  }
  Notes notes;
  co_await with_tables([&](Tables& tables) { notes = search_notes(tables, view, query, limit); });
  co_return notes;
}

Task<Notes> Store::preferences(View view, std::int64_t limit) {
  Notes notes;
  co_await with_tables([&](Tables& tables) { notes = tables.preferences(view, limit); });
  co_return notes;
}

Task<Json> Store::list(std::string account, std::string scope, std::string query,
                       std::int64_t limit) {
  if (limit < 1 || limit > max_listed) {
    fail(ErrorCode::invalid, "the limit must be from 1 to {}", max_listed);
  }
  View view{.account = account};
  if (scope == "personal") view.hide(Scope::organization);
  if (scope == "organization") view.hide(Scope::personal);
  Notes notes;
  if (trim(query).empty()) {
    co_await with_tables([&](Tables& tables) { notes = tables.newest(view, limit + 1); });
  } else {
    notes = co_await search(view, query, limit + 1);
  }
  const bool more = std::ssize(notes) > limit;
  if (more) notes.pop_back();
  Json listing = {{"memories", Json::array()}, {"more", more}};
  for (const Note& note : notes) listing["memories"].push_back(facts_of(note, account));
  co_return listing;
}

Task<> Store::remove(std::string account, std::string id) {
  std::optional<Note> note;
  co_await with_tables([&](Tables& tables) {
    note = tables.find(id);
    if (note && note->deletable_by(account)) tables.remove(id);
  });
  if (note && note->deletable_by(account)) co_return;
  if (note && note->scope == Scope::organization) {
    fail(ErrorCode::denied, "Only its author, {}, or the operator may delete it.", note->author);
  }
  fail(ErrorCode::not_found, "There is no memory {}.", quotation(id, 40));
}

Task<> Store::transfer(std::string from, std::string to) {
  co_await with_tables([&](Tables& tables) { tables.transfer(from, to); });
}

Task<> Store::with_tables(std::function<void(Tables&)> work) {
  if (!in_use_) co_return;
  const Turnstile::Turn turn = co_await turns_.enter();
  co_await off_loop([&] {
    if (!tables_) tables_.emplace(path_);
    tables_->remove_expired(timestamp_now());
    work(*tables_);
  });
}

}  // namespace sandkeep::memory
