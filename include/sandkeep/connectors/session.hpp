#pragma once

#include <map>
#include <memory>
#include <string>

#include "sandkeep/connectors/channel.hpp"

namespace sandkeep::connectors {

struct RemoteTool {
  std::string name;
  std::string description;
  Json input_schema;
  bool read_only = false;
};

using RemoteTools = std::map<std::string, RemoteTool>;

/// MCP with one connector, in either era. The connector is let go with the last holder, so calls
/// that are under way end on the session that they began on. Errors are worded as Channel's.
class Session {
 public:
  static Task<std::shared_ptr<Session>> open(Launch launch);

  explicit Session(std::shared_ptr<Channel> channel) : channel_(std::move(channel)) {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { channel_->close(); }

  [[nodiscard]] const Channel& channel() const { return *channel_; }

  /// Asks the connector, through all pages, unless it was asked after `since` and that still holds.
  Task<std::shared_ptr<const RemoteTools>> tools(Deadline since, Duration timeout);
  /// An error that the connector answers with is an Answer too.
  Task<Answer> call(RemoteTool tool, Json arguments, Duration timeout,
                    std::shared_ptr<rpc::Exchange> caller);

 private:
  struct Listing {
    std::shared_ptr<const RemoteTools> tools;
    Deadline asked_at;
    Deadline good_until;
    std::uint64_t tool_changes = 0;
  };

  Task<> greet();
  Task<Listing> list_tools(Duration timeout);
  Task<Message> ask(Request request);

  std::shared_ptr<Channel> channel_;
  bool stateless_ = false;
  Listing listing_;
  Turnstile listing_turns_;
};

}  // namespace sandkeep::connectors
