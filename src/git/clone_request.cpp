#include "sandkeep/git/clone_request.hpp"

#include "sandkeep/base/json.hpp"

namespace sandkeep::git {

void to_json(Json& json, const Credential& credential) {
  json = {
      {"host", credential.host}, {"username", credential.username}, {"token", credential.token}};
}

void from_json(const Json& json, Credential& credential) {
  json.at("host").get_to(credential.host);
  credential.username = json.value("username", "");
  json.at("token").get_to(credential.token);
}

void to_json(Json& json, const CloneRequest& request) {
  json = {{"url", request.url},
          {"ref", request.ref},
          {"depth", request.depth},
          {"directory", request.directory},
          {"policy", request.policy},
          {"hosts", request.hosts},
          {"upstream", request.upstream},
          {"credentials", request.credentials},
          {"ca_file", request.ca_file},
          {"max_bytes", request.max_bytes},
          {"stall_timeout_ms", request.stall_timeout.count()}};
  if (request.run_as) json["run_as"] = *request.run_as;
}

void from_json(const Json& json, CloneRequest& request) {
  const CloneRequest defaults;
  json.at("url").get_to(request.url);
  request.ref = json.value("ref", defaults.ref);
  request.depth = json.value("depth", defaults.depth);
  json.at("directory").get_to(request.directory);
  request.policy = json.value("policy", defaults.policy);
  request.hosts = json.value("hosts", defaults.hosts);
  request.upstream = json.value("upstream", defaults.upstream);
  request.credentials = json.value("credentials", defaults.credentials);
  request.ca_file = json.value("ca_file", defaults.ca_file);
  request.run_as = json.contains("run_as") ? json.at("run_as").get<uid_t>() : defaults.run_as;
  request.max_bytes = json.value("max_bytes", defaults.max_bytes);
  request.stall_timeout =
      std::chrono::milliseconds{json.value("stall_timeout_ms", defaults.stall_timeout.count())};
}

void to_json(Json& json, const CloneResult& result) {
  json = {{"commit", result.commit},
          {"branch", result.branch},
          {"subject", result.subject},
          {"shallow", result.shallow},
          {"commits", result.commits}};
}

void from_json(const Json& json, CloneResult& result) {
  json.at("commit").get_to(result.commit);
  json.at("branch").get_to(result.branch);
  json.at("subject").get_to(result.subject);
  json.at("shallow").get_to(result.shallow);
  json.at("commits").get_to(result.commits);
}

}  // namespace sandkeep::git
