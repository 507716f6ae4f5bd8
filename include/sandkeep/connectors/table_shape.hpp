#pragma once

#include <optional>
#include <string>
#include <vector>

namespace sandkeep::connectors {

struct TableShape {
  char separator = ',';
  std::vector<std::string> columns;
  /// Titles, comments and blank lines above the header.
  std::size_t lines_above = 0;
};

/// Looks for delimited text with a header in `start`, which may end anywhere. When in doubt it
/// finds none: a log whose lines all have one comma is no table.
std::optional<TableShape> table_shape_of(std::string_view start);

}  // namespace sandkeep::connectors
