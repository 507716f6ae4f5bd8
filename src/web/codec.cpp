#include "sandkeep/web/codec.hpp"

#include <algorithm>

#include <boost/beast/core/buffers_to_string.hpp>
#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/chunk_encode.hpp>
#include <boost/beast/http/parser.hpp>

#include "sandkeep/base/text.hpp"

namespace sandkeep::web {
namespace {

namespace http = boost::beast::http;

[[noreturn]] void refuse_syntax(std::string_view reason) {
  fail(ErrorCode::invalid, "the request is not valid HTTP: {}", reason);
}

std::string decode_query_word(std::string_view word) {
  std::string spaced(word);
  std::ranges::replace(spaced, '+', ' ');
  return percent_decode(spaced);
}

void read_target(std::string_view target, Request& request) {
  const std::string_view path = target.substr(0, target.find('?'));
  request.path = percent_decode(path);
  const auto is_dots = [](std::string_view segment) { return segment == "." || segment == ".."; };
  if (!path.starts_with('/') || request.path.contains('\0') ||
      std::ranges::any_of(split(request.path, '/'), is_dots)) {
    refuse_syntax("a path starts with a slash, and has no NUL, `.` or `..`");
  }
  if (path == target) return;
  for (const std::string_view pair : split(target.substr(path.size() + 1), '&')) {
    const std::string_view name = pair.substr(0, pair.find('='));
    request.query.emplace(decode_query_word(name),
                          name == pair ? "" : decode_query_word(pair.substr(name.size() + 1)));
  }
}

}  // namespace

struct RequestParser::State {
  http::request_parser<http::buffer_body> parser;

  void feed(std::string& bytes, std::size_t most) {
    boost::system::error_code error;
    bytes.erase(0, parser.put(asio::buffer(bytes, most), error));
    if (error && error != http::error::need_more) refuse_syntax(error.message());
  }
};

RequestParser::RequestParser() : state_(std::make_unique<State>()) {
  // The caller applies the limits, since each has a status of its own.
  state_->parser.header_limit(2 * max_head_bytes);
  state_->parser.body_limit(std::numeric_limits<std::uint64_t>::max());
}

RequestParser::~RequestParser() = default;

bool RequestParser::take_head(std::string& bytes, Request& request) {
  // Beast would wait for an empty line, which a client that speaks TLS never sends.
  if (!bytes.empty() && !std::isalpha(static_cast<unsigned char>(bytes.front()))) {
    refuse_syntax("it does not start with a method");
  }
  const std::size_t end = std::string_view(bytes).substr(0, max_head_bytes).find("\r\n\r\n");
  if (end == std::string::npos) return false;
  state_->feed(bytes, end + 4);
  if (!state_->parser.is_header_done()) refuse_syntax("its header is broken");

  const auto& head = state_->parser.get();
  // A proxy in front might see the body end elsewhere.
  if (head.count(http::field::transfer_encoding) > 0 && !state_->parser.chunked()) {
    refuse_syntax("the only Transfer-Encoding is chunked");
  }
  request.method = head.method_string();
  for (const auto& field : head) request.headers.add(field.name_string(), field.value());
  read_target(head.target(), request);
  return true;
}

std::string RequestParser::take_body(std::string& bytes) {
  if (done() || bytes.empty()) return {};
  std::string piece(bytes.size(), '\0');
  auto& space = state_->parser.get().body();
  space.data = piece.data();
  space.size = piece.size();
  state_->parser.eager(true);
  state_->feed(bytes, bytes.size());
  if (!done() && bytes.size() > max_head_bytes) refuse_syntax("a chunk's header has no end");
  piece.resize(piece.size() - space.size);
  return piece;
}

bool RequestParser::done() const {
  return state_->parser.is_done();
}

std::optional<std::uint64_t> RequestParser::content_length() const {
  const auto length = state_->parser.content_length();
  return length ? std::optional(*length) : std::nullopt;
}

bool RequestParser::keep_alive() const {
  return state_->parser.keep_alive() && state_->parser.get().version() > 10;
}

std::string format_head(Status status, const Headers& headers) {
  http::fields fields;
  for (const auto& [name, value] : headers.fields()) fields.insert(name, value);
  return boost::beast::buffers_to_string(
      http::fields::writer(fields, 11, std::to_underlying(status)).get());
}

std::string format_chunk(std::string_view bytes) {
  return bytes.empty() ? boost::beast::buffers_to_string(http::make_chunk_last())
                       : boost::beast::buffers_to_string(http::make_chunk(asio::buffer(bytes)));
}

}  // namespace sandkeep::web
