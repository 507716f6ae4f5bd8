#include "sandkeep/connectors/hub.hpp"

#include "sandkeep/base/text.hpp"

namespace sandkeep::connectors {
namespace {

constexpr Duration parking_time = std::chrono::minutes(5);
constexpr std::size_t max_parked = 64;

std::string parking_key(const ToolCall& call) {
  return dump_json(Json::array({call.account, call.tool, call.arguments}));
}

[[noreturn]] void blame(const std::string& name, ErrorCode code, std::string_view words) {
  fail(code, "The connector `{}` {}.{}", name, words.substr(0, words.find_last_not_of('.') + 1),
       code == ErrorCode::disconnected
           ? " The call may or may not have taken effect, and was not repeated."
           : "");
}

/// For a failure after which the call has changed nothing.
ErrorCode harmless(ErrorCode code) {
  return code == ErrorCode::disconnected ? ErrorCode::unavailable : code;
}

bool is_spent(const Pending<std::shared_ptr<Session>>& session) try {
  return session.done() && !session.value()->channel().usable();
} catch (const std::exception&) {
  return true;
}

std::vector<std::string> require_connectors(const config::Config& config,
                                            const std::string& account) {
  std::vector<std::string> names = config.connectors.names_for(account);
  if (names.empty()) fail(ErrorCode::denied, "No connectors are configured for this account.");
  return names;
}

/// CONNECTOR and TOOL, if the account has that connector.
std::pair<std::string, std::string> split_tool_name(const config::Config& config,
                                                    const ToolCall& call) {
  const std::vector<std::string> names = require_connectors(config, call.account);
  const std::size_t dot = call.tool.find('.');
  const std::string name = call.tool.substr(0, dot);
  if (dot == std::string::npos || std::ranges::count(names, name) == 0) {
    fail(ErrorCode::not_found,
         "There is no tool `{}`. A name is CONNECTOR.TOOL, and the connectors are: {}.",
         abbreviate(call.tool), join(names, ", "));
  }
  return {name, call.tool.substr(dot + 1)};
}

void require_listed(const config::Connector& settings, const std::string& connector,
                    const std::string& tool_name, bool read_only) {
  if (settings.offers(tool_name, read_only)) return;
  fail(ErrorCode::denied,
       "`{0}.{1}` is not offered: {2}the operator has not listed it in `tools` of "
       "[connectors.{0}].",
       connector, abbreviate(tool_name), read_only ? "" : "it is not marked read-only, and ");
}

const RemoteTool& offered_tool(const RemoteTools& tools, const config::Connector& settings,
                               const std::string& connector, const std::string& tool_name) {
  const auto tool = tools.find(tool_name);
  if (tool == tools.end()) {
    blame(connector, ErrorCode::not_found,
          fmt::format("has no tool `{}`; `find_tools` lists them", abbreviate(tool_name)));
  }
  require_listed(settings, connector, tool_name, tool->second.read_only);
  return tool->second;
}

}  // namespace

Hub::Slot& Hub::slot_of(const std::string& name) {
  if (slots_.empty()) start(tend());
  return slots_[name];
}

Task<std::shared_ptr<Session>> Hub::session_of(std::string name) {
  const std::shared_ptr<const config::Config> config = config_.current();
  if (!config->connectors.by_name.contains(name)) fail(ErrorCode::not_found, "has been removed");
  Launch launch;
  try {
    launch = Launch::prepare(*config, name, log_);
  } catch (const Error& error) {
    fail(ErrorCode::failed, "lacks a secret: {}", error.what());
  }
  Slot& slot = slot_of(name);
  if (!slot.session || is_spent(*slot.session) || slot.signature != launch.signature()) {
    slot.signature = launch.signature();
    slot.session.emplace(Session::open(std::move(launch)));
  }
  const Pending<std::shared_ptr<Session>> session = *slot.session;
  co_await session.wait();
  co_return session.value();
}

Task<Hub::Link> Hub::reach(std::string name, Deadline listed_since, Duration timeout) {
  for (bool first = true;; first = false) {
    Link link;
    try {
      link.session = co_await session_of(name);
      link.tools = co_await link.session->tools(listed_since, timeout);
      co_return link;
    } catch (const Error& error) {
      if (first && link.session && link.session->channel().expired()) continue;
      blame(name, harmless(error.code()), error.what());
    }
  }
}

Task<Offer> Hub::offer_of(std::string name, config::Connector settings) {
  Offer offer{.connector = name};
  try {
    const Link link = co_await reach(name, Deadline::clock::now(), settings.timeout);
    for (const auto& [tool_name, tool] : *link.tools) {
      if (settings.offers(tool_name, tool.read_only)) offer.tools.push_back(tool);
    }
    offer.withheld = link.tools->size() - offer.tools.size();
  } catch (const Error& error) {
    offer.failure = error.what();
  }
  co_return offer;
}

Task<std::vector<Offer>> Hub::offers(std::string account, Deadline deadline) {
  const std::shared_ptr<const config::Config> config = config_.current();
  std::map<std::string, Pending<Offer>> asked;
  for (const std::string& name : require_connectors(*config, account)) {
    asked.emplace(name, offer_of(name, config->connectors.by_name.at(name)));
  }
  std::vector<Offer> offers;
  for (const auto& [name, offer] : asked) {
    if (co_await offer.wait(deadline)) {
      offers.push_back(offer.value());
    } else {
      offers.push_back({.connector = name,
                        .failure = fmt::format("The connector `{}` has not answered yet.", name)});
    }
  }
  co_return offers;
}

Task<std::shared_ptr<void>> Hub::take_place(std::string name, Duration timeout) {
  Slot& slot = slot_of(name);
  if (!co_await slot.freed.wait([&] { return slot.calls < max_calls_per_connector; },
                                deadline_in(timeout))) {
    blame(name, ErrorCode::unavailable,
          fmt::format("is busy with its limit of {} calls", max_calls_per_connector));
  }
  ++slot.calls;
  co_return std::shared_ptr<void>(nullptr, [&slot](void*) {
    --slot.calls;
    slot.freed.notify_all();
  });
}

Task<std::shared_ptr<const Answer>> Hub::call(ToolCall call,
                                              std::shared_ptr<rpc::Exchange> caller) {
  const std::shared_ptr<const config::Config> config = config_.current();
  const auto [name, tool_name] = split_tool_name(*config, call);
  const config::Connector& settings = config->connectors.by_name.at(name);
  const Deadline began = Deadline::clock::now();
  const std::shared_ptr<void> place = co_await take_place(name, settings.timeout);

  for (bool first = true;; first = false) {
    Link link = co_await reach(name, {}, settings.timeout);
    if (!link.tools->contains(tool_name)) link = co_await reach(name, began, settings.timeout);
    const RemoteTool& tool = offered_tool(*link.tools, settings, name, tool_name);
    if (caller->cancelled) fail(ErrorCode::unavailable, "The call was cancelled before it began.");
    try {
      Answer answer = co_await link.session->call(tool, call.arguments, settings.timeout, caller);
      answer.read_only = tool.read_only;
      co_return std::make_shared<const Answer>(std::move(answer));
    } catch (const Error& error) {
      // The one case of a second sending: the server turned the first away unread.
      const bool unread = error.code() == ErrorCode::unavailable;
      if (first && unread && link.session->channel().expired()) continue;
      blame(name, tool.read_only ? harmless(error.code()) : error.code(), error.what());
    }
  }
}

void Hub::require_offered(const ToolCall& call, bool read_only) const {
  const std::shared_ptr<const config::Config> config = config_.current();
  const auto [name, tool_name] = split_tool_name(*config, call);
  require_listed(config->connectors.by_name.at(name), name, tool_name, read_only);
}

void Hub::park(const ToolCall& call, PendingAnswer answer) {
  if (find_parked(call)) return;
  if (parked_.size() >= max_parked) {
    // One that is still running stays, or fetching it would call the tool again.
    const auto oldest = std::ranges::min_element(parked_, {}, [](const auto& entry) {
      return std::pair(!entry.second.answer.done(), entry.second.dropped_at);
    });
    if (oldest->second.answer.done()) parked_.erase(oldest);
  }
  parked_.emplace(parking_key(call), Parked{std::move(answer)});
}

std::optional<PendingAnswer> Hub::find_parked(const ToolCall& call) const {
  const auto entry = parked_.find(parking_key(call));
  if (entry == parked_.end()) return std::nullopt;
  return entry->second.answer;
}

void Hub::unpark(const ToolCall& call) {
  parked_.erase(parking_key(call));
}

/// Stops the connectors that hung or left the configuration, and drops answers that nobody fetched.
Task<> Hub::tend() {
  for (;;) {
    co_await sleep_for(std::chrono::seconds(1));
    const std::shared_ptr<const config::Config> config = config_.current();
    for (auto& [name, slot] : slots_) {
      const bool removed = !config->connectors.by_name.contains(name);
      if (slot.session && (removed || is_spent(*slot.session))) slot.session.reset();
    }
    const Deadline now = Deadline::clock::now();
    for (auto& [key, parked] : parked_) {
      if (parked.answer.done()) parked.dropped_at = std::min(parked.dropped_at, now + parking_time);
    }
    std::erase_if(parked_, [&](const auto& entry) { return entry.second.dropped_at < now; });
  }
}

}  // namespace sandkeep::connectors
