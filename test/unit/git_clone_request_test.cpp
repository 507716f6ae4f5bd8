#include <catch2/catch_test_macros.hpp>

#include "sandkeep/git/clone_request.hpp"

namespace sandkeep::git {
namespace {

TEST_CASE("A clone request and its result survive JSON") {
  auto request = Json::parse(R"({
        "url": "https://example.org/tool", "ref": "v1", "depth": 0, "directory": "/staging",
        "hosts": ["example.org"], "ca_file": "/ca.pem", "run_as": 100000,
        "credentials": [{"host": "example.org", "username": "ana", "token": "t"}],
        "policy": {"network": "full", "listed": ["*.example.org"]},
        "max_bytes": 5000000000, "stall_timeout_ms": 250})");
  request["upstream"] = egress::Upstream::parse("ana:secret@proxy:3128", {"example.org"});
  CHECK(Json(request.get<CloneRequest>()) == request);

  const auto result = Json::parse(
      R"({"commit": "abc", "branch": "main", "subject": "Fix", "shallow": true, "commits": 2})");
  CHECK(Json(result.get<CloneResult>()) == result);
}

TEST_CASE("A clone request is shallow and keeps its user by default") {
  const auto request = Json{{"url", "u"}, {"directory", "d"}}.get<CloneRequest>();
  CHECK(request.depth == 1);
  CHECK_FALSE(request.run_as);
}

}  // namespace
}  // namespace sandkeep::git
