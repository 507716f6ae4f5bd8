#include "sandkeep/connectors/failures.hpp"

#include <boost/algorithm/string/predicate.hpp>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"

namespace sandkeep::connectors {
namespace {

constexpr std::size_t max_error_bytes = 4000;

/// MCP has no code for a rate limit, so a server can only say it in words.
bool speaks_of_rate_limit(const std::string& text) {
  constexpr std::array phrases{"rate limit", "rate-limit", "rate_limit",
                               "ratelimit",  "throttled",  "too many requests"};
  return std::ranges::any_of(phrases,
                             [&](const char* phrase) { return boost::icontains(text, phrase); });
}

std::optional<double> retry_after_in(const Json& details) {
  for (const char* key : {"retryAfter", "retry_after"}) {
    const Json& seconds = member_at(details, key);
    if (seconds.is_number() && seconds >= 0) return seconds.get<double>();
  }
  return std::nullopt;
}

Answer answer_for_error(const Json& error, const std::shared_ptr<const Intake>& intake) {
  const std::string words = words_of(error);
  Answer answer{.text = Spool(intake),
                .text_blocks = 1,
                .is_error = true,
                .rate_limited = member_at(error, "code") == 429 || speaks_of_rate_limit(words),
                .retry_after = retry_after_in(member_at(error, "data"))};
  answer.text.append(words);
  answer.text.finish();
  return answer;
}

}  // namespace

std::string words_of(const Json& error) {
  const std::string message = text_at(error, "message");
  return std::string(utf8_prefix(message.empty() ? dump_json(error) : message, max_error_bytes));
}

Answer answer_in(Message reply, const std::shared_ptr<const Intake>& intake) {
  if (reply.envelope.contains("error")) return answer_for_error(reply.envelope["error"], intake);
  const Json& result = reply.envelope["result"];
  if (const std::string type = text_at(result, "resultType"); !type.empty() && type != "complete") {
    fail(ErrorCode::failed, "answered `{}`; sandkeep gives no input and follows no task",
         abbreviate(type));
  }
  Answer& answer = reply.answer;
  answer.is_error = member_at(result, "isError") == true;
  if (answer.is_error) {
    const std::string details = answer.structured.read(0, max_error_bytes);
    answer.rate_limited = speaks_of_rate_limit(answer.text.read(0, max_error_bytes) + details);
    answer.retry_after = retry_after_in(Json::parse(details, nullptr, false));
  }
  return std::move(answer);
}

}  // namespace sandkeep::connectors
