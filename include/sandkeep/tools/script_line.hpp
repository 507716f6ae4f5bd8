#pragma once

#include <memory>
#include <string>

#include "sandkeep/base/rpc.hpp"

namespace sandkeep::tools {

/// A script's connection, which carries one call. The request is a line of JSON. The reply is a
/// line of JSON, and then the bytes of the parts that it lists. The other end is
/// guest/site/sandkeep, in the version that the sandbox started with, so the format only grows.
class ScriptLine : public std::enable_shared_from_this<ScriptLine> {
 public:
  explicit ScriptLine(Fd socket);

  /// Throws `invalid` for one that is too large.
  Task<std::string> read_request();
  /// Cancelled if the script hangs up, as when its step is interrupted.
  std::shared_ptr<rpc::Exchange> watch_caller();
  Task<> write(std::string bytes);
  void close();

 private:
  /// Closes the line unless this is called again in time.
  void be_patient();
  static Task<> cancel_at_hang_up(std::shared_ptr<ScriptLine> self,
                                  std::shared_ptr<rpc::Exchange> caller);

  asio::local::stream_protocol::socket socket_;
  asio::steady_timer patience_{event_loop()};
};

}  // namespace sandkeep::tools
