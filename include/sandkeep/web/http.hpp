#pragma once

// Requests and responses as a handler sees them. Only the server knows how they travel.

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "sandkeep/base/async.hpp"
#include "sandkeep/base/error.hpp"
#include "sandkeep/base/fd.hpp"
#include "sandkeep/base/json.hpp"
#include "sandkeep/base/percent.hpp"

namespace sandkeep::web {

enum class Status : std::uint16_t {
  ok = 200,
  created = 201,
  accepted = 202,
  no_content = 204,
  partial_content = 206,
  not_modified = 304,
  bad_request = 400,
  unauthorized = 401,
  forbidden = 403,
  not_found = 404,
  method_not_allowed = 405,
  not_acceptable = 406,
  request_timeout = 408,
  gone = 410,
  too_large = 413,
  unsupported_media_type = 415,
  range_not_satisfiable = 416,
  too_many_requests = 429,
  headers_too_large = 431,
  internal_error = 500,
  bad_gateway = 502,
  unavailable = 503,
};

/// Names match in any case.
class Headers {
 public:
  using Field = std::pair<std::string, std::string>;

  /// The first value, or nothing.
  [[nodiscard]] std::optional<std::string_view> find(std::string_view name) const;
  /// The first value, or an empty one.
  [[nodiscard]] std::string_view operator[](std::string_view name) const;
  [[nodiscard]] std::size_t count(std::string_view name) const;
  [[nodiscard]] const std::vector<Field>& fields() const { return fields_; }

  /// Throws for a value with a control character, which could end the header.
  void add(std::string name, std::string value);
  /// Adds the field in place of any with that name.
  void set(std::string name, std::string value);

 private:
  std::vector<Field> fields_;
};

/// The other end of a request. When one of these throws, the server answers with the status that
/// fits: 408, 413, 429 or 503.
class Client {
 public:
  virtual ~Client() = default;

  /// The whole body, if it has at most `limit` bytes.
  virtual Task<std::string> read_body(std::uint64_t limit) = 0;
  /// The next piece of a body of at most `limit` bytes. Empty only once all of it has arrived.
  virtual Task<std::string> read_piece(std::uint64_t limit) = 0;
  /// Counts the request against the rate limit of `account`, rather than that of strangers. Whoever
  /// authenticates a request calls it.
  virtual void admit(const std::string& account) = 0;
  /// Counts bytes that are in memory against its account's share, until the request ends. The
  /// server does so itself for bodies that are read or sent whole.
  virtual void hold(std::uint64_t bytes) = 0;
  /// Whether the client has hung up.
  [[nodiscard]] virtual bool gone() = 0;
};

/// Lives until its response has been sent, streams included. Its Host and Origin have been checked.
struct Request {
  Client& client;
  std::string method;
  /// Decoded. It has no NUL and no `.` or `..` segment.
  std::string path;
  /// What follows the route's prefix in `path`.
  std::string rest;
  /// Decoded.
  std::map<std::string, std::string> query;
  Headers headers;
  /// The client's IP address.
  std::string peer;
  /// Where clients reach this server, with no final slash: `public_url` if that is set.
  std::string base_url;
  /// The share of an ordinary request that this one takes of the rate limit.
  double cost = 1;

  /// A value of the query, or an empty one.
  [[nodiscard]] std::string parameter(const std::string& name) const;
};

/// An open stream of server-sent events. Writing returns false once the client has gone.
class EventStream {
 public:
  virtual ~EventStream() = default;

  /// `line` has no line break.
  Task<bool> send_text(std::string_view event, std::string_view line);
  /// Proxies close a stream that says nothing for about a minute.
  Task<bool> keep_alive();

 protected:
  virtual Task<bool> write(std::string bytes) = 0;
};

/// A body of events, which ends when the task does.
using Events = std::function<Task<>(EventStream&)>;

/// A body that is read as it is sent. The server honours Range, If-Range and HEAD for it.
struct Download {
  std::uint64_t size = 0;
  /// Returns some bytes from `offset`. What exceeds `wanted` is dropped; none at all ends the
  /// connection, so that a shortened body never looks whole.
  std::function<Task<std::string>(std::uint64_t offset, std::size_t wanted)> read;
};

/// The server adds `X-Content-Type-Options: nosniff`, and `Cache-Control: no-store` if none is set.
struct Response {
  Status status = Status::ok;
  Headers headers;
  std::variant<std::string, Events, Download> body;
};

Response respond(std::string content_type, std::string body, Status status = Status::ok);
Response respond_json(const Json& body, Status status = Status::ok);
Response respond_events(Events events);
Response respond_download(std::string content_type, Download download);
/// The body is `{"error": message}`.
Response refuse(Status status, std::string_view message);

/// The status for an Error that a handler lets out.
Status status_of(const Error& error);

}  // namespace sandkeep::web
