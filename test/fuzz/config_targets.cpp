// What operators write: the configuration, recipes and skills.

#include "sandkeep/base/text.hpp"
#include "sandkeep/config/config.hpp"
#include "sandkeep/config/recipe.hpp"
#include "sandkeep/config/secure_url.hpp"
#include "sandkeep/skills/skill.hpp"
#include "sandkeep/skills/yaml.hpp"
#include "target.hpp"

namespace sandkeep::fuzz {
namespace {

bool configuration(std::string_view input) try {
  const config::Config config = config::parse_config(input, "/etc/config.toml");
  require(config.state_dir.is_absolute() && config.images_dir.is_absolute());
  return true;
} catch (const Error& error) {
  require(std::string_view(error.what()).starts_with("/etc/config.toml, line "));
  return false;
}

bool recipe(std::string_view input) {
  const auto read =
      unless_refused([&] { return config::read_recipe(scratch_file("recipe.toml", input)); });
  if (!read) return false;
  for (const auto& packages : {read->apt, read->conda, read->pip}) {
    for (const std::string& package : packages) {
      require(!package.starts_with('-') && abbreviate(package, package.size()) == trim(package));
    }
  }
  return true;
}

bool secure_url(std::string_view input) {
  const auto url = unless_refused([&] { return config::SecureUrl::parse(input); });
  if (!url) return false;
  require(url->tls || egress::is_loopback_host(url->authority.host));
  require(url->target.find_first_of(" \r\n") == std::string::npos);
  require(config::SecureUrl::parse(url->origin() + url->target).endpoint() == url->endpoint());
  require(config::parse_origin(url->origin()).value().port == url->endpoint().port);
  return true;
}

bool yaml(std::string_view input) {
  const auto value = unless_refused([&] { return skills::parse_yaml(input); });
  require(!value || parse_json(dump_json(*value)) == *value);
  return value.has_value();
}

bool front_matter(std::string_view input) {
  const auto fields = unless_refused([&] { return skills::read_front_matter(input, "a-b"); });
  require(!fields || (fields->at("name") == "a-b" && fields->at("description").is_string()));
  return fields.has_value();
}

}  // namespace

// NOLINTBEGIN(bugprone-suspicious-missing-comma): a seed may span lines.
Targets config_targets() {
  return {{"configuration",
           configuration,
           {"state_dir = 'a/../b'\ngrace = '1.5h'\nupstream_proxy = 'a:b@p.example:1'\n"
            "no_proxy = ['10.0.0.0/8']\n[profiles.a]\nmemory_limit = '2GiB'\ncpu_limit = 1.5",
            "[git]\nhosts = ['*.a.example']\n[git.credentials.'a.example']\ntoken = {env = 'T'}",
            "[[runs]]\npath = '/a'\naccounts = ['*']\n[[runs]]\nurl = 's3://a/b'\n"
            "endpoint = 'https://s3.example'",
            "[connectors.a]\ncommand = ['a']\n[connectors.b]\nurl = 'https://a.example/mcp'\n"
            "headers = {A = {file = 'f'}}\ntools = ['@read-only']",
            "[environments.a]\nsetup = 'a'\nvariables = {A = 'b'}\nsecrets = {B = {env = 'B'}}\n"
            "[automations.b]\ndescription = 'd'\nprompt = '{{a}} {{now}}'\nparameters = {a = '1'}",
            "public_url = 'https://a.example'\n[http]\nallowed_origins = ['http://b']\n"
            "[oauth]\nissuer = 'https://a.example/b'\nscopes = ['s']",
            "[backup]\nurl = 's3://a/b'\n[cluster]\nreplicas = ['a:1', 'b:1']\nkey = {env = 'K'}",
            "[accounts.'*']\ntools = ['status']\n[memory.personal]\nretention = '1d'\nlimit = 2"}},
          {"recipe", recipe, {"apt = ['jq=1.7-6']\nconda = ['zarr>=3']\npip = ['dask[array]']"}},
          {"secure-url", secure_url, {"https://Example.org:8/a?b", "http://[::1]"}},
          {"yaml", yaml, {"a: [1, 0x1f, 0o7, -1.5e3, ~, 'b', \"\\u00e9\"]\nc:\n  d: |\n    e\n"}},
          {"front-matter",
           front_matter,
           {"---\nname: a-b\ndescription: >\n  é\ncompatibility: c\nmetadata: {a: b}\n---\nText"}}};
}
// NOLINTEND(bugprone-suspicious-missing-comma)

}  // namespace sandkeep::fuzz
