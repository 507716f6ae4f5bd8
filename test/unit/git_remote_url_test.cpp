#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "sandkeep/git/remote_url.hpp"

namespace sandkeep::git {
namespace {

using Catch::Matchers::ContainsSubstring;

TEST_CASE("A remote URL is normalised, and an ssh address becomes its https twin") {
  const auto [input, text] = GENERATE(table<std::string, std::string>({
      {" HTTPS://Example.org:443/Team/Tool/\n", "https://example.org/Team/Tool"},
      {"http://example.org:80/tool", "http://example.org/tool"},
      {"http://example.org:443/tool", "http://example.org:443/tool"},
      {"git@example.org:team/tool.git", "https://example.org/team/tool.git"},
      {"git@[::1]:/team/tool", "https://[::1]/team/tool"},
      {"ssh://git@example.org:2222/team/tool.git", "https://example.org/team/tool.git"},
  }));
  CHECK(parse_remote_url(input).text == text);
}

TEST_CASE("A remote URL gives its host, port and folder name") {
  const RemoteUrl url = parse_remote_url("https://[::1]:8443/team/tool.git");
  CHECK(url.host == "::1");
  CHECK(url.port == 8443);
  CHECK(url.repository_name == "tool");
  CHECK(parse_remote_url("http://example.org/tool/.git").repository_name == "tool");
  CHECK(parse_remote_url("git@example.org:tool").port == 443);
}

TEST_CASE("A bad remote URL is refused with its cause, and is never repeated") {
  const auto [input, cause] = GENERATE(table<std::string, std::string>({
      {" ", "is empty"},
      {"https://example.org/" + std::string(3000, 'a'), "limit of 2048 bytes"},
      {"/srv/secret", "paths on the host"},
      {"../a@b:secret", "paths on the host"},
      {"C:\\secret", "paths on the host"},
      {"file:///srv/secret", "file://"},
      {"git://example.org/secret", "scheme"},
      {"ext::secret", "scheme"},
      {"https://secret@example.org/tool", "credential"},
      {"https://user:secret@example.org/tool", "credential"},
      {"https://user:secret/1@example.org/tool", "valid host"},
      {"ssh://user:secret@example.org/tool", "credential"},
      {"user:secret@example.org:tool", "credential"},
      {"https://example.org/tool?token=secret", "query"},
      {"https://example.org/a\r\nsecret", "control character"},
      {"https://example.org:99999/secret", "valid host"},
      {"https:///secret", "valid host"},
      {"https://example.org/", "names no repository"},
      {"https://example.org/secret/...git", "names no repository"},
  }));
  CAPTURE(input);
  CHECK_THROWS_WITH(parse_remote_url(input),
                    ContainsSubstring(cause) && !ContainsSubstring("secret"));
}

}  // namespace
}  // namespace sandkeep::git
