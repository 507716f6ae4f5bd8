#pragma once

#include <string>

#include "sandkeep/connectors/spool.hpp"

namespace sandkeep::connectors {

/// What the model is told of data that it does not get whole.
struct Preview {
  std::string extension;
  /// Its form and size, then its keys, its columns or its first lines.
  std::string description;
  /// Python that loads it, from a variable `path`.
  std::string loader;
};

/// Reads all of `data`, so it blocks. The description has about `max_bytes` at most.
Preview preview_of(const Spool& data, std::string_view media_type, std::size_t max_bytes);

/// Whether bytes of this type, which start so, are text.
bool is_text(std::string_view start, std::string_view media_type);

/// Lines end with LF, CRLF or CR, and the last may have no end.
std::uint64_t count_lines(const Spool& text);

}  // namespace sandkeep::connectors
