#include "sandkeep/accounts/fetch_json.hpp"

#include "sandkeep/base/error.hpp"
#include "sandkeep/egress/web_call.hpp"

namespace sandkeep::accounts {

Task<Json> fetch_json(config::SecureUrl url, fs::path ca_file, Deadline deadline) {
  const std::string address = url.origin() + url.target;
  egress::WebCall call(
      {url.tls, url.authority, std::move(ca_file), egress::Upstream::from_environment()}, deadline);
  unsigned status = 0;
  std::string body;
  try {
    co_await call.connect();
    status = co_await call.send("GET", url.target, {{"Accept", "application/json"}}, {});
    body = co_await call.read_body(mib);
    if (body.size() > mib)
      fail(ErrorCode::unavailable, "it is over the limit of {}", format_size(mib));
  } catch (const Error& error) {
    fail(ErrorCode::unavailable, "cannot get {}: {}", address, error.what());
  }
  if (status != 200) fail(ErrorCode::not_found, "{} answered {}", address, status);
  if (!Json::accept(body) || !parse_json(body).is_object()) {
    fail(ErrorCode::not_found, "{} is not a JSON object", address);
  }
  co_return parse_json(body);
}

}  // namespace sandkeep::accounts
