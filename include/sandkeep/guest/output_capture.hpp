#pragma once

#include <memory>
#include <string>

#include "sandkeep/base/async.hpp"
#include "sandkeep/base/files.hpp"
#include "sandkeep/guest/protocol.hpp"

namespace sandkeep::guest {

/// One step's output, with secrets masked, in constant memory. It goes to a file only once it is
/// too long to show.
class OutputLog {
 public:
  explicit OutputLog(fs::path path, std::uint64_t max_stored = max_stored_output,
                     OutputEnds ends = {});

  void append(std::string_view bytes);
  /// Sets the result's output: all of it, or both ends with its size and path between them.
  void describe(StepResult& result) const;
  /// The step is over, or the last of its background jobs is. Whatever comes after goes to the
  /// file.
  void seal();

 private:
  void keep(std::string_view bytes);
  void store(std::string_view bytes);
  [[nodiscard]] std::string whereabouts() const;

  fs::path path_;
  std::uint64_t max_stored_;
  OutputEnds ends_;
  /// May be the start of a secret.
  std::string undecided_;
  std::string head_;
  std::string tail_;
  std::uint64_t bytes_ = 0;
  std::uint64_t newlines_ = 0;
  bool sealed_ = false;
  bool spilled_ = false;
  Fd file_;
  std::uint64_t stored_ = 0;
  std::string store_failure_;
};

/// Feeds a log from a pipe of its own for as long as any process holds the other end. A pipe for
/// each step is what keeps a background job's output out of later steps.
class OutputCapture {
 public:
  OutputCapture(StepNumber step, OutputEnds ends);

  /// The pipe's writing end, for the step's process. It can be taken once.
  Fd take_writer() { return std::move(writer_); }
  /// The log, with everything written so far.
  OutputLog& log();

 private:
  struct Source {
    Fd reader;
    OutputLog log;
    bool at_end = false;

    std::size_t drain();
  };

  static Task<> pump(std::shared_ptr<Source> source);

  std::shared_ptr<Source> source_;
  Fd writer_;
};

}  // namespace sandkeep::guest
