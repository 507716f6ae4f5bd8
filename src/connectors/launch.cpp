#include "sandkeep/connectors/launch.hpp"

#include <boost/algorithm/string/predicate.hpp>

#include "sandkeep/base/process.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/config/config.hpp"
#include "sandkeep/guest/secrets.hpp"

namespace sandkeep::connectors {
namespace {

constexpr std::size_t shortest_credential = 8;

/// What any program may need, and none of it secret.
std::map<std::string, std::string> plain_environment() {
  std::map<std::string, std::string> variables;
  for (const char* name : {"HOME", "LANG", "LC_ALL", "LOGNAME", "NODE_EXTRA_CA_CERTS", "PATH",
                           "SSL_CERT_DIR", "SSL_CERT_FILE", "TMPDIR", "TZ", "USER"}) {
    variables[name] = environment_variable(name);
  }
  for (const char* name :
       {"http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"}) {
    const std::string value = environment_variable(name);
    if (!value.contains('@')) variables[name] = value;  // Else it has a password.
  }
  std::erase_if(variables, [](const auto& variable) { return variable.second.empty(); });
  return variables;
}

/// For a value that is written in the file. Masking every one would spoil the data.
bool looks_like_credential(const std::string& name, const std::string& value) {
  constexpr std::array words{"auth", "cookie", "credential", "key", "pass", "secret", "token"};
  const bool is_url_with_login = value.contains("://") && value.contains('@');
  if (is_url_with_login) return true;
  return value.size() >= shortest_credential && !value.starts_with('/') &&
         std::ranges::any_of(words, [&](const char* word) { return boost::icontains(name, word); });
}

/// Adds those of the values that are credentials to `secrets`.
guest::NamedValues resolve_settings(const config::Settings& settings, guest::NamedValues& secrets) {
  guest::NamedValues values;
  for (const auto& [name, setting] : settings) {
    const auto* const source = std::get_if<config::SecretSource>(&setting);
    std::string value = source ? source->read() : std::get<std::string>(setting);
    if (boost::iequals(name, "Authorization") && !trim(value).empty()) {
      if (!value.contains(' ')) value.insert(0, "Bearer ");
      secrets[name] = split(value, ' ').back();
    } else if (source != nullptr || looks_like_credential(name, value)) {
      secrets[name] = value;
    }
    values[name] = std::move(value);
  }
  return values;
}

void find_credentials_in_query(std::string_view target, guest::NamedValues& secrets) {
  for (const std::string_view pair : split(target.substr(target.find('?') + 1), '&')) {
    const std::string name(pair.substr(0, pair.find('=')));
    const std::string value(pair.substr(pair.find('=') + 1));
    if (looks_like_credential(name, value)) secrets[name] = value;
  }
}

/// Stricter than for a variable, since `--keyspace` or `--auth-mode` names no secret.
bool is_credential_option(std::string_view name) {
  constexpr std::array endings{"auth",       "authorization", "bearer", "cookie",
                               "credential", "credentials",   "key",    "pass",
                               "passwd",     "password",      "secret", "token"};
  return std::ranges::any_of(endings,
                             [&](const char* end) { return boost::iends_with(name, end); });
}

/// As `--name value`, `--name=value`, `NAME=value`, `Name: Bearer value`, or a URL with a login.
/// `option` is the argument before, if that is an option with no value.
std::string_view credential_in(std::string_view argument, std::string_view option) {
  const std::string_view name = argument.substr(0, argument.find_first_of("=:"));
  if (argument.contains("://")) {
    if (!argument.contains('@')) return {};
    return name.size() < argument.find(':') ? argument.substr(name.size() + 1) : argument;
  }
  if (is_credential_option(option) && !argument.starts_with("--")) return argument;
  if (name == argument || !is_credential_option(name)) return {};
  const std::string_view value = trim(argument.substr(name.size() + 1));
  return argument[name.size()] == ':' ? value.substr(value.rfind(' ') + 1) : value;
}

void find_credentials_in_command(const std::vector<std::string>& command,
                                 guest::NamedValues& secrets) {
  std::string_view option;
  for (std::size_t place = 0; place < command.size(); ++place) {
    const std::string_view argument = command[place];
    if (argument.contains("://") && argument.contains('?')) {
      find_credentials_in_query(argument, secrets);
    }
    const std::string_view value = credential_in(argument, option);
    if (value.size() >= shortest_credential && !value.starts_with('/')) {
      secrets[fmt::format("argument {}", place)] = value;
    }
    const bool has_value = argument.find_first_of("=:") != std::string_view::npos;
    option = argument.starts_with('-') && !has_value ? argument : "";
  }
}

}  // namespace

Launch Launch::prepare(const config::Config& config, const std::string& name, Log log) {
  const config::Connector& settings = config.connectors.by_name.at(name);
  guest::NamedValues secrets;
  Launch launch{.name = name,
                .settings = settings,
                .environment = resolve_settings(settings.env, secrets),
                .headers = resolve_settings(settings.headers, secrets),
                .upstream = config.upstream,
                .log = std::move(log)};
  launch.environment.merge(plain_environment());
  find_credentials_in_command(settings.command, secrets);
  if (settings.url) find_credentials_in_query(settings.url->target, secrets);
  launch.intake = std::make_shared<const Intake>(Intake{
      config.state_dir, settings.max_result, config.disk_reserve, guest::Secrets(secrets).mask()});
  return launch;
}

std::string Launch::signature() const {
  const std::string url = settings.url ? settings.url->origin() + settings.url->target : "";
  return dump_json(
      Json::array({settings.command, settings.directory.native(), environment, url, headers,
                   settings.ca_file.native(), settings.url ? Json(upstream) : Json(),
                   intake->max_bytes, intake->disk_reserve}));
}

}  // namespace sandkeep::connectors
