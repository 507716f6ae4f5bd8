#include "sandkeep/web/explorer_page.hpp"

#include <algorithm>

#include "sandkeep/base/crypto.hpp"
#include "sandkeep/web/explorer_page_files.hpp"

namespace sandkeep::web::explorer {
namespace {

/// Trusted types with no policy make the browser refuse every way of turning text into markup.
constexpr const char* page_policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'";

const char* page_type_of(std::string_view name) {
  if (name.ends_with(".js")) return "text/javascript; charset=utf-8";
  if (name.ends_with(".css")) return "text/css; charset=utf-8";
  return name.ends_with(".svg") ? "image/svg+xml" : "text/html; charset=utf-8";
}

}  // namespace

Task<Response> serve_page(Request& request) {
  const std::string name = request.path == "/" ? "index.html" : request.rest;
  const std::span<const PageFile> files = page_files();
  const auto file = std::ranges::find(files, name, &PageFile::name);
  if (file == files.end()) fail(ErrorCode::not_found, "the page has no such file");

  const std::string tag = fmt::format(R"("{}")", to_hex(sha256(file->bytes).substr(0, 12)));
  Response response = request.headers["If-None-Match"].contains(tag)
                          ? Response{.status = Status::not_modified}
                          : respond(page_type_of(name), std::string(file->bytes));
  response.headers.add("ETag", tag);
  response.headers.add("Cache-Control", "no-cache");
  response.headers.add("Content-Security-Policy", page_policy);
  response.headers.add("Referrer-Policy", "same-origin");
  co_return response;
}

}  // namespace sandkeep::web::explorer
