#include <algorithm>

#include "sandkeep/accounts/jwt.hpp"
#include "sandkeep/accounts/links.hpp"
#include "sandkeep/base/percent.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/cluster/homes.hpp"
#include "target.hpp"

namespace sandkeep::fuzz {
namespace {

/// A point on P-256 whose private key nobody kept.
constexpr const char* public_keys = R"({"keys":[{"kty":"EC","kid":"k","use":"sig","crv":"P-256",)"
                                    R"("x":"Qis6eLATrqbRVvguI-I4Y2x8ohbpjWWYbR2_dvFV3nk",)"
                                    R"("y":"DpUfl-TnO6SVFjgYSuN8kJ3SsJWgrXAoef1Ih4TxsrM"}]})";

std::string base64url(std::string_view bytes) {
  std::string text = encode_base64(bytes);
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  std::erase(text, '=');
  return text;
}

/// A token as it is, or else its three parts in the clear, a line each.
bool jwt(std::string_view input) {
  static const accounts::KeySet keys(parse_json(public_keys));
  std::string text(input);
  if (input.contains('\n')) {
    const std::array parts{base64url(take_line(input)), base64url(take_line(input)),
                           base64url(input)};
    text = join(parts, ".");
  }
  const auto token = unless_refused([&] { return accounts::Jwt::parse(text); });
  if (!token) return false;
  require(keys.has("k") && !keys.has_signed(*token));
  const auto addressed = unless_refused([&] {
    token->require_addressed("i", "a", Timestamp(std::chrono::seconds(100)));
    return token->has_scope("s");
  });
  require(!addressed || (token->claims.at("iss") == "i" && token->claims.at("exp") > 100));
  return addressed.value_or(false);
}

bool key_set(std::string_view input) {
  const Json document = unless_refused([&] { return parse_json(input); }).value_or(Json());
  return document.is_object() && accounts::KeySet(document).has("k");
}

struct LinkSigner {
  LinkSigner() { records.save({.id = "sb-1", .account = "ana"}); }

  Task<> sign(accounts::Link link, std::string& text) {
    const std::string url = co_await links.sign(link);
    text = percent_decode(url.substr(accounts::route_of(link.direction).size()));
  }

  accounts::Store store{scratch_folder() / "accounts.db"};
  accounts::Roster roster{store};
  sandbox::Records records{scratch_folder() / "records.db"};
  accounts::Links links{store, roster, records};
};

/// Signs a link to the path in the first line, and then overwrites it with the rest but for dots.
bool signed_link(std::string_view input) {
  using enum accounts::Direction;
  static LinkSigner signer;
  const accounts::Link link{download, "sb-1", "/" + take_line(input), Timestamp(Duration(9)),
                            "ana"};
  std::string text;
  run_until_done(signer.sign(link, text));
  require(signer.links.verify(download, text).value().path.native() == link.path.native());
  require(!signer.links.verify(upload, text) && !signer.links.verify(download, input));

  std::string altered = text;
  altered.resize(std::max(text.size(), input.size()));
  for (std::size_t at = 0; at < input.size(); ++at) {
    if (input[at] != '.') altered[at] = input[at];
  }
  require(altered == text || !signer.links.verify(download, altered));
  return true;
}

bool sandbox_id(std::string_view input) {
  const std::optional<config::Ordinal> home = cluster::sandbox_ids.home_of(input);
  if (!home) return false;
  require(*home < config::max_replicas);
  require(cluster::sandbox_ids.home_of(cluster::sandbox_ids.draw(*home)) == home);
  return true;
}

}  // namespace

Targets accounts_targets() {
  return {{"jwt",
           jwt,
           {R"({"alg":"ES256","kid":"k"})"
            "\n"
            R"({"iss":"i","aud":["a"],"exp":200,"nbf":1,"scope":"r s"})"
            "\n" +
                std::string(64, 's'),
            "eyJhbGciOiJSUzI1NiJ9.e30.AA"}},
          {"key-set", key_set, {public_keys, R"({"keys":[{"kty":"RSA","n":"AQAB","e":"AQAB"}]})"}},
          {"sandbox-id", sandbox_id, {" SB-0123456789abcdef1f", "sb-0123456789abcdef"}},
          {"signed-link", signed_link, {"outputs/a é%.txt\n.....8", "a\nsb-1.9.00/a"}}};
}

}  // namespace sandkeep::fuzz
