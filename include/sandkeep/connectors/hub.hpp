#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "sandkeep/config/config_file.hpp"
#include "sandkeep/connectors/session.hpp"

namespace sandkeep::connectors {

inline constexpr std::size_t max_calls_per_connector = 16;

/// What one connector has for an account.
struct Offer {
  std::string connector;
  std::vector<RemoteTool> tools;
  /// How many of its tools the configuration holds back.
  std::size_t withheld = 0;
  /// Why it could not be asked.
  std::string failure;
};

struct ToolCall {
  std::string account;
  /// CONNECTOR.TOOL
  std::string tool;
  Json arguments;
};

using PendingAnswer = Pending<std::shared_ptr<const Answer>>;

/// A daemon's connectors. Each starts at its first use, and again once it has failed or its
/// settings have changed.
class Hub {
 public:
  Hub(config::ConfigFile& config, Log log) : config_(config), log_(std::move(log)) {}

  /// Asks all of the account's connectors at once, and waits until `deadline` for them.
  Task<std::vector<Offer>> offers(std::string account, Deadline deadline);

  /// Throws `unavailable` if sending the call again can do no harm, and `disconnected` if it may
  /// have had effects.
  Task<std::shared_ptr<const Answer>> call(ToolCall call, std::shared_ptr<rpc::Exchange> caller);

  /// Throws unless the configuration still offers the tool to the account. Asks no connector.
  void require_offered(const ToolCall& call, bool read_only) const;

  /// Keeps a call whose answer could not be handed over, so that the same call, made again within
  /// a while of its end, gets that answer and has no second effect.
  void park(const ToolCall& call, PendingAnswer answer);
  [[nodiscard]] std::optional<PendingAnswer> find_parked(const ToolCall& call) const;
  void unpark(const ToolCall& call);

 private:
  struct Slot {
    std::string signature;
    std::optional<Pending<std::shared_ptr<Session>>> session;
    std::size_t calls = 0;
    Condition freed;
  };

  struct Parked {
    PendingAnswer answer;
    Deadline dropped_at = never;
  };

  /// A connector that runs, and its tools.
  struct Link {
    std::shared_ptr<Session> session;
    std::shared_ptr<const RemoteTools> tools;
  };

  Task<std::shared_ptr<Session>> session_of(std::string name);
  Task<Link> reach(std::string name, Deadline listed_since, Duration timeout);
  Task<Offer> offer_of(std::string name, config::Connector settings);
  Slot& slot_of(const std::string& name);
  Task<std::shared_ptr<void>> take_place(std::string name, Duration timeout);
  Task<> tend();

  config::ConfigFile& config_;
  Log log_;
  /// Never erased from, so that a waiting call may hold on to one.
  std::map<std::string, Slot> slots_;
  std::map<std::string, Parked> parked_;
};

}  // namespace sandkeep::connectors
