#pragma once

// A target gives arbitrary bytes to one parser, and checks what must hold for any input.

#include <filesystem>
#include <optional>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

#include "sandkeep/base/error.hpp"

namespace sandkeep::fuzz {

struct Target {
  std::string name;
  /// Whether the parser took the input. Any exception is a finding.
  bool (*run)(std::string_view input);
  /// The first is one that the parser takes. Whatever has found a fault joins them.
  std::vector<std::string> seeds;
};
using Targets = std::vector<Target>;

Targets all_targets();

Targets accounts_targets();
Targets base_targets();
Targets config_targets();
Targets connectors_targets();
Targets egress_targets();
Targets guest_targets();
Targets mcp_targets();
Targets rpc_targets();
Targets tools_targets();
Targets web_targets();

/// Throws, naming the caller's line, unless the property holds.
void require(bool holds, std::source_location where = std::source_location::current());

/// Nothing if `parse` throws an Error, which is how a parser refuses.
template <typename Parse>
auto unless_refused(Parse parse) -> std::optional<decltype(parse())> {
  try {
    return parse();
  } catch (const Error&) {
    return std::nullopt;
  }
}

using Pieces = std::vector<std::string>;

/// `input` in short pieces, cut at places that depend on nothing else.
Pieces pieces_of(std::string_view input);

/// Requires `read` to make the same of `input` whole and in pieces, and returns that.
template <typename Read>
auto however_cut(std::string_view input, Read read,
                 std::source_location where = std::source_location::current()) {
  auto whole = read(Pieces{std::string(input)});
  require(read(pieces_of(input)) == whole, where);
  return whole;
}

/// Removes the first line from `input`, for a target that needs several values.
std::string take_line(std::string_view& input);

bool is_utf8(std::string_view text);

/// Writes a file in a folder that goes when the program ends, and returns its path.
std::filesystem::path scratch_file(const std::filesystem::path& name, std::string_view content);
const std::filesystem::path& scratch_folder();

}  // namespace sandkeep::fuzz
