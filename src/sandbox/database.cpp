#include "sandkeep/sandbox/database.hpp"

#include <fcntl.h>

#include <utility>

#include <sqlite3.h>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/units.hpp"

namespace sandkeep::sandbox {
namespace {

constexpr off_t reserve_bytes = 8 * mib;

int bind_value(sqlite3_stmt* statement, int index, const Database::Value& value) {
  if (const auto* number = std::get_if<std::int64_t>(&value)) {
    return sqlite3_bind_int64(statement, index, *number);
  }
  // A null pointer would bind NULL in place of an empty value.
  const auto start = [](std::string_view bytes) { return bytes.empty() ? "" : bytes.data(); };
  if (const auto* blob = std::get_if<Database::Blob>(&value)) {
    return sqlite3_bind_blob64(statement, index, start(blob->bytes), blob->bytes.size(),
                               SQLITE_STATIC);
  }
  const auto text = std::get<std::string_view>(value);
  return sqlite3_bind_text64(statement, index, start(text), text.size(), SQLITE_STATIC,
                             SQLITE_UTF8);
}

}  // namespace

std::int64_t Row::integer(int column) const {
  return sqlite3_column_int64(statement_, column);
}

std::string_view Row::text(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

Database::Database(fs::path path) : path_(std::move(path)), connection_(nullptr, sqlite3_close) {
  sqlite3* connection = nullptr;
  const int opened = sqlite3_open(path_.c_str(), &connection);
  connection_.reset(connection);
  verify(opened);
  execute_script(
      "PRAGMA busy_timeout = 2000; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL");
  keep_reserve();
}

void Database::keep_reserve() const {
  const Fd reserve(::open(reserve_path().c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  if (::fallocate(reserve.get(), 0, 0, reserve_bytes) != 0) fs::remove(reserve_path());
}

fs::path Database::reserve_path() const {
  return path_.native() + "-reserve";
}

void Database::with_reserve(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error&) {
    if (in_transaction_ || free_space(path_) > mib || !fs::remove(reserve_path())) throw;
    work();
  }
}

void Database::execute(const char* sql, std::initializer_list<Value> values,
                       const std::function<void(const Row&)>& each_row) {
  with_reserve([&] { execute_once(sql, values, each_row); });
}

void Database::execute_once(const char* sql, std::initializer_list<Value> values,
                            const std::function<void(const Row&)>& each_row) {
  auto& compiled = statements_.try_emplace(sql, nullptr, sqlite3_finalize).first->second;
  if (!compiled) {
    sqlite3_stmt* statement = nullptr;
    verify(sqlite3_prepare_v2(connection_.get(), sql, -1, &statement, nullptr));
    compiled.reset(statement);
  }
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement(compiled.get(),
                                                                        sqlite3_reset);
  int index = 0;
  for (const Value& value : values) verify(bind_value(statement.get(), ++index, value));
  int result = SQLITE_ROW;
  while ((result = sqlite3_step(statement.get())) == SQLITE_ROW) {
    if (each_row) each_row(Row(statement.get()));
  }
  verify(result);
}

std::int64_t Database::integer(const char* sql, std::initializer_list<Value> values) {
  std::int64_t number = 0;
  execute(sql, values, [&](const Row& row) { number = row.integer(0); });
  return number;
}

void Database::execute_script(const char* sql) {
  verify(sqlite3_exec(connection_.get(), sql, nullptr, nullptr, nullptr));
}

void Database::transaction(const std::function<void()>& work) {
  with_reserve([&] {
    execute("BEGIN");
    in_transaction_ = true;
    try {
      work();
      execute("COMMIT");
    } catch (...) {
      in_transaction_ = false;
      sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
      throw;
    }
    in_transaction_ = false;
  });
}

void Database::flush() const {
  // A commit is a write to the log, which SQLite itself flushes before it reuses any of it.
  check(::fdatasync(open_path(path_.native() + "-wal", O_RDONLY).get()), "write", path_.native());
  // The disk can fill more than once in a daemon's life.
  if (!fs::exists(reserve_path()) && std::cmp_greater(free_space(path_), 2 * reserve_bytes)) {
    keep_reserve();
  }
}

void Database::verify(int result) const {
  if (result == SQLITE_OK || result == SQLITE_DONE) return;
  fail(ErrorCode::failed, "cannot use the records in {}: {}", path_.native(),
       sqlite3_errmsg(connection_.get()));
}

}  // namespace sandkeep::sandbox
