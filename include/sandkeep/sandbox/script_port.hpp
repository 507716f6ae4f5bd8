#pragma once

#include <functional>
#include <memory>

#include "sandkeep/base/async.hpp"
#include "sandkeep/base/fd.hpp"

namespace sandkeep::sandbox {

inline constexpr const char* script_address = "@sandkeep-scripts";

/// Listens in the calling thread's network namespace. Empty if a step has taken the address.
Fd listen_for_scripts();

/// Where a sandbox's scripts reach the daemon, whatever its network policy. It stops listening when
/// it is destroyed.
class ScriptPort {
 public:
  using Attendant = std::function<Task<>(Fd connection)>;

  /// Connections over the limit wait in the listener's queue.
  static constexpr std::size_t max_connections = 16;

  ScriptPort(Fd listener, Attendant attendant);
  ScriptPort(const ScriptPort&) = delete;
  ScriptPort& operator=(const ScriptPort&) = delete;
  ~ScriptPort();

 private:
  class Acceptor;
  std::shared_ptr<Acceptor> acceptor_;
};

}  // namespace sandkeep::sandbox
