#include "sandkeep/config/table_reader.hpp"

#include <cmath>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/process.hpp"
#include "sandkeep/base/text.hpp"

namespace sandkeep::config {

void TableReader::read_document(std::string_view text, const fs::path& origin,
                                const Visitor& visitor) {
  if (const std::size_t valid = valid_utf8_length(text); valid < text.size()) {
    fail(ErrorCode::invalid, "{}, line {}: the file must be saved as UTF-8", origin.native(),
         line_at(text, valid));
  }
  try {
    const toml::table document = toml::parse(text);
    TableReader(document, document, origin).visit(visitor);
  } catch (const toml::parse_error& error) {
    fail(ErrorCode::invalid, "{}, line {}: {}", origin.native(), error.source().begin.line,
         error.description());
  }
}

void TableReader::visit(const Visitor& visitor) {
  visitor(*this);
  for (const auto& [key, value] : table_) {
    if (known_.contains(std::string(key))) continue;
    const std::vector<std::string> known(known_.begin(), known_.end());
    refuse(std::string(key), "unknown key; the keys here are " + join(known, ", "));
  }
}

const toml::node* TableReader::take(const std::string& key) {
  known_.insert(key);
  return table_.get(key);
}

template <typename Value>
std::optional<Value> TableReader::take_as(const std::string& key, std::string_view expected) {
  const toml::node* node = take(key);
  if (node == nullptr) return std::nullopt;
  std::optional<Value> value =
      std::is_floating_point_v<Value> ? node->value<Value>() : node->value_exact<Value>();
  if (!value) refuse(key, fmt::format("must be {}", expected));
  return value;
}

void TableReader::read(const std::string& key, std::string& target) {
  target = take_as<std::string>(key, "a string in quotes").value_or(target);
}

void TableReader::read(const std::string& key, std::vector<std::string>& target) {
  const toml::node* node = take(key);
  if (node == nullptr) return;
  const toml::array* items = node->as_array();
  if (items == nullptr || (!items->empty() && !items->is_homogeneous<std::string>())) {
    refuse(key, R"(must be a list of strings, such as ["a", "b"])");
  }
  target.clear();
  for (const toml::node& item : *items) target.push_back(item.value_or(std::string()));
}

void TableReader::read(const std::string& key, fs::path& target) {
  std::optional<std::string> path = take_as<std::string>(key, "a path in quotes");
  if (!path) return;
  if (path->empty()) refuse(key, "must not be empty");
  if (path->starts_with("~/")) path->replace(0, 1, environment_variable("HOME"));
  target = (origin_.parent_path() / *path / "").lexically_normal().parent_path();
}

void TableReader::read(const std::string& key, Duration& target) {
  if (const auto text = take_as<std::string>(key, R"(a duration in quotes, such as "45s")")) {
    verify(key, [&] { target = parse_duration(*text); });
    if (target == Duration::zero()) refuse(key, "must be at least 1ms");
  }
}

void TableReader::read(const std::string& key, bool& target) {
  target = take_as<bool>(key, "true or false").value_or(target);
}

void TableReader::read(const std::string& key, double& target) {
  target = take_as<double>(key, "a number").value_or(target);
  if (!std::isfinite(target) || target < 0) refuse(key, "must be a number from 0 up");
}

void TableReader::read_count(const std::string& key, std::uint64_t& target) {
  const std::optional<std::int64_t> count = take_as<std::int64_t>(key, "a whole number");
  if (count && *count < 1) refuse(key, "must be at least 1");
  if (count) target = *count;
}

void TableReader::read_size(const std::string& key, std::uint64_t& target) {
  if (const auto text = take_as<std::string>(key, R"(a size in quotes, such as "512MiB")")) {
    verify(key, [&] { target = parse_size(*text); });
  }
}

std::optional<std::uint32_t> TableReader::read_index(const std::string& key, std::uint32_t end) {
  const std::optional<std::int64_t> index = take_as<std::int64_t>(key, "a whole number");
  if (index && (*index < 0 || *index >= end)) {
    refuse(key, fmt::format("must be from 0 to {}", end - 1));
  }
  return index;
}

std::set<std::uint32_t> TableReader::read_indices(const std::string& key, std::uint32_t end) {
  const toml::node* node = take(key);
  if (node == nullptr) return {};
  const std::string form = fmt::format("must be a list of whole numbers from 0 to {}", end - 1);
  if (!node->is_array()) refuse(key, form);
  std::set<std::uint32_t> indices;
  for (const toml::node& item : *node->as_array()) {
    const std::int64_t index = item.value_exact<std::int64_t>().value_or(-1);
    if (index < 0 || index >= end) refuse(key, form);
    indices.insert(static_cast<std::uint32_t>(index));
  }
  return indices;
}

void TableReader::read_table(const std::string& key, const Visitor& visitor) {
  const toml::node* node = take(key);
  if (node == nullptr) return;
  if (!node->is_table()) refuse(key, "must be a table");
  TableReader(*node->as_table(), document_, origin_).visit(visitor);
}

void TableReader::read_each(const std::string& key, const Visitor& visitor) {
  const toml::node* node = take(key);
  if (node == nullptr) return;
  if (!node->is_array_of_tables()) refuse(key, fmt::format("must be written [[{}]]", key));
  for (const toml::node& item : *node->as_array()) {
    TableReader(*item.as_table(), document_, origin_).visit(visitor);
  }
}

void TableReader::read_named(const std::string& key,
                             const std::function<void(const std::string&, TableReader&)>& visitor) {
  read_entries(key, [&](const std::string& name, TableReader& tables) {
    tables.read_table(name, [&](TableReader& table) { visitor(name, table); });
  });
}

void TableReader::read_entries(
    const std::string& key, const std::function<void(const std::string&, TableReader&)>& visitor) {
  read_table(key, [&](TableReader& entries) {
    for (const auto& entry : entries.table_) visitor(std::string(entry.first), entries);
  });
}

void TableReader::verify(const std::string& key, const std::function<void()>& validate) const {
  try {
    validate();
  } catch (const Error& error) {
    refuse(key, error.what());
  }
}

void TableReader::refuse(const std::string& key, std::string_view reason) const {
  const toml::node* node = table_.contains(key) ? table_.get(key) : &table_;
  fail(ErrorCode::invalid, "{}, line {}: {}: {}", origin_.native(), node->source().begin.line, key,
       reason);
}

}  // namespace sandkeep::config
