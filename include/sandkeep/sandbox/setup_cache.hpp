#pragma once

#include "sandkeep/sandbox/records.hpp"

namespace sandkeep::sandbox {

/// Digests all that a setup script's result may depend on.
std::string setup_cache_key(const std::string& account, const Details& details,
                            const guest::NamedValues& secrets);

/// What setup scripts wrote, as layers that never change and that sandboxes share. A layer stays
/// for as long as it is offered or any sandbox lies on it.
class SetupCache {
 public:
  SetupCache(Records& records, fs::path folder);

  /// Gives `setup` the result that is cached under its key, if there is one.
  void reuse(Setup& setup, Timestamp now);
  /// Takes over the folder `written` from a sandbox that is not running, and returns `setup` with
  /// that as its layer.
  Task<Setup> add(Setup setup, fs::path written, Timestamp now);
  Task<> remove_unused(Timestamp now);

 private:
  Records& records_;
  fs::path folder_;
  Turnstile turns_;
};

}  // namespace sandkeep::sandbox
