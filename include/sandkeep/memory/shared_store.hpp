#pragma once

#include "sandkeep/cluster/peers.hpp"
#include "sandkeep/memory/store.hpp"

namespace sandkeep::memory {

/// The memories of the whole service, which are in the keeper's Store. See that for each method.
class SharedStore {
 public:
  SharedStore(fs::path path, cluster::Peers& peers);

  [[nodiscard]] bool in_use() const { return peers_.self() != cluster::keeper || own_.in_use(); }

  Task<Note> add(Note note, config::MemoryScope settings);
  Task<Notes> search(View view, std::string query, std::int64_t limit);
  Task<Notes> preferences(View view, std::int64_t limit);
  Task<Json> list(std::string account, std::string scope, std::string query, std::int64_t limit);
  Task<> remove(std::string account, std::string id);
  Task<> transfer(std::string from, std::string to);

 private:
  Task<Json> ask(std::string method, Json request);
  Task<Json> answer(Json request);

  cluster::Peers& peers_;
  Store own_;
};

}  // namespace sandkeep::memory
