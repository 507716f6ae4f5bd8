#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <string_view>
#include <variant>

#include "sandkeep/base/files.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace sandkeep::sandbox {

/// The row that a query is at. What it returns lasts until the next row.
class Row {
 public:
  explicit Row(sqlite3_stmt* statement) : statement_(statement) {}

  [[nodiscard]] std::int64_t integer(int column) const;
  [[nodiscard]] std::string_view text(int column) const;

 private:
  sqlite3_stmt* statement_;
};

/// An SQLite file. A change survives the process's death at once, and a power cut after `flush`.
class Database {
 public:
  struct Blob {
    std::string_view bytes;
  };
  using Value = std::variant<std::int64_t, std::string_view, Blob>;

  explicit Database(fs::path path);

  /// `sql` is one statement, and a literal: it is compiled once, and found again by its address.
  void execute(const char* sql, std::initializer_list<Value> values = {},
               const std::function<void(const Row&)>& each_row = nullptr);
  /// The first column of the first row, or 0.
  std::int64_t integer(const char* sql, std::initializer_list<Value> values = {});
  void execute_script(const char* sql);
  void transaction(const std::function<void()>& work);

  /// Blocks, and may be called from any thread.
  void flush() const;

 private:
  // A file of nothing, given up when the disk is full, so that the step that frees space can run.
  void keep_reserve() const;
  [[nodiscard]] fs::path reserve_path() const;
  void with_reserve(const std::function<void()>& work);

  void execute_once(const char* sql, std::initializer_list<Value> values,
                    const std::function<void(const Row&)>& each_row);
  void verify(int result) const;

  fs::path path_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::map<const char*, std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>> statements_;
  bool in_transaction_ = false;
};

}  // namespace sandkeep::sandbox
