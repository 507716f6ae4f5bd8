#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace sandkeep::connectors {

/// What a comma between digits means. It is unknown if there is none, or if it may mean either.
enum class CommaInNumbers : std::uint8_t { unknown, decimal, thousands };

struct TableShape {
  char separator = ',';
  std::vector<std::string> columns;
  /// Titles, comments and blank lines above the header.
  std::size_t lines_above = 0;
  /// Whether a space follows each separator of the header.
  bool padded = false;
  CommaInNumbers comma = CommaInNumbers::unknown;
};

/// Looks for delimited text with a header in `start`, which may end anywhere. When in doubt it
/// finds none: a log whose lines all have one comma is no table.
std::optional<TableShape> table_shape_of(std::string_view start);

/// How many lines at the `end` of a table are not data: a row of totals or a Markdown fence, and
/// the blank lines below them.
std::size_t footer_lines(std::string_view end, char separator);

}  // namespace sandkeep::connectors
