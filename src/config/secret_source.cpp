#include "sandkeep/config/secret_source.hpp"

#include <fcntl.h>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/process.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/config/table_reader.hpp"

namespace sandkeep::config {

std::string SecretSource::read() const {
  constexpr std::size_t max_bytes = 64 * kib;
  if (file.empty()) {
    std::string value = environment_variable(variable);
    if (!value.empty()) return value;
    fail(ErrorCode::not_found, "the variable {} is not set in the daemon's environment", variable);
  }
  const std::string bytes = read_bounded(open_path(file, O_RDONLY | O_NONBLOCK), max_bytes, file);
  std::string_view text = bytes;
  if (text.starts_with(utf8_mark)) text.remove_prefix(utf8_mark.size());
  if (text.contains('\0') || valid_utf8_length(text) < text.size()) {
    fail(ErrorCode::invalid, "{} must be saved as UTF-8 text", file);
  }
  if (trim(text).empty()) fail(ErrorCode::invalid, "{} is empty", file);
  return std::string(trim(text));
}

SecretSource read_secret_source(TableReader& table, const std::string& key) {
  constexpr const char* forms = R"(must be { env = "VARIABLE" } or { file = "PATH" })";
  if (!table.has_table(key)) table.refuse(key, forms);
  std::string variable;
  fs::path file;
  table.read_table(key, [&](TableReader& place) {
    place.read("env", variable);
    place.read("file", file);
  });
  if (variable.empty() == file.empty()) table.refuse(key, forms);
  return {variable, file};
}

}  // namespace sandkeep::config
