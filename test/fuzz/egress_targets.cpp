// Names and addresses here are only text: nothing is resolved, and nothing connects.

#include <algorithm>

#include "sandkeep/base/text.hpp"
#include "sandkeep/egress/address_rule.hpp"
#include "sandkeep/egress/chunks.hpp"
#include "sandkeep/egress/host_pattern.hpp"
#include "sandkeep/egress/http_head.hpp"
#include "sandkeep/git/remote_url.hpp"
#include "target.hpp"

namespace sandkeep::fuzz {
namespace {

bool endpoint(std::string_view input) {
  const auto authority = egress::parse_authority(input);
  if (!authority) return false;
  require(egress::canonical_host(authority->host) == authority->host);
  require(egress::parse_authority(authority->text()).value().text() == authority->text());
  return true;
}

bool address_rule(std::string_view input) {
  const auto address = egress::literal_address(egress::canonical_host(input).value_or(""));
  if (!address) return false;
  const egress::AddressKind kind = egress::classify(*address);
  const egress::Address plain = egress::unmapped(*address);
  require(egress::classify(plain) == kind);
  const bool special = plain.is_loopback() || plain.is_multicast() || plain.is_unspecified();
  require(!special || kind != egress::AddressKind::global);
  if (plain.is_v6()) return true;
  for (const char* carrier : {"::ffff:", "64:ff9b::"}) {
    require(egress::classify(egress::literal_address(carrier + plain.to_string()).value()) == kind);
  }
  return true;
}

std::optional<egress::Endpoint> take_endpoint(std::string_view& input) {
  const auto authority = egress::parse_authority(take_line(input));
  if (!authority) return std::nullopt;
  return egress::Endpoint{authority->host, authority->port.value_or(egress::https_port)};
}

bool host_pattern(std::string_view input) {
  const std::optional<egress::Endpoint> asked = take_endpoint(input);
  const auto pattern = unless_refused([&] { return egress::HostPattern::parse(input); });
  if (!asked || !pattern) return false;
  require(egress::HostPattern::parse(asked->text()).matches(*asked));
  if (!pattern->matches(*asked)) return false;
  require(!input.starts_with('*') || !egress::literal_address(asked->host));
  require(pattern->names_port() || asked->port == 80 || asked->port == 443);
  return true;
}

bool upstream_proxy(std::string_view input) {
  const std::optional<egress::Endpoint> asked = take_endpoint(input);
  const std::string exception = take_line(input);
  const auto upstream = unless_refused([&] { return egress::Upstream::parse(input, {exception}); });
  if (!asked || !upstream) return false;
  const egress::UpstreamServer* server = upstream->server_for(*asked, egress::Traffic::tunnel);
  require(server == nullptr || server->authorization.find_first_of("\r\n") == std::string::npos);
  return true;
}

/// The next hop must see the lines that we meant, whatever it takes for a line's end.
void require_one_head(std::string_view head) {
  require(head.find(egress::end_of_head) + egress::end_of_head.size() == head.size());
  while (!head.empty()) {
    const std::string line = take_line(head);
    require(line.find('\r') + 1 == line.size() && !line.contains('\0'));
    require(!line.starts_with(' ') && !line.starts_with('\t'));
  }
}

bool same_framing(const egress::Head& one, const egress::Head& other) {
  return one.body.kind == other.body.kind && one.body.size == other.body.size &&
         one.fields == other.fields;
}

bool proxy_request(std::string_view input) {
  const auto head = unless_refused([&] { return egress::RequestHead::parse(input); });
  if (!head || head->traffic() == egress::Traffic::tunnel) return head.has_value();
  const std::string forwarded = head->forwarded(egress::UpstreamServer());
  require_one_head(forwarded);
  const egress::RequestHead again = egress::RequestHead::parse(forwarded);
  require(again.destination == head->destination && again.path == head->path);
  require(same_framing(again, *head));
  return true;
}

bool proxy_response(std::string_view input) {
  const auto head = unless_refused([&] { return egress::ResponseHead::parse(input, "GET"); });
  if (!head) return false;
  const std::string forwarded = head->forwarded(true);
  require_one_head(forwarded);
  const egress::ResponseHead again = egress::ResponseHead::parse(forwarded, "GET");
  require(again.status == head->status && same_framing(again, *head));
  return true;
}

/// What is forwarded of a whole body; nothing if it is broken or has no end.
std::optional<std::string> follow_chunks(const Pieces& pieces) try {
  egress::ChunkFollower follower;
  std::string held;
  std::string forwarded;
  for (const std::string& piece : pieces) forwarded += follower.feed(held += piece);
  return follower.done() ? std::optional(forwarded) : std::nullopt;
} catch (const Error&) {
  return std::nullopt;
}

bool proxy_chunks(std::string_view input) {
  const std::optional<std::string> forwarded = however_cut(input, follow_chunks);
  require(!forwarded || follow_chunks({*forwarded}) == forwarded);
  return forwarded.has_value();
}

bool git_url(std::string_view input) {
  const auto url = unless_refused([&] { return git::parse_remote_url(input); });
  if (!url) return false;
  const std::string& name = url->repository_name;
  require(!name.empty() && !name.contains('/') && name != "." && name != "..");
  require(!split(url->text, '/').at(1).contains('@'));
  if (url->text.size() > 2000) return true;
  const git::RemoteUrl again = git::parse_remote_url(url->text);
  require(again.text == url->text && again.host == url->host && again.port == url->port);
  return true;
}

}  // namespace

Targets egress_targets() {
  return {
      {"endpoint", endpoint, {"Example.ORG.:8443", "[::FFFF:192.0.2.1]:80", "192.0.2.1."}},
      {"address-rule", address_rule, {"192.0.2.1", "2002:7f00:1::", "64:ff9b::a00:1", "fe80::1"}},
      {"host-pattern", host_pattern, {"a.example.org\n*.example.org", "[::1]:8\n[::1]:8"}},
      {"upstream-proxy",
       upstream_proxy,
       {"10.1.2.3\n10.0.0.0/8\nhttp://a:p%40@proxy.example:3128/",
        "a.example:8\n*.example:8\nproxy.example", "[fc00::1]\nfc00::/7\nproxy.example"}},
      {"proxy-request",
       proxy_request,
       {"POST http://a:b@example.org:81/p?q HTTP/1.1\r\nConnection: x, upgrade\r\nX: 1\r\n"
        "Upgrade: websocket\r\nY: a\r\n b\r\nContent-Length: 3\r\n\r\n",
        "PUT http://example.org HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n",
        "CONNECT [::1]:443 HTTP/1.0\r\n\r\n"}},
      {"proxy-response",
       proxy_response,
       {"HTTP/1.1 200 OK\r\nContent-Length: 3\r\nX: a\r\n b\r\n\r\n",
        "HTTP/1.1 101 \r\nConnection: upgrade\r\nUpgrade: a\r\n\r\n",
        "HTTP/1.1 304 A\r\nTransfer-Encoding: chunked\r\n\r\n"}},
      {"proxy-chunks", proxy_chunks, {"3;a=b\r\nabc\r\nA \r\n0123456789\r\n0\r\nT: 1\r\n\r\n"}},
      {"git-url",
       git_url,
       {"https://Example.org:443/a/b.git/", "git@[::1]:a/b", "git+ssh://git@example.org:22/a"}}};
}

}  // namespace sandkeep::fuzz
