#include "sandkeep/guest/secrets.hpp"

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"

namespace sandkeep::guest {
namespace {

constexpr std::string_view reference_mark = "\x1esecret:";
/// Shorter lines, such as a lone brace, say nothing and are everywhere.
constexpr std::size_t shortest_masked_line = 8;

}  // namespace

Secrets::Secrets(NamedValues values) : values_(std::move(values)) {
  for (const auto& [name, value] : values_) {
    mask_as(value, fmt::format("[secret {}]", name));
    const std::string reference = fmt::format("{}{};", reference_mark, name);
    refer_.add(value, reference);
    resolve_.add(reference, value);
  }
}

void Secrets::add_former(const std::string& value) {
  // A present secret keeps the label that it has.
  if (!value.empty()) mask_as(value, "[former secret]");
}

void Secrets::mask_as(const std::string& value, const std::string& label) {
  mask_.add(value, label);
  // As JSON and, for most values, Python's repr spell it.
  const std::string quoted = dump_json(value);
  mask_.add(quoted.substr(1, quoted.size() - 2), label);
  for (const std::string_view line : split(value, '\n')) {
    if (trim(line).size() >= shortest_masked_line) mask_.add(std::string(trim(line)), label);
  }
}

std::string Secrets::refer(std::string text) const {
  return refer_.replace(std::move(text));
}

std::optional<std::string> Secrets::resolve(std::string text) const {
  text = resolve_.replace(std::move(text));
  if (text.contains(reference_mark)) return std::nullopt;
  return text;
}

Secrets& own_secrets() {
  static Secrets secrets;
  return secrets;
}

std::string masked(std::string text) {
  return own_secrets().mask().replace(std::move(text));
}

}  // namespace sandkeep::guest
