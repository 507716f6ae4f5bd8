#pragma once

#include <functional>
#include <memory>
#include <string>

#include "sandkeep/base/files.hpp"
#include "sandkeep/guest/replacer.hpp"

namespace sandkeep::connectors {

/// The terms on which a connector's words are taken in.
struct Intake {
  fs::path folder;
  std::uint64_t max_bytes = 0;
  std::uint64_t disk_reserve = 0;
  /// Hides the connector's credentials, should it repeat them.
  guest::Replacer mask;
};

/// Masked bytes: in memory while they are few, and then in a file that has no name. Whatever
/// touches the file blocks.
class Spool {
 public:
  static constexpr std::size_t memory_bytes = std::size_t{256} * 1024;

  Spool() = default;
  explicit Spool(std::shared_ptr<const Intake> intake) : intake_(std::move(intake)) {}

  /// Throws if the host's disk is nearly full.
  void append(std::string_view bytes);
  /// Ends the writing. What follows is for after that.
  void finish();

  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] bool on_disk() const { return static_cast<bool>(file_); }
  [[nodiscard]] std::string read(std::uint64_t offset, std::size_t count) const;
  /// Stops when `visit` returns false.
  void scan(const std::function<bool(std::string_view)>& visit) const;

 private:
  void write_out(std::string_view bytes);

  std::shared_ptr<const Intake> intake_;
  std::string held_;
  Fd file_;
  std::uint64_t size_ = 0;
};

}  // namespace sandkeep::connectors
