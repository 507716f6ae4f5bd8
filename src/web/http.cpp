#include "sandkeep/web/http.hpp"

#include <strings.h>

#include <algorithm>

namespace sandkeep::web {
namespace {

auto is_named(std::string_view name) {
  return [name](const Headers::Field& field) {
    return field.first.size() == name.size() &&
           ::strncasecmp(field.first.data(), name.data(), name.size()) == 0;
  };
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
