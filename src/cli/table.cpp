#include "sandkeep/cli/table.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "sandkeep/base/text.hpp"

namespace sandkeep::cli {
namespace {

/// "LAST USED" for "last_used_at".
std::string heading_of(std::string key) {
  if (key.ends_with("_at")) key.erase(key.rfind('_'));
  for (char& letter : key) letter = letter == '_' ? ' ' : static_cast<char>(std::toupper(letter));
  return key;
}

std::string cell_of(const Json& value) {
  if (value.is_null()) return "-";
  std::string escaped = value.dump(-1, ' ', true);
  if (!value.is_string() || escaped.contains('\\')) return escaped;
  return escaped.size() > 2 ? value.get<std::string>() : "-";
}

}  // namespace

std::string tabulate(const Json& rows, const std::vector<std::string>& keys) {
  std::vector<std::string> lines(rows.size() + 1);
  for (const std::string& key : keys) {
    std::vector<std::string> cells{heading_of(key)};
    for (const Json& row : rows) cells.push_back(cell_of(row.value(key, Json())));
    const std::size_t width = std::ranges::max(cells, {}, std::ranges::size).size();
    for (std::size_t index = 0; index < cells.size(); ++index) {
      lines[index] +=
          &key == &keys.back() ? cells[index] : fmt::format("{:{}}  ", cells[index], width);
    }
  }
  return join(lines, "\n");
}

}  // namespace sandkeep::cli
