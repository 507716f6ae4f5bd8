#pragma once

#include "sandkeep/backup/contents.hpp"
#include "sandkeep/backup/ledger.hpp"
#include "sandkeep/sandbox/host.hpp"

namespace sandkeep::backup {

/// Brings restored sandboxes' files from the bucket: at once if they are asked for, and otherwise
/// in the order of their last use.
class Fetcher {
 public:
  Fetcher(sandbox::Host& host, const Store& store, Ledger& ledger);

  /// Returns when none is left.
  Task<> fetch_all();

  // As in sandbox::Copies.
  bool summon(const std::string& id);
  Task<> fetch(std::string id, Deadline deadline);
  void require_here(const std::string& id);

 private:
  struct Failure {
    std::string reason;
    Deadline retry_at;
  };

  void begin(const std::string& id);
  Task<> attempt(std::string id);
  Task<> bring(std::string id);
  Task<> bring_shared(Part part, fs::path folder);
  Task<> bring_own(sandbox::SandboxRecord record, Parts parts);
  Task<> adopt_steps(sandbox::SandboxRecord record);
  Task<> mark_present(sandbox::SandboxRecord record);
  void require_room(const fs::path& folder, std::uint64_t bytes) const;

  sandbox::Host& host_;
  const Store& store_;
  Ledger& ledger_;
  fs::path state_dir_ = host_.config.current()->state_dir;
  std::set<std::string> wanted_;
  std::size_t at_work_ = 0;
  std::map<std::string, Failure> failures_;
  Condition progressed_;
  Turnstile shared_turns_;
};

}  // namespace sandkeep::backup
