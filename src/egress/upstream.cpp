#include "sandkeep/egress/upstream.hpp"

#include <algorithm>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/predicate.hpp>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/percent.hpp"
#include "sandkeep/base/process.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/egress/proxy_exception.hpp"

namespace sandkeep::egress {
namespace {

/// People leave a password's % unescaped too.
std::string decode_login(std::string_view login) {
  try {
    return percent_decode(login);
  } catch (const Error&) {
    return std::string(login);
  }
}

UpstreamServer parse_server(std::string_view url) {
  url = trim(url);
  if (url.empty()) return {};
  constexpr std::string_view scheme = "http://";
  if (boost::istarts_with(url, scheme)) {
    url.remove_prefix(scheme.size());
  } else if (url.contains("://")) {
    fail(ErrorCode::invalid, "only an http:// proxy is supported, which carries https too");
  }

  UpstreamServer server;
  // People leave @ and / unescaped in passwords.
  if (const auto at = url.rfind('@'); at != std::string::npos) {
    const std::string_view login = url.substr(0, at);
    server.authorization =
        "Basic " + encode_base64(decode_login(login) + (login.contains(':') ? "" : ":"));
    url.remove_prefix(at + 1);
  }
  const auto authority = parse_authority(url.substr(0, url.find('/')));
  if (!authority) {
    fail(ErrorCode::invalid, "a proxy's URL must look like http://[USER:PASSWORD@]HOST:PORT");
  }
  server.host = authority->host;
  server.port = authority->port.value_or(http_port);
  return server;
}

std::string variable_in_either_case(const std::string& name) {
  const std::string value = environment_variable(name);
  return value.empty() ? environment_variable(boost::to_upper_copy(name)) : value;
}

UpstreamServer server_in_variable(std::string name) {
  if (variable_in_either_case(name).empty()) name = "all_proxy";
  try {
    return parse_server(variable_in_either_case(name));
  } catch (const Error& error) {
    return {.defect = fmt::format("The server's {} variable cannot be used: {}. The operator can "
                                  "mend it, or set upstream_proxy.",
                                  name, error.what())};
  }
}

}  // namespace

std::string UpstreamServer::authorization_line() const {
  return authorization.empty() ? "" : fmt::format("Proxy-Authorization: {}\r\n", authorization);
}

Upstream Upstream::parse(std::string_view url, std::vector<std::string> exceptions) {
  for (const std::string& exception : exceptions) {
    if (!ProxyException::parse(exception)) {
      fail(ErrorCode::invalid, "'{}' in no_proxy is not a domain, an address or a CIDR block",
           abbreviate(exception));
    }
  }
  const UpstreamServer server = parse_server(url);
  return {.for_plain_http = server, .for_tunnels = server, .exceptions = std::move(exceptions)};
}

Upstream Upstream::from_environment() {
  Upstream upstream{.for_plain_http = server_in_variable("http_proxy"),
                    .for_tunnels = server_in_variable("https_proxy")};
  std::string list = variable_in_either_case("no_proxy");
  std::ranges::replace_if(list, [](char c) { return c == ';' || c == ' ' || c == '\t'; }, ',');
  for (const std::string_view entry : split(list, ',')) upstream.exceptions.emplace_back(entry);
  return upstream;
}

const UpstreamServer* Upstream::server_for(const Endpoint& endpoint, Traffic traffic) const {
  const UpstreamServer& server = traffic == Traffic::tunnel ? for_tunnels : for_plain_http;
  // Another machine would take a loopback address for its own.
  if (is_loopback_host(endpoint.host) && !is_loopback_host(server.host)) return nullptr;
  for (const std::string& text : exceptions) {
    const auto exception = ProxyException::parse(text);
    if (exception && exception->covers(endpoint)) return nullptr;
  }
  if (!server.defect.empty()) fail(ErrorCode::unavailable, "{}", server.defect);
  return server.host.empty() ? nullptr : &server;
}

}  // namespace sandkeep::egress
