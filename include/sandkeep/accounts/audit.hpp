#pragma once

#include <cstdint>
#include <string>

#include "sandkeep/accounts/identity.hpp"
#include "sandkeep/base/files.hpp"
#include "sandkeep/base/json.hpp"

namespace sandkeep::accounts {

/// What was done. It never holds code, output or a secret.
struct Deed {
  std::string action;
  /// The ID of a sandbox that the account has.
  std::string sandbox;
  /// What else it was done to: a step, a shared file, a token or an account.
  std::string subject;
  /// A step's status, "ok", or the kind of failure.
  std::string outcome = "ok";
};

/// The `outcome` of a deed that threw.
std::string outcome_of(const std::exception& failure);

/// Which entries to read. An empty text matches any.
struct AuditQuery {
  std::string account;
  std::string sandbox;
  std::uint64_t limit = 100;
};
SANDKEEP_JSON(AuditQuery, account, sandbox, limit)

/// One JSON object a line, in files of which the oldest is dropped. An entry costs one write: it
/// survives the daemon's death, but may not survive a power cut.
class AuditLog {
 public:
  /// Keeps all files together within about `max_bytes`.
  AuditLog(fs::path path, std::uint64_t max_bytes)
      : path_(std::move(path)), max_bytes_(max_bytes) {}

  /// A failure goes to the daemon's log, since a full disk must not stop the call that frees it.
  void record(const Identity& who, const Deed& deed);

  /// The latest entries that match, oldest first. Blocks, and may be called from any thread.
  [[nodiscard]] Json read(const AuditQuery& query) const;

 private:
  [[nodiscard]] fs::path path_at(int age) const;
  void append(std::string line);

  fs::path path_;
  std::uint64_t max_bytes_;
  Fd file_;
  std::uint64_t size_ = 0;
  bool failing_ = false;
};

}  // namespace sandkeep::accounts
