#include "target.hpp"

#include <algorithm>
#include <random>

#include "sandkeep/base/files.hpp"
#include "sandkeep/base/text.hpp"
#include "scratch_folder.hpp"

namespace sandkeep::fuzz {

Targets all_targets() {
  Targets targets;
  for (const auto layer :
       {base_targets, rpc_targets, mcp_targets, egress_targets, guest_targets, config_targets,
        connectors_targets, accounts_targets, tools_targets, web_targets}) {
    std::ranges::move(layer(), std::back_inserter(targets));
  }
  return targets;
}

void require(bool holds, std::source_location where) {
  if (holds) return;
  throw std::logic_error(
      fmt::format("{}:{}: the property does not hold", where.file_name(), where.line()));
}

Pieces pieces_of(std::string_view input) {
  std::minstd_rand random(std::hash<std::string_view>()(input));
  // Long inputs get longer pieces, or they would take most of the time.
  const std::size_t longest = 4 + input.size() / 16;
  Pieces pieces;
  while (!input.empty()) {
    input.remove_prefix(pieces.emplace_back(input.substr(0, 1 + random() % longest)).size());
  }
  return pieces;
}

std::string take_line(std::string_view& input) {
  std::string line(input.substr(0, input.find('\n')));
  input.remove_prefix(std::min(line.size() + 1, input.size()));
  return line;
}

bool is_utf8(std::string_view text) {
  return valid_utf8_length(text) == text.size();
}

const fs::path& scratch_folder() {
  static const ScratchFolder folder;
  return folder.path;
}

fs::path scratch_file(const fs::path& name, std::string_view content) {
  fs::path path = scratch_folder() / name;
  fs::create_directories(path.parent_path());
  fs::remove(path);  // ext4 flushes a file that is truncated and written again.
  write_file(path, content);
  return path;
}

}  // namespace sandkeep::fuzz
