#include "sandkeep/sandbox/secret_values.hpp"

#include "sandkeep/base/error.hpp"

namespace sandkeep::sandbox {

SecretValues read_secrets(const Details& details) {
  // Masking anything shorter would garble all output.
  constexpr std::size_t min_bytes = 4;
  SecretValues values;
  for (const auto& [name, source] : details.secrets) {
    try {
      std::string value = source.read();
      if (value.size() < min_bytes) {
        fail(ErrorCode::invalid, "it has under {} characters, too few to be masked", min_bytes);
      }
      values.found[name] = std::move(value);
    } catch (const Error& error) {
      values.problems.push_back(fmt::format("The secret {} is missing: {}.", name, error.what()));
    }
  }
  return values;
}

}  // namespace sandkeep::sandbox
