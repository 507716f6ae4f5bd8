#include "sandkeep/web/explorer_sessions.hpp"

#include <algorithm>

#include "sandkeep/base/crypto.hpp"
#include "sandkeep/base/text.hpp"

namespace sandkeep::web::explorer {
namespace {

constexpr std::chrono::seconds session_lifetime = std::chrono::days(7);
constexpr std::ptrdiff_t max_sessions_of_account = 32;
constexpr std::size_t half_length = 32;
constexpr cluster::IdForm session_keys{"", half_length};
constexpr const char* vouch_service = "vouch for browser";
constexpr const char* sign_out_service = "sign browser out";

/// Cookies are not kept apart by port, so two servers on one host need names of their own.
std::string cookie_name(const Request& request) {
  return "sandkeep-" + to_hex(sha256(request.headers["Host"]).substr(0, 4));
}

std::string_view cookie_of(const Request& request) {
  const std::string prefix = cookie_name(request) + "=";
  for (const std::string_view pair : split(request.headers["Cookie"], ';')) {
    if (trim(pair).starts_with(prefix)) return trim(pair).substr(prefix.size());
  }
  return {};
}

/// With no Path, it goes only to the API.
void set_cookie(Response& response, const Request& request, std::string_view value,
                std::chrono::seconds lifetime) {
  // Not `base_url`: a server with an https address may also be reached by plain HTTP on loopback.
  const bool secure =
      request.headers.find("Origin").value_or(request.base_url).starts_with("https:");
  response.headers.add("Set-Cookie", fmt::format("{}={}; Max-Age={}; HttpOnly; SameSite=Strict{}",
                                                 cookie_name(request), value, lifetime.count(),
                                                 secure ? "; Secure" : ""));
}

std::string session_digest(std::string_view cookie, std::string_view key) {
  return to_hex(sha256(fmt::format("{};{}", cookie, key)));
}

std::string session_digest(const Request& request) {
  return session_digest(cookie_of(request), request.parameter("key"));
}

}  // namespace

Sessions::Sessions(cluster::Peers& peers) : peers_(peers) {
  peers.offer_answer(vouch_service, [this](const std::string& digest) {
    const auto session = std::ranges::find(sessions_, digest, &Session::digest);
    const bool open = session != sessions_.end() && session->expires_at > timestamp_now();
    return open ? Json(session->authorization) : Json();
  });
  peers.offer_answer(sign_out_service, [this](const std::string& digest) {
    return std::erase_if(sessions_, [&](const Session& each) { return each.digest == digest; }) > 0;
  });
}

Response Sessions::open(const Request& request, const std::string& account, Json greeting) {
  const Timestamp now = timestamp_now();
  std::erase_if(sessions_, [&](const Session& session) { return session.expires_at <= now; });
  if (std::ranges::count(sessions_, account, &Session::account) >= max_sessions_of_account) {
    sessions_.erase(std::ranges::find(sessions_, account, &Session::account));
  }
  const std::string cookie = random_token(half_length);
  const std::string key = session_keys.draw(peers_.self());
  sessions_.push_back({.digest = session_digest(cookie, key),
                       .account = account,
                       .authorization = std::string(request.headers["Authorization"]),
                       .expires_at = now + session_lifetime});
  greeting["key"] = key;
  Response response = respond_json(greeting);
  set_cookie(response, request, cookie, session_lifetime);
  return response;
}

Task<> Sessions::vouch_for(Request& request) const {
  const Json authorization = co_await ask_its_replica(vouch_service, request);
  if (authorization.is_string()) request.headers.set("Authorization", authorization);
}

Task<Response> Sessions::close(const Request& request) {
  Response response{.status = Status::no_content};
  const Json closed = co_await ask_its_replica(sign_out_service, request);
  if (closed == true) set_cookie(response, request, "", {});
  co_return response;
}

Task<Json> Sessions::ask_its_replica(const char* service, const Request& request) const {
  const cluster::Ordinal replica = peers_.home_of(request.parameter("key"), session_keys);
  // The sessions of a replica that has been taken away are over.
  return peers_.ask(peers_.ordinals().contains(replica) ? replica : peers_.self(), service,
                    session_digest(request));
}

}  // namespace sandkeep::web::explorer
