#include "sandkeep/accounts/issuer.hpp"

#include "sandkeep/accounts/fetch_json.hpp"
#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/sandbox/log.hpp"

namespace sandkeep::accounts {
namespace {

constexpr Duration fetch_timeout = std::chrono::seconds(10);
constexpr Duration fetch_interval = std::chrono::seconds(1);
/// How long old keys go on serving while the issuer cannot be reached.
constexpr Duration outage_allowance = std::chrono::hours(1);

}  // namespace

Task<> Issuer::verify(const Jwt& token) {
  const auto now = Deadline::clock::now;
  const auto is_signed = [&] {
    return now() < fresh_until_ + outage_allowance && keys_.has_signed(token);
  };
  const bool fresh = now() < fresh_until_;
  const bool known = is_signed();
  if (fresh && known) co_return;
  if (!fresh || token.key_id.empty() || !keys_.has(token.key_id)) {
    const std::uint64_t before = fetches_;
    if (!std::exchange(fetching_, true)) start(renew_keys(shared_from_this()));
    // An issuer that is down holds up nobody whom its old keys can vouch for.
    if (known && !problem_.empty()) co_return;
    co_await fetched_.wait(
        [&] { return fetches_ != before; },
        deadline_in(known ? 3 * fetch_interval : fetch_interval + fetch_timeout));
    if (is_signed()) co_return;
    if (!problem_.empty() || fetches_ == before) {
      fail(ErrorCode::unavailable,
           "the issuer's keys cannot be fetched; the daemon's log says why");
    }
  }
  fail(ErrorCode::invalid, "none of the issuer's keys signed the token");
}

Task<> Issuer::renew_keys(std::shared_ptr<Issuer> self) {
  co_await sleep_for(std::chrono::ceil<Duration>(self->next_fetch_at_ - Deadline::clock::now()));
  try {
    self->keys_ = co_await self->fetch_keys();
    self->fresh_until_ = deadline_in(self->settings_.key_refresh);
    self->problem_.clear();
  } catch (const std::exception& error) {
    if (std::exchange(self->problem_, error.what()) != error.what()) {
      sandbox::log_warning("OAuth: " + abbreviate(error.what(), 1000));
    }
  }
  self->next_fetch_at_ = deadline_in(fetch_interval);
  self->fetching_ = false;
  ++self->fetches_;
  self->fetched_.notify_all();
}

Task<KeySet> Issuer::fetch_keys() {
  const Deadline deadline = deadline_in(fetch_timeout);
  const Json metadata = co_await discover(deadline);
  if (const Json named = metadata.value("issuer", Json()); named != settings_.issuer) {
    fail(ErrorCode::invalid, "the issuer calls itself {}, not {}", dump_json(named),
         settings_.issuer);
  }
  config::SecureUrl place;
  try {
    place = config::SecureUrl::parse(metadata.value("jwks_uri", ""));
  } catch (const Error& error) {
    fail(ErrorCode::invalid, "the issuer's jwks_uri {}", error.what());
  }
  if (!place.tls && config::SecureUrl::parse(settings_.issuer).tls) {
    fail(ErrorCode::invalid, "the issuer's jwks_uri must be https, as the issuer is");
  }
  co_return KeySet(co_await fetch_json(std::move(place), settings_.ca_file, deadline));
}

/// OpenID Connect puts its well-known path after the issuer's, and RFC 8414 before it.
Task<Json> Issuer::discover(Deadline deadline) const {
  config::SecureUrl url = config::SecureUrl::parse(settings_.issuer);
  std::string path = url.target;
  if (path.ends_with('/')) path.pop_back();
  try {
    url.target = path + "/.well-known/openid-configuration";
    co_return co_await fetch_json(url, settings_.ca_file, deadline);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::not_found) throw;
  }
  url.target = "/.well-known/oauth-authorization-server" + path;
  co_return co_await fetch_json(url, settings_.ca_file, deadline);
}

}  // namespace sandkeep::accounts
