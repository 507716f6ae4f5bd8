#include "sandkeep/web/sending.hpp"

#include <fmt/chrono.h>

#include "sandkeep/web/codec.hpp"
#include "sandkeep/web/ranges.hpp"

namespace sandkeep::web {
namespace {

constexpr std::uint64_t download_piece_bytes = mib;

/// The part of a download to send. Sets the status and headers that say so.
ByteRange select_range(const Request& request, Response& response, std::uint64_t size) {
  response.headers.set("Accept-Ranges", "bytes");
  const auto version = request.headers.find("If-Range");
  const bool changed = version && version != response.headers.find("ETag");
  const std::optional<ByteRange> range = parse_range(request.headers["Range"], size);
  if (!range || changed || response.status != Status::ok) return {0, size};
  const bool empty = range->begin == range->end;
  response.status = empty ? Status::range_not_satisfiable : Status::partial_content;
  response.headers.set("Content-Range",
                       empty ? fmt::format("bytes */{}", size)
                             : fmt::format("bytes {}-{}/{}", range->begin, range->end - 1, size));
  return *range;
}

const std::string& date_now() {
  static std::time_t formatted_at = 0;
  static std::string text;
  if (const std::time_t now = std::time(nullptr); std::exchange(formatted_at, now) != now) {
    text = fmt::format("{:%a, %d %b %Y %H:%M:%S} GMT", fmt::gmtime(now));
  }
  return text;
}

void add_usual_headers(Headers& headers, Afterwards afterwards) {
  headers.add("Date", date_now());
  headers.set("X-Content-Type-Options", "nosniff");
  if (!headers.find("Cache-Control")) headers.add("Cache-Control", "no-store");
  if (afterwards == Afterwards::close) headers.set("Connection", "close");
}

std::string head_for_length(Response& response, std::uint64_t length) {
  if (response.status != Status::no_content && response.status != Status::not_modified) {
    response.headers.set("Content-Length", std::to_string(length));
  }
  return format_head(response.status, response.headers);
}

/// On a connection that closes afterwards there are no chunks, which HTTP/1.0 does not know.
class WireEvents final : public EventStream {
 public:
  WireEvents(Wire& wire, bool chunked) : wire_(wire), chunked_(chunked) {}

  Task<bool> write(std::string bytes) override {
    if (chunked_) bytes = format_chunk(bytes);
    co_return co_await wire_.write(bytes);
  }

 private:
  Wire& wire_;
  bool chunked_;
};

Task<bool> send_text(Wire& wire, const Request& request, Response& response) {
  const std::string& body = std::get<std::string>(response.body);
  std::string bytes = head_for_length(response, body.size());
  if (request.method != "HEAD") bytes += body;
  response.body = {};
  co_return co_await wire.write(bytes);
}

Task<bool> send_download(Wire& wire, const Request& request, Response& response) {
  const Download& download = std::get<Download>(response.body);
  ByteRange range = select_range(request, response, download.size);
  const std::string head = head_for_length(response, range.end - range.begin);
  if (!co_await wire.write(head)) co_return false;
  while (range.begin < range.end && request.method != "HEAD") {
    const std::size_t wanted = std::min(download_piece_bytes, range.end - range.begin);
    std::string piece = co_await download.read(range.begin, wanted);
    piece.resize(std::min<std::size_t>(piece.size(), range.end - range.begin));
    if (piece.empty() || !co_await wire.write(piece)) co_return false;
    range.begin += piece.size();
  }
  co_return true;
}

Task<bool> send_events(Wire& wire, const Request& request, Response& response, bool chunked) {
  if (chunked) response.headers.set("Transfer-Encoding", "chunked");
  const std::string head = format_head(response.status, response.headers);
  const bool opened = co_await wire.write(head);
  if (request.method == "HEAD") co_return opened;
  // Even for a client that has gone, so that the task can let go of what it holds.
  WireEvents stream(wire, chunked);
  co_await std::get<Events>(response.body)(stream);
  co_return co_await stream.write("");
}

}  // namespace

Task<bool> send_response(Wire& wire, const Request& request, Response& response,
                         Afterwards afterwards) {
  add_usual_headers(response.headers, afterwards);
  if (std::holds_alternative<std::string>(response.body)) return send_text(wire, request, response);
  if (std::holds_alternative<Download>(response.body))
    return send_download(wire, request, response);
  return send_events(wire, request, response, afterwards == Afterwards::keep_open);
}

}  // namespace sandkeep::web
