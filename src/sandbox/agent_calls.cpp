#include "sandkeep/sandbox/agent_calls.hpp"

#include <map>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/guest/protocol.hpp"

namespace sandkeep::sandbox {
namespace {

constexpr FrameLimits agent_limits{
    .body = 8 * mib, .payload = 16 * mib, .values = 500'000, .body_bytes_per_ms = 8 * kib};
constexpr std::size_t max_agent_text = 4 * kib;
constexpr std::size_t max_agent_output = 64 * kib;
constexpr std::size_t max_agent_items = 1000;
/// For signed numbers, so that sums of them cannot overflow.
constexpr std::int64_t max_agent_number = std::int64_t{1} << 53;

/// What a reply to one operation may be.
struct ReplyForm {
  /// Has each key that is read, with a value of its type. A list has one such item.
  Json model = Json::object();
  std::vector<std::string> required;
  std::size_t payload = 0;
  Duration patience = std::chrono::minutes(5);
};

std::map<std::string, ReplyForm> make_reply_forms() {
  const std::vector<std::string> texts(1);
  const std::vector<guest::LostVariable> lost(1);
  const guest::Inventory inventory{.variables = std::vector<guest::Variable>(1)};
  const guest::Vitals vitals{.jobs = texts};
  const guest::SnapshotReport report{
      .names = texts, .unsaved = lost, .holds = texts, .inventory = inventory};
  const guest::StepResult result{.figures = std::vector<guest::Figure>(1),
                                 .notices = {texts, lost},
                                 .names = texts,
                                 .files = texts};
  const ReplyForm step{result, {"status"}, mib, Duration::max()};
  const Json piece = {
      {"folder", false}, {"executable", false}, {"skipped", 0U}, {"stamp", guest::FileStamp()}};
  return {{"hello", {{{"version", 0}}, {"version"}}},
          {"run", step},
          {"collect", step},
          {"peek", step},
          {"read", {guest::FilePage(), {"kind", "more"}, mib}},
          {"fetch", {piece, {"folder"}, agent_limits.payload}},
          {"write", {{{"path", ""}, {"bytes", 0U}}, {"path", "bytes"}}},
          {"execute", {.payload = agent_limits.payload, .patience = std::chrono::minutes(61)}},
          {"vitals", {vitals}},
          {"inspect",
           {{{"vitals", vitals}, {"step", 0}, {"names", texts}, {"inventory", inventory}},
            {"vitals", "step", "names"}}},
          {"packages", {{{"packages", std::vector<guest::Package>(1)}}, {"packages"}}},
          {"save", {.model = {{"report", report}}, .patience = std::chrono::hours(2)}},
          {"committed", {{{"mapped", ""}}, {"mapped"}}},
          {"terminal", {.model = {{"exit_code", 0}}, .payload = mib}}};
}

const ReplyForm& form_of_reply(const std::string& operation) {
  static const std::map<std::string, ReplyForm> forms = make_reply_forms();
  static const ReplyForm empty;
  const auto found = forms.find(operation);
  return found == forms.end() ? empty : found->second;
}

[[noreturn]] void blame_agent(std::string_view operation, std::string_view fault) {
  fail(ErrorCode::failed,
       "The sandbox's agent broke the protocol in answer to `{}`: {}. The call may or may not have "
       "taken effect. If this goes on, the user can renew the agent with `sandkeep end` and "
       "`sandkeep restore`.",
       operation, fault);
}

bool has_type_of(const Json& value, const Json& model) {
  if (model.type() != Json::value_t::number_integer) return value.type() == model.type();
  if (value.is_number_unsigned()) return value.get<std::uint64_t>() <= max_agent_number;
  return value.is_number_integer() && value.get<std::int64_t>() >= -max_agent_number;
}

/// Cuts what is only shown to size. Lists that say which variables or packages exist stay whole.
void conform(Json& value, const Json& model, std::string_view key, std::string_view operation) {
  if (!has_type_of(value, model)) {
    blame_agent(operation, fmt::format("`{}` has a wrong type or range", key));
  }
  if (model.is_string()) {
    auto& text = value.get_ref<std::string&>();
    text.resize(utf8_prefix(text, key == "output" ? max_agent_output : max_agent_text).size());
  } else if (model.is_array()) {
    auto& items = value.get_ref<Json::array_t&>();
    const bool whole = key == "names" || key == "lost" || key == "unsaved" || key == "packages";
    if (!whole && items.size() > max_agent_items) items.resize(max_agent_items);
    for (Json& item : items) conform(item, model.front(), key, operation);
  } else if (model.is_object()) {
    auto& members = value.get_ref<Json::object_t&>();
    std::erase_if(members, [&](const auto& member) { return !model.contains(member.first); });
    for (auto& [name, member] : members) conform(member, model[name], name, operation);
  }
}

void cap_memory_figures(Json& reply, std::string_view operation, std::uint64_t limit) {
  const auto cap = [&](Json& part, const char* key) {
    if (part.value(key, std::uint64_t{0}) > limit) part[key] = limit;
  };
  if (operation == "vitals") cap(reply, "memory");
  if (operation == "inspect") cap(reply["vitals"], "memory");
}

/// These two are passed on under the published schema of results.
bool fits_result_schema(const Json& reply) {
  const std::string path = reply.value("output_path", "");
  return reply.value("exit_code", 0) <= UINT8_MAX && (path.empty() || path.starts_with('/'));
}

}  // namespace

std::shared_ptr<rpc::Client> agent_client(Fd socket) {
  return rpc::Client::over(std::move(socket), agent_limits, rpc::Reports::refused);
}

Task<Frame> call_agent(std::shared_ptr<rpc::Client> agent, std::string operation, Frame request,
                       Deadline deadline, std::uint64_t memory_limit) {
  const ReplyForm& form = form_of_reply(operation);
  if (form.patience != Duration::max()) deadline = std::min(deadline, deadline_in(form.patience));
  Frame reply;
  try {
    reply = co_await agent->call(operation, std::move(request), deadline);
  } catch (const Error& error) {
    if (!agent->breach().empty()) blame_agent(operation, agent->breach());
    throw Error(error.code() > ErrorCode::denied ? ErrorCode::failed : error.code(),
                std::string(utf8_prefix(error.what(), max_agent_text)));
  } catch (const Json::exception&) {
    blame_agent(operation, "a message is malformed");
  }
  if (reply.payload.size() > form.payload) {
    blame_agent(operation,
                fmt::format("a payload of {} is too large", format_size(reply.payload.size())));
  }
  conform(reply.body, form.model, "body", operation);
  for (const std::string& key : form.required) {
    if (!reply.body.contains(key)) blame_agent(operation, fmt::format("`{}` is missing", key));
  }
  if (!fits_result_schema(reply.body)) blame_agent(operation, "an impossible exit code or path");
  cap_memory_figures(reply.body, operation, memory_limit);
  co_return reply;
}

}  // namespace sandkeep::sandbox
