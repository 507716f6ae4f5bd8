#include "sandkeep/connectors/table_shape.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <span>

#include "sandkeep/base/text.hpp"

namespace sandkeep::connectors {
namespace {

using Cells = std::vector<std::string>;

constexpr std::size_t max_rows_sampled = 200;
constexpr std::size_t max_rows_above_header = 30;

/// The rows that end within `text`, with a quote special only at a cell's start.
std::vector<Cells> read_rows(std::string_view text, char separator) {
  std::vector<Cells> rows;
  Cells row(1);
  bool quoted = false;
  for (std::size_t at = 0; at < text.size() && rows.size() < max_rows_sampled; ++at) {
    const char letter = text[at];
    if (quoted && text.substr(at).starts_with(R"("")")) {
      row.back() += text[at++];
    } else if (letter == '"' && (quoted || trim(row.back()).empty())) {
      quoted = !quoted;
    } else if (quoted || (letter != separator && letter != '\r' && letter != '\n')) {
      row.back() += letter;
    } else if (letter == separator) {
      row.emplace_back();
    } else if (!text.substr(at).starts_with("\r\n")) {
      rows.push_back(std::exchange(row, Cells(1)));
    }
  }
  return rows;
}

std::vector<Cells> trimmed(std::vector<Cells> rows) {
  for (Cells& row : rows) {
    for (std::string& cell : row) cell = std::string(trim(cell));
  }
  return rows;
}

bool is_padded(const Cells& row) {
  return std::all_of(row.begin() + 1, row.end(), [](auto& cell) { return cell.starts_with(' '); });
}

std::size_t filled_in(const Cells& row) {
  return row.size() - std::ranges::count(row, "");
}

/// The commonest number of cells, if nearly all rows from the first such one have it.
std::optional<std::size_t> steady_width(const std::vector<Cells>& rows) {
  std::map<std::size_t, std::size_t> counts;
  for (const Cells& row : rows) counts[row.size()] += filled_in(row) > 0 ? 1 : 0;
  if (counts.empty()) return std::nullopt;
  const auto [width, count] =
      *std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
  const auto first = std::ranges::find(rows, width, &Cells::size);
  const auto others = std::count_if(first, rows.end(), [&](const Cells& row) {
    return row.size() > width || (row.size() < width && filled_in(row) > 1);
  });
  if (width < 2 || count < 2 || std::cmp_greater(others * 4, count)) return std::nullopt;
  return width;
}

/// A cell with its numbers blurred, so that "line 9" and "line 10" are alike.
std::string pattern_of(std::string cell) {
  std::ranges::replace_if(cell, [](unsigned char letter) { return std::isdigit(letter); }, '0');
  const auto repeats = std::ranges::unique(cell, [](char a, char b) { return a == '0' && b == a; });
  cell.erase(repeats.begin(), repeats.end());
  return cell;
}

bool is_header(const Cells& header, std::span<const Cells> below) {
  const auto is_data = [](const std::string& cell) {
    return cell.size() > 120 || pattern_of(cell).contains("0:0");
  };
  if (below.empty() || std::ranges::any_of(header, is_data)) return false;
  // Columns may be named by years, or like their values; but not most of them and the first too.
  const auto names_column = [&](std::size_t column) {
    const std::string pattern = pattern_of(header[column]);
    return pattern != "0" && pattern != "0.0" && std::ranges::none_of(below, [&](const Cells& row) {
             return row.size() == header.size() && filled_in(row) > 0 && row != header &&
                    pattern_of(row[column]) == pattern;
           });
  };
  std::size_t named = 0;
  for (std::size_t column = 0; column < header.size(); ++column) named += names_column(column);
  return named * 2 > header.size() || (header.size() > 2 && names_column(0));
}

CommaInNumbers comma_in(std::span<const Cells> rows) {
  bool decimal = false;
  bool thousands = false;
  for (const Cells& row : rows) {
    for (const std::string_view signed_cell : row) {
      const std::string_view cell = signed_cell.substr(signed_cell.starts_with('-') ? 1 : 0);
      if (!cell.contains(',') || cell.find_first_not_of("0123456789,.") != std::string::npos) {
        continue;
      }
      const std::vector<std::string_view> groups = split(cell.substr(0, cell.find('.')), ',');
      const bool in_threes = groups.size() > 1 && groups[0].size() <= 3 &&
                             std::all_of(groups.begin() + 1, groups.end(),
                                         [](std::string_view group) { return group.size() == 3; });
      const bool one_comma = pattern_of(std::string(cell)) == "0,0";
      if (!in_threes && !one_comma) return CommaInNumbers::unknown;
      decimal |= !in_threes;
      thousands |= !one_comma;
    }
  }
  if (decimal == thousands) return CommaInNumbers::unknown;
  return decimal ? CommaInNumbers::decimal : CommaInNumbers::thousands;
}

std::optional<TableShape> table_split_by(std::string_view text, char separator) {
  const std::vector<Cells> as_typed = read_rows(text, separator);
  const std::vector<Cells> rows = trimmed(as_typed);
  const std::optional<std::size_t> width = steady_width(rows);
  if (!width) return std::nullopt;
  const std::size_t fullest = filled_in(*std::ranges::max_element(rows, {}, filled_in));
  for (std::size_t index = 0; index < std::min(rows.size(), max_rows_above_header); ++index) {
    const Cells& row = rows[index];
    // A spreadsheet pads a title with empty cells, and a header may lack only the index's name.
    const std::size_t filled = filled_in(row) + (row[0].empty() && filled_in(row) > 0 ? 1 : 0);
    const bool is_comment = row[0].starts_with("# ") && row.size() != *width;
    if (row.size() < *width || is_comment || filled * 3 <= std::min(fullest, *width) * 2) continue;
    const std::span<const Cells> below = std::span(rows).subspan(index + 1);
    if (row.size() > *width || !is_header(row, below)) break;
    // Among commas, a quoted "3,14" is as likely to be a list.
    CommaInNumbers comma = comma_in(below);
    if (separator == ',' && comma == CommaInNumbers::decimal) comma = CommaInNumbers::unknown;
    return TableShape{separator, row, index, is_padded(as_typed[index]), comma};
  }
  return std::nullopt;
}

}  // namespace

std::optional<TableShape> table_shape_of(std::string_view start) {
  if (start.starts_with(utf8_mark)) start.remove_prefix(utf8_mark.size());
  std::optional<TableShape> widest;
  for (const char separator : {'\t', ';', '|', ','}) {
    std::optional<TableShape> table = table_split_by(start, separator);
    if (table && (!widest || table->columns.size() > widest->columns.size())) {
      widest = std::move(table);
    }
  }
  return widest;
}

std::size_t footer_lines(std::string_view end, char separator) {
  constexpr std::array totals{"total", "totals", "grand total", "sum"};
  std::size_t lines = 0;
  std::size_t footer = 0;
  if (end.ends_with('\n')) end.remove_suffix(1);
  for (std::size_t newline = end.rfind('\n'); newline != std::string_view::npos;
       newline = end.rfind('\n')) {
    const std::vector<Cells> rows =
        trimmed(read_rows(std::string(end.substr(newline + 1)) + '\n', separator));
    end = end.substr(0, newline);
    ++lines;
    if (rows.size() != 1) break;
    if (filled_in(rows[0]) == 0) continue;
    const std::string label = lower_case(rows[0][0]);
    const bool is_total = std::ranges::count(totals, label) > 0;
    if (is_total || label == "```") footer = lines;
    if (label != "```") break;
  }
  return footer;
}

}  // namespace sandkeep::connectors
