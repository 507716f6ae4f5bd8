#include "sandkeep/web/transaction.hpp"

#include <strings.h>

#include "sandkeep/sandbox/log.hpp"
#include "sandkeep/web/origins.hpp"
#include "sandkeep/web/sending.hpp"

namespace sandkeep::web {
namespace {

using std::chrono::seconds;

constexpr std::size_t head_read_bytes = 8 * kib;
constexpr std::size_t body_read_bytes = 256 * kib;
/// A response up to this size is not counted among the buffers.
constexpr std::size_t small_response_bytes = 256 * kib;
/// What each byte of a body earns, which makes the least speed 1000 bytes a second.
constexpr Duration patience_per_byte{1};

Response refuse_for_now(Status status, const std::string& message, seconds retry_after) {
  Response response = refuse(status, message);
  if (retry_after > seconds::zero()) {
    response.headers.add("Retry-After", std::to_string(retry_after.count()));
  }
  return response;
}

}  // namespace

Transaction::Transaction(Site& site, Wire& wire, std::string& inbox)
    : site_(site),
      wire_(wire),
      inbox_(inbox),
      config_(site.config.current()),
      request_{.client = *this, .peer = wire.peer()},
      patience_(config_->serving.client_timeout) {
  site.latest = config_;
}

Task<bool> Transaction::run() {
  Response response = co_await handle_or_refuse();
  charge(response);
  share_with_origin(request_, config_->serving, response);
  const bool reusable = head_read_ && parser_.keep_alive() && !site_.stopping && skip_body();
  const bool sent = co_await send_response(wire_, request_, response,
                                           reusable ? Afterwards::keep_open : Afterwards::close);
  ++site_.responses[response.status];
  if (!sent) wire_.close();
  co_return sent&& reusable;
}

Task<Response> Transaction::handle_or_refuse() {
  Response response;
  try {
    response = co_await handle();
  } catch (const Error& error) {
    response = refuse(status_of(error), error.what());
  } catch (const std::exception& error) {
    sandbox::log_warning(fmt::format("a {} request failed: {}", request_.method, error.what()));
    response = refuse(Status::internal_error, "the server failed; its log says why");
  }
  if (refusal_) response = std::move(*refusal_);
  co_return response;
}

Task<Response> Transaction::handle() {
  co_await read_head();
  const config::Serving& serving = config_->serving;
  if (std::optional<Response> answer = screen(request_, serving)) co_return std::move(*answer);
  if (site_.stopping) abort_with(Status::unavailable, "the server is stopping", seconds(1));
  request_.base_url = serving.public_url;
  if (request_.base_url.empty()) {
    request_.base_url =
        fmt::format("{}://{}", wire_.secure() ? "https" : "http", request_.headers["Host"]);
  }
  Response response = co_await site_.router.dispatch(request_);
  const auto* const text = std::get_if<std::string>(&response.body);
  if (text != nullptr && text->size() > small_response_bytes) hold(text->size());
  co_return response;
}

Task<> Transaction::read_head() {
  while (!parser_.take_head(inbox_, request_)) {
    if (inbox_.size() >= max_head_bytes) {
      abort_with(
          Status::headers_too_large,
          "the request's line and headers are over the limit of " + format_size(max_head_bytes));
    }
    co_await read_more(head_read_bytes);
  }
  head_read_ = true;
  patience_ = config_->serving.client_timeout;
}

Task<> Transaction::read_more(std::size_t most) {
  const Deadline deadline = Deadline::clock::now() + patience_;
  if (!co_await wire_.read(inbox_, most, deadline)) {
    if (wire_.timed_out()) abort_with(Status::request_timeout, "the request came too slowly");
    abort_with(Status::bad_request, "the request was cut short");
  }
  patience_ = deadline - Deadline::clock::now();
}

Task<std::string> Transaction::read_piece(std::uint64_t limit) {
  std::string piece = parser_.take_body(inbox_);
  for (;;) {
    if (parser_.content_length().value_or(body_bytes_ + piece.size()) > limit) {
      abort_with(Status::too_large, "the body is over the limit of " + format_size(limit));
    }
    if (!piece.empty() || parser_.done()) break;
    if (!std::exchange(body_invited_, true) &&
        ::strcasecmp(std::string(request_.headers["Expect"]).c_str(), "100-continue") == 0) {
      co_await wire_.write("HTTP/1.1 100 Continue\r\n\r\n");
    }
    co_await read_more(std::min(body_read_bytes, parser_.content_length().value_or(limit) + kib));
    piece = parser_.take_body(inbox_);
  }
  body_bytes_ += piece.size();
  patience_ = std::min<Deadline::duration>(config_->serving.client_timeout,
                                           patience_ + std::ssize(piece) * patience_per_byte);
  co_return piece;
}

Task<std::string> Transaction::read_body(std::uint64_t limit) {
  std::string body;
  while (!parser_.done()) {
    const std::string piece = co_await read_piece(limit);
    hold(piece.size());
    body += piece;
  }
  co_return body;
}

/// A body that nobody has read must go before the next request, if it is at hand.
bool Transaction::skip_body() {
  try {
    parser_.take_body(inbox_);
    return parser_.done();
  } catch (const Error&) {
    return false;
  }
}

void Transaction::hold(std::uint64_t bytes) {
  if (!buffer_) buffer_.emplace(site_.buffers, account_);
  if (buffer_->take(bytes)) return;
  abort_with(Status::unavailable, "too many large messages are under way at once", seconds(1));
}

void Transaction::admit(const std::string& account) {
  if (admitted()) return;
  account_ = account;
  const double rate = config_->serving.requests_per_second;
  const seconds wait = site_.account_rates.wait_for(account, rate, Deadline::clock::now());
  if (wait > seconds::zero()) {
    abort_with(Status::too_many_requests,
               fmt::format("an account may make {} requests a second", rate), wait);
  }
  if (place_.emplace(site_.open_requests, account).take(1)) return;
  place_.reset();
  abort_with(Status::too_many_requests,
             fmt::format("too many requests are open at once; an account may have {}",
                         site_.open_requests.most_for_one()),
             seconds(1));
}

/// Strangers are limited only in what is refused anyway. Behind a proxy everyone has one address,
/// and a stranger there must not shut the accounts out.
void Transaction::charge(Response& response) {
  const Deadline now = Deadline::clock::now();
  if (admitted()) site_.account_rates.charge(account_, request_.cost, now);
  const bool refused =
      response.status >= Status::bad_request && response.status < Status::internal_error;
  if (!account_.empty() || !head_read_ || !refused) return;
  const seconds wait =
      site_.stranger_rates.wait_for(wire_.peer(), config_->serving.refusals_per_second, now);
  if (wait == seconds::zero()) {
    site_.stranger_rates.charge(wire_.peer(), 1, now);
  } else {
    response = refuse_for_now(Status::too_many_requests,
                              "too many requests from this address have been refused", wait);
  }
}

bool Transaction::gone() {
  return wire_.peer_gone();
}

void Transaction::abort_with(Status status, const std::string& message, seconds retry_after) {
  refusal_ = refuse_for_now(status, message, retry_after);
  throw Error(ErrorCode::unavailable, message);
}

}  // namespace sandkeep::web
