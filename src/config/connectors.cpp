#include "sandkeep/config/connectors.hpp"

#include <algorithm>

#include <boost/algorithm/string/predicate.hpp>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/config/table_reader.hpp"

namespace sandkeep::config {
namespace {

bool is_dashed_word(std::string_view text) {
  return !text.empty() && text.size() <= 64 && std::ranges::all_of(text, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '_';
  });
}

bool is_free_header(std::string_view name) {
  constexpr std::array own{"Accept",         "Connection",        "Content-Length",
                           "Content-Type",   "Transfer-Encoding", "MCP-Protocol-Version",
                           "Mcp-Session-Id", "Mcp-Method",        "Mcp-Name"};
  return is_dashed_word(name) &&
         std::ranges::none_of(own, [&](const char* each) { return boost::iequals(name, each); });
}

Settings read_settings(TableReader& table, const std::string& key,
                       bool (*may_name)(std::string_view)) {
  Settings settings;
  table.read_entries(key, [&](const std::string& name, TableReader& entries) {
    if (!may_name(name)) entries.refuse(name, fmt::format("cannot be a name in `{}`", key));
    if (entries.has_table(name)) {
      settings[name] = read_secret_source(entries, name);
    } else {
      entries.read(name, std::get<std::string>(settings[name]));
    }
  });
  return settings;
}

SecureUrl parse_connector_url(std::string text, bool allow_plain_http) {
  const bool plain = text.starts_with("http://");
  if (plain) text.insert(text.find(':'), "s");
  SecureUrl url = SecureUrl::parse(text);
  url.tls = !plain;
  if (plain && !allow_plain_http && !egress::is_loopback_host(url.authority.host)) {
    fail(ErrorCode::invalid,
         "http:// would send credentials and data to another host unencrypted; use https://, or "
         "set allow_plain_http = true");
  }
  return url;
}

void read_program(TableReader& table, Connector& connector) {
  table.read("command", connector.command);
  table.read("directory", connector.directory);
  connector.env = read_settings(table, "env", is_variable_name);
  if (connector.command.empty() || connector.command.front().empty()) {
    table.refuse("command", R"(a connector needs a `url`, or a command: ["node", "server.js"])");
  }
}

void read_web_server(TableReader& table, Connector& connector) {
  std::string url;
  bool allow_plain_http = false;
  table.read("url", url);
  table.read("allow_plain_http", allow_plain_http);
  table.verify("url", [&] { connector.url = parse_connector_url(url, allow_plain_http); });
  table.read("ca_file", connector.ca_file);
  connector.headers = read_settings(table, "headers", is_free_header);
  if (table.has("command")) table.refuse("command", "cannot be set beside `url`");
}

}  // namespace

bool Connector::offers(std::string_view tool, bool read_only) const {
  return std::ranges::any_of(tools, [&](const std::string& name) {
    return name == read_only_tools ? read_only : name == tool || name == "*";
  });
}

std::vector<std::string> Connectors::names_for(const std::string& account) const {
  std::vector<std::string> names;
  for (const auto& [name, connector] : by_name) {
    if (connector.audience.includes(account)) names.push_back(name);
  }
  return names;
}

Connectors read_connectors(TableReader& top, const fs::path& folder) {
  Connectors connectors;
  top.read_entries("connectors", [&](const std::string& name, TableReader& tables) {
    if (!is_dashed_word(name)) tables.refuse(name, "a name has 1 to 64 letters, digits, - and _");
    tables.read_table(name, [&](TableReader& table) {
      Connector connector{.directory = folder, .audience = read_audience(table)};
      (table.has("url") ? read_web_server : read_program)(table, connector);
      table.read("tools", connector.tools);
      table.read("timeout", connector.timeout);
      table.read("start_timeout", connector.start_timeout);
      table.read_size("max_result", connector.max_result);
      connectors.by_name.emplace(name, std::move(connector));
    });
  });
  return connectors;
}

}  // namespace sandkeep::config
