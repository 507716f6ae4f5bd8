#include "sandkeep/connectors/spool.hpp"

#include <fcntl.h>

#include "sandkeep/base/error.hpp"

namespace sandkeep::connectors {

void Spool::append(std::string_view bytes) {
  held_ += bytes;
  if (held_.size() >= memory_bytes) write_out(intake_->mask.replace_decided(held_));
}

void Spool::finish() {
  if (!held_.empty()) held_ = intake_->mask.replace(std::move(held_));
  if (file_) write_out(std::exchange(held_, {}));
  size_ += held_.size();
}

void Spool::write_out(std::string_view bytes) {
  if (free_space(intake_->folder) < intake_->disk_reserve + bytes.size()) {
    fail(ErrorCode::failed, "the host's disk is too full to hold it");
  }
  if (!file_) file_ = open_path(intake_->folder, O_TMPFILE | O_RDWR, 0600);
  write_all(file_.get(), bytes, "it to the host's disk");
  size_ += bytes.size();
}

std::string Spool::read(std::uint64_t offset, std::size_t count) const {
  if (!file_) return held_.substr(offset, count);
  std::string bytes(std::min<std::uint64_t>(count, size_ - offset), '\0');
  const ssize_t got = ::pread(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
  if (std::cmp_not_equal(check(got, "read a connector's result"), bytes.size())) {
    fail(ErrorCode::failed, "a connector's result was cut short on the host's disk");
  }
  return bytes;
}

void Spool::scan(const std::function<bool(std::string_view)>& visit) const {
  for (std::uint64_t offset = 0; offset < size_ && visit(read(offset, memory_bytes));) {
    offset += memory_bytes;
  }
}

}  // namespace sandkeep::connectors
