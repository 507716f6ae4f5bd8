#include "sandkeep/accounts/audit.hpp"

#include <fcntl.h>

#include <algorithm>
#include <deque>
#include <fstream>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/base/units.hpp"
#include "sandkeep/sandbox/log.hpp"

namespace sandkeep::accounts {
namespace {

constexpr int audit_format = 1;
constexpr int file_count = 4;
constexpr std::size_t max_field_bytes = 400;
constexpr std::uint64_t max_entries_read = 100'000;

/// JSON in ASCII alone, so that no text can end its line or steer a terminal.
std::string audit_field(std::string_view text) {
  return Json(utf8_prefix(text, max_field_bytes))
      .dump(-1, ' ', true, Json::error_handler_t::replace);
}

bool ends_within_a_line(const Fd& file, std::uint64_t size) {
  char last = '\n';
  return size > 0 && ::pread(file.get(), &last, 1, static_cast<off_t>(size) - 1) == 1 &&
         last != '\n';
}

}  // namespace

std::string outcome_of(const std::exception& failure) {
  const auto* error = dynamic_cast<const Error*>(&failure);
  switch (error == nullptr ? ErrorCode::failed : error->code()) {
    case ErrorCode::denied:
      return "denied";
    case ErrorCode::invalid:
      return "invalid";
    case ErrorCode::not_found:
      return "not_found";
    case ErrorCode::unavailable:
      return "unavailable";
    default:
      return "failed";
  }
}

void AuditLog::record(const Identity& who, const Deed& deed) {
  try {
    append(fmt::format(R"({{"format":{},"time":"{}","account":{},"via":{},"action":{},)"
                       R"("sandbox":{},"subject":{},"outcome":{}}})"
                       "\n",
                       audit_format, format_timestamp(timestamp_now()), audit_field(who.account),
                       audit_field(who.via), audit_field(deed.action), audit_field(deed.sandbox),
                       audit_field(deed.subject), audit_field(deed.outcome)));
    failing_ = false;
  } catch (const std::exception& error) {
    file_.close();
    if (!std::exchange(failing_, true)) {
      sandbox::log_warning(fmt::format("the audit log is losing entries: {}", error.what()));
    }
  }
}

void AuditLog::append(std::string line) {
  if (file_ && size_ + line.size() > max_bytes_ / file_count) {
    file_.close();
    std::error_code missing;
    for (int age = file_count - 1; age > 0; --age)
      fs::rename(path_at(age - 1), path_at(age), missing);
  }
  if (!file_) {
    file_ = open_path(path_, O_RDWR | O_APPEND | O_CREAT, 0600);
    size_ = stat_of(file_).st_size;
    if (ends_within_a_line(file_, size_)) line.insert(0, "\n");
  }
  write_all(file_.get(), line, path_.native());
  size_ += line.size();
}

fs::path AuditLog::path_at(int age) const {
  return age == 0 ? path_ : fs::path(fmt::format("{}.{}", path_.native(), age));
}

Json AuditLog::read(const AuditQuery& query) const {
  if (query.limit > max_entries_read) {
    fail(ErrorCode::invalid, "at most {} entries can be read at once; all are in {}*",
         max_entries_read, path_.native());
  }
  // A quote within a value is escaped, so no caller's text can look like one of these.
  const auto pattern = [](std::string_view key, const std::string& value) {
    return value.empty() ? "" : fmt::format(R"("{}":{},)", key, audit_field(value));
  };
  const std::string account = pattern("account", query.account);
  const std::string sandbox = pattern("sandbox", query.sandbox);

  // All are opened first, so that a rotation during the reading hides none.
  std::vector<std::ifstream> files;
  for (int age = file_count - 1; age >= 0; --age) files.emplace_back(path_at(age));
  std::deque<std::string> latest;
  for (std::ifstream& file : files) {
    for (std::string line; std::getline(file, line);) {
      if (!line.ends_with(R"("})") || !line.contains(account) || !line.contains(sandbox)) continue;
      latest.push_back(std::move(line));
      if (latest.size() > query.limit) latest.pop_front();
    }
  }
  Json entries = Json::array();
  for (const std::string& line : latest) {
    Json entry = Json::parse(line, nullptr, false);
    if (entry.is_object()) entries.push_back(std::move(entry));
  }
  return entries;
}

}  // namespace sandkeep::accounts
