#pragma once

#include "sandkeep/backup/contents.hpp"
#include "sandkeep/backup/ledger.hpp"
#include "sandkeep/sandbox/registry.hpp"

namespace sandkeep::backup {

/// Brings sandboxes' entries up to date, and uploads the archives of those that are at rest. It
/// never holds a sandbox: one that stirs meanwhile costs its copy, and keeps the one before.
class Copier {
 public:
  Copier(sandbox::Registry& registry, const Store& store, Ledger& ledger, Images images);

  void note_change(const std::string& id) { changed_.insert(id); }
  /// Updates the entries of those that have changed, and learns which are due.
  Task<> review();
  /// Starts copying some of those that are due.
  void proceed();
  /// Goes on until all that are due now are copied, have failed or are awake.
  Task<> finish_due(std::function<bool()> may_go_on);

  /// Whether the entry's archives show the sandbox as it is.
  bool is_current(const sandbox::SandboxRecord& record, const Entry& entry);
  [[nodiscard]] std::uint64_t count_due() const { return due_.size(); }
  [[nodiscard]] const std::map<std::string, std::string>& failures() const { return failures_; }

 private:
  sandbox::SandboxRecord record_of(const std::string& id);
  [[nodiscard]] sandbox::Folders folders_of(const std::string& id) const;
  [[nodiscard]] bool at_rest(const std::string& id) const;
  void update_entry(const std::string& id);
  Task<> attempt(std::string id);
  Task<> copy(std::string id);
  Task<> copy_shared(std::string id);
  Task<Parts> copy_own(sandbox::SandboxRecord record, Moment moment, std::stop_token stop,
                       std::vector<std::string>& written);

  sandbox::Registry& registry_;
  sandbox::Records& records_ = registry_.host().records;
  fs::path state_dir_ = registry_.host().config.current()->state_dir;
  const Store& store_;
  Ledger& ledger_;
  Images images_;
  std::set<std::string> changed_;
  /// With the time from which each may be tried.
  std::map<std::string, Deadline> due_;
  std::set<std::string> under_way_;
  std::map<std::string, std::string> failures_;
  Turnstile reviews_;
  Turnstile shared_turns_;
};

}  // namespace sandkeep::backup
