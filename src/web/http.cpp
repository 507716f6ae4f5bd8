#include "sandkeep/web/http.hpp"

#include <strings.h>
#include <sys/uio.h>

#include <algorithm>

#include "sandkeep/base/files.hpp"

namespace sandkeep::web {
namespace {

auto is_named(std::string_view name) {
  return [name](const Headers::Field& field) {
    return field.first.size() == name.size() &&
           ::strncasecmp(field.first.data(), name.data(), name.size()) == 0;
  };
}

Task<std::string> read_part_of(std::shared_ptr<Fd> file, std::uint64_t offset, std::size_t wanted) {
  std::string bytes(wanted, '\0');
  const auto read_with = [&](int flags) {
    const iovec space{bytes.data(), wanted};
    return ::preadv2(file->get(), &space, 1, static_cast<off_t>(offset), flags);
  };
  // What is in the page cache needs no thread.
  ssize_t count = read_with(RWF_NOWAIT);
  if (count <= 0) count = co_await off_loop([&] { return check(read_with(0), "read a file"); });
  bytes.resize(count);
  co_return bytes;
}

}  // namespace

std::optional<std::string_view> Headers::find(std::string_view name) const {
  const auto field = std::ranges::find_if(fields_, is_named(name));
  if (field == fields_.end()) return std::nullopt;
  return field->second;
}

std::string_view Headers::operator[](std::string_view name) const {
  return find(name).value_or("");
}

std::size_t Headers::count(std::string_view name) const {
  return std::ranges::count_if(fields_, is_named(name));
}

void Headers::add(std::string name, std::string value) {
  if (std::ranges::any_of(value, [](unsigned char byte) { return byte < ' ' && byte != '\t'; })) {
    fail(ErrorCode::invalid, "the header {} cannot hold a control character", name);
  }
  fields_.emplace_back(std::move(name), std::move(value));
}

void Headers::set(std::string name, std::string value) {
  std::erase_if(fields_, is_named(name));
  add(std::move(name), std::move(value));
}

std::string Request::parameter(const std::string& name) const {
  const auto found = query.find(name);
  return found == query.end() ? "" : found->second;
}

Task<bool> EventStream::send(std::string_view event, const Json& data) {
  return send_text(event, dump_json(data));
}

Task<bool> EventStream::send_text(std::string_view event, std::string_view line) {
  return write(fmt::format("event: {}\ndata: {}\n\n", event, line));
}

Task<bool> EventStream::keep_alive() {
  return write(":\n\n");
}

Response respond(std::string content_type, std::string body, Status status) {
  Response response{.status = status, .body = std::move(body)};
  response.headers.add("Content-Type", std::move(content_type));
  return response;
}

Response respond_json(const Json& body, Status status) {
  return respond("application/json", dump_json(body), status);
}

Response respond_events(Events events) {
  Response response{.body = std::move(events)};
  response.headers.add("Content-Type", "text/event-stream");
  response.headers.add("X-Accel-Buffering", "no");
  return response;
}

Response respond_download(std::string content_type, Download download) {
  Response response{.body = std::move(download)};
  response.headers.add("Content-Type", std::move(content_type));
  return response;
}

Response respond_file(std::string content_type, Fd file) {
  const struct stat facts = stat_of(file);
  if (!S_ISREG(facts.st_mode)) fail(ErrorCode::invalid, "only a regular file can be downloaded");
  const auto shared = std::make_shared<Fd>(std::move(file));
  Response response = respond_download(
      std::move(content_type),
      {static_cast<std::uint64_t>(facts.st_size), std::bind_front(read_part_of, shared)});
  response.headers.add("ETag", fmt::format(R"("{:x}-{:x}-{:x}")", facts.st_size,
                                           facts.st_ctim.tv_sec, facts.st_ctim.tv_nsec));
  return response;
}

Response refuse(Status status, std::string_view message) {
  return respond_json({{"error", message}}, status);
}

Status status_of(const Error& error) {
  switch (error.code()) {
    case ErrorCode::invalid:
      return Status::bad_request;
    case ErrorCode::denied:
      return Status::forbidden;
    case ErrorCode::not_found:
      return Status::not_found;
    case ErrorCode::unavailable:
      return Status::unavailable;
    case ErrorCode::disconnected:
      return Status::bad_gateway;
    default:
      return Status::internal_error;
  }
}

}  // namespace sandkeep::web
