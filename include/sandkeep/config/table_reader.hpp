#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include <toml++/toml.h>

#include "sandkeep/base/files.hpp"
#include "sandkeep/base/units.hpp"

namespace sandkeep::config {

/// Reads a TOML table strictly. Each `read` leaves its target alone if the key is absent, and
/// every error names the file and the line.
class TableReader {
 public:
  using Visitor = std::function<void(TableReader&)>;

  /// Has `visitor` read the document, and refuses any key that it did not ask for.
  static void read_document(std::string_view text, const fs::path& origin, const Visitor& visitor);

  void read(const std::string& key, std::string& target);
  void read(const std::string& key, std::vector<std::string>& target);
  void read(const std::string& key, fs::path& target);
  void read(const std::string& key, Duration& target);
  void read(const std::string& key, bool& target);
  void read(const std::string& key, double& target);
  void read_count(const std::string& key, std::uint64_t& target);
  void read_size(const std::string& key, std::uint64_t& target);
  /// A whole number below `end`, and a list of them.
  std::optional<std::uint32_t> read_index(const std::string& key, std::uint32_t end);
  std::set<std::uint32_t> read_indices(const std::string& key, std::uint32_t end);

  [[nodiscard]] bool has(const std::string& key) const { return table_.contains(key); }
  [[nodiscard]] bool has_table(const std::string& key) const { return table_[key].is_table(); }
  /// For a default that depends on a key at the top.
  [[nodiscard]] const toml::table& document() const { return document_; }

  void read_table(const std::string& key, const Visitor& visitor);
  /// `[[key]]`
  void read_each(const std::string& key, const Visitor& visitor);
  /// `[key.NAME]`
  void read_named(const std::string& key,
                  const std::function<void(const std::string& name, TableReader&)>& visitor);
  /// `key = { NAME = ... }`, whose visitor reads each name from the table that it is given.
  void read_entries(const std::string& key,
                    const std::function<void(const std::string& name, TableReader&)>& visitor);

  /// Blames `key`, or the table if it has no such key, for an Error that `validate` throws.
  void verify(const std::string& key, const std::function<void()>& validate) const;
  [[noreturn]] void refuse(const std::string& key, std::string_view reason) const;

 private:
  TableReader(const toml::table& table, const toml::table& document, const fs::path& origin)
      : table_(table), document_(document), origin_(origin) {}

  void visit(const Visitor& visitor);
  const toml::node* take(const std::string& key);
  template <typename Value>
  std::optional<Value> take_as(const std::string& key, std::string_view expected);

  const toml::table& table_;
  const toml::table& document_;
  const fs::path& origin_;
  std::set<std::string> known_;
};

}  // namespace sandkeep::config
