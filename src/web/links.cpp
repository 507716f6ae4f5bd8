#include "sandkeep/web/links.hpp"

#include "sandkeep/accounts/handouts.hpp"
#include "sandkeep/base/media_type.hpp"
#include "sandkeep/base/percent.hpp"
#include "sandkeep/web/forwarding.hpp"
#include "sandkeep/web/upload.hpp"

namespace sandkeep::web {
namespace {

using accounts::Direction;
using accounts::Directory;
using accounts::Link;

/// Only pictures that can hold no script keep their type. Any other could be loaded by a page of
/// this origin as a script or a style.
std::string inert_type_of(const fs::path& path) {
  const std::string_view type = media_type_of(path);
  return std::string(type.starts_with("image/") && !type.ends_with("+xml") ? type
                                                                           : unknown_media_type);
}

Task<std::string> read_for(Directory& directory, accounts::Identity reader,
                           std::shared_ptr<sandbox::FileSource> file, std::uint64_t offset,
                           std::size_t wanted) {
  directory.require(reader);
  co_return co_await file->read(offset, wanted);
}

accounts::Identity bearer_of(const Link& link) {
  return {link.account, accounts::via_link};
}

Task<Response> send_linked(Directory& directory, Link link) {
  const auto sandbox = directory.registry().find(link.account, link.sandbox);
  co_return respond_attachment(directory, bearer_of(link),
                               co_await sandbox::FileSource::open(sandbox, link.path));
}

void require_whole_file(const Headers& headers) {
  if (headers["Content-Type"].starts_with("multipart/")) {
    fail(ErrorCode::invalid, "send the file itself, as `curl -T FILE` does, and not a form");
  }
  if (headers.find("Content-Range")) {
    fail(ErrorCode::invalid, "an upload cannot be resumed or sent in parts; send the whole file");
  }
  // HTTP takes such a request to have no body, which would empty the file.
  if (!headers.find("Content-Length") && !headers.find("Transfer-Encoding")) {
    fail(ErrorCode::invalid, "an upload needs a Content-Length or chunks, as `curl -T FILE` sends");
  }
}

Task<Response> store_linked(Directory& directory, Link link, Request& request) {
  require_whole_file(request.headers);
  // First, so that neither a second request nor a crash can lead to two uploads.
  directory.links().spend(link);
  try {
    co_await directory.store().secure();
    const std::uint64_t bytes = co_await receive_upload(
        request.client, directory.registry().find(link.account, link.sandbox), link.path);
    co_return respond_json({{"path", link.path.native()}, {"bytes", bytes}}, Status::created);
  } catch (const std::exception&) {
    directory.links().refund(link);
    throw;
  }
}

Task<Response> follow_link(Directory& directory, Direction direction, Request& request) {
  cluster::Peers& peers = directory.peers();
  if (const auto home = peers.home_of(request.rest.substr(0, request.rest.find('.')));
      home != peers.self()) {
    co_return co_await forward_request(peers, home, request);
  }
  const std::optional<Link> link = directory.links().verify(direction, request.rest);
  if (!link) co_return refuse(Status::not_found, "there is no such link; check that it is whole");
  const bool expired = timestamp_now() >= link->expires_at;
  if (expired || (direction == Direction::upload && directory.links().is_spent(*link))) {
    co_return refuse(Status::gone, fmt::format("this link has {}; ask for a new one",
                                               expired ? "expired" : "been used"));
  }
  // No account's name has a space, so whoever has a link cannot use up its owner's own rate.
  request.client.admit("links of " + link->account);
  accounts::Action action{"download", "share_file", link->sandbox, link->path};
  if (direction == Direction::download) {
    co_return co_await directory.perform(bearer_of(*link), action, send_linked(directory, *link));
  }
  if (request.method == "GET" || request.method == "HEAD") co_return upload_page();
  action.name = "upload";
  co_return co_await directory.perform(bearer_of(*link), action,
                                       store_linked(directory, *link, request));
}

}  // namespace

void add_links(Router& router, Directory& directory) {
  const auto add = [&](const char* method, Direction direction) {
    router.add(method, route_of(direction) + "*",
               std::bind_front(follow_link, std::ref(directory), direction));
  };
  add("GET", Direction::download);
  for (const char* method : {"GET", "PUT", "POST"}) add(method, Direction::upload);
}

Response respond_attachment(Directory& directory, accounts::Identity reader,
                            std::shared_ptr<sandbox::FileSource> file) {
  const fs::path& path = file->path();
  Response response = respond_download(
      inert_type_of(path),
      {file->size(), std::bind_front(read_for, std::ref(directory), std::move(reader), file)});
  response.headers.set(
      "Content-Disposition",
      fmt::format(R"(attachment; filename="{}"; filename*=UTF-8''{})", accounts::plain_name(path),
                  percent_encode(path.filename().native())));
  response.headers.set("Content-Security-Policy", "default-src 'none'; sandbox");
  response.headers.set("ETag", fmt::format(R"("{}")", file->version()));
  return response;
}

}  // namespace sandkeep::web
