#include "sandkeep/guest/output_capture.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/guest/layout.hpp"
#include "sandkeep/guest/secrets.hpp"

namespace sandkeep::guest {
namespace {

bool fits_inline(std::string_view text, std::uint64_t newlines) {
  const std::uint64_t lines = newlines + (text.ends_with('\n') ? 0 : 1);
  return lines <= max_inline_lines && text.size() <= 4 * max_inline_characters &&
         count_characters(text) <= max_inline_characters;
}

std::string_view first_lines(std::string_view text, OutputEnds ends) {
  text = utf8_prefix(text, ends.bytes);
  std::size_t end = 0;
  for (std::size_t line = 0; line < ends.lines; ++line) {
    const std::size_t newline = text.find('\n', end);
    if (newline == std::string_view::npos) return end > ends.bytes / 2 ? text.substr(0, end) : text;
    end = newline + 1;
  }
  return text.substr(0, end);
}

std::string_view last_lines(std::string_view text, OutputEnds ends) {
  text = utf8_suffix(text, ends.bytes);
  std::size_t start = text.size();
  for (std::size_t line = 0; line < ends.lines; ++line) {
    const std::size_t newline = start < 2 ? std::string_view::npos : text.rfind('\n', start - 2);
    if (newline == std::string_view::npos)
      return start < ends.bytes / 2 ? text.substr(start) : text;
    start = newline + 1;
  }
  return text.substr(start);
}

/// Some apps cannot store a NUL. This byte is never valid UTF-8, so it is shown as U+FFFD.
void hide_nuls(std::string& text) {
  std::ranges::replace(text, '\0', '\xff');
}

}  // namespace

OutputLog::OutputLog(fs::path path, std::uint64_t max_stored, OutputEnds ends)
    : path_(std::move(path)), max_stored_(max_stored), ends_(ends) {}

void OutputLog::append(std::string_view bytes) {
  keep(own_secrets().mask().replace_decided(undecided_.append(bytes)));
}

void OutputLog::keep(std::string_view bytes) {
  if (bytes.empty()) return;
  bytes_ += bytes.size();
  newlines_ += std::ranges::count(bytes, '\n');
  tail_ += bytes.substr(bytes.size() - std::min(bytes.size(), 2 * ends_.bytes));
  tail_.erase(0, tail_.size() - std::min(tail_.size(), 2 * ends_.bytes));
  if (spilled_) {
    store(bytes);
    return;
  }
  head_ += bytes;
  if (!sealed_ && fits_inline(head_, newlines_)) return;
  spilled_ = true;
  store(head_);
  head_ = std::string(first_lines(head_, ends_));
}

void OutputLog::store(std::string_view bytes) {
  if (!store_failure_.empty() || stored_ >= max_stored_) return;
  bytes = bytes.substr(0, max_stored_ - stored_);
  try {
    if (!file_) {
      fs::create_directories(path_.parent_path());
      file_ = open_path(path_, O_WRONLY | O_CREAT | O_TRUNC | O_NONBLOCK);
    }
    write_all(file_.get(), bytes, path_.native());
    stored_ += bytes.size();
  } catch (const std::exception& error) {
    store_failure_ = error.what();
  }
}

std::string OutputLog::whereabouts() const {
  if (stored_ == bytes_) return fmt::format("all of it is in {}", path_.native());
  return fmt::format("{} has only the first {} ({})", path_.native(), format_size(stored_),
                     store_failure_.empty() ? "the most that a step may store" : store_failure_);
}

void OutputLog::describe(StepResult& result) const {
  result.output = head_;
  result.output_bytes = bytes_;
  if (spilled_) {
    const std::uint64_t lines = newlines_ + (tail_.ends_with('\n') ? 0 : 1);
    append_line(result.output, fmt::format("[… cut: the output is {} bytes in {}; {} …]\n", bytes_,
                                           count_of(lines, "line"), whereabouts()));
    result.output += last_lines(tail_, ends_);
    result.output_path = path_;
    result.output_cut = stored_ < bytes_;
  }
  hide_nuls(result.output);
}

void OutputLog::seal() {
  keep(masked(std::exchange(undecided_, {})));
  sealed_ = true;
}

OutputCapture::OutputCapture(StepNumber step, OutputEnds ends) {
  Pipe pipe = make_pipe();
  ::fcntl(pipe.reader.get(), F_SETFL, O_NONBLOCK);
  writer_ = std::move(pipe.writer);
  source_ = std::make_shared<Source>(
      std::move(pipe.reader),
      OutputLog(fmt::format("{}/step-{}.log", layout::step_logs, step), max_stored_output, ends));
  start(pump(source_));
}

OutputLog& OutputCapture::log() {
  source_->drain();
  return source_->log;
}

std::size_t OutputCapture::Source::drain() {
  // As large as a pipe can be made, so that one read takes all that was written before it.
  static std::array<char, mib> buffer;
  if (!reader) return 0;
  const ssize_t count = ::read(reader.get(), buffer.data(), buffer.size());
  if (count == 0) at_end = true;
  if (count <= 0) return 0;
  log.append({buffer.data(), static_cast<std::size_t>(count)});
  return count;
}

Task<> OutputCapture::pump(std::shared_ptr<Source> source) {
  constexpr std::size_t trickle = 16 * kib;
  bool widened = false;
  while (!source->at_end) {
    co_await readable(source->reader.get());
    const std::size_t count = source->drain();
    // A fast writer would fill the usual pipe during each pause.
    if (count >= trickle && !std::exchange(widened, true)) {
      ::fcntl(source->reader.get(), F_SETPIPE_SZ, mib);
    }
    // Letting lines gather spares the writer a context switch for each.
    if (count < trickle && !source->at_end) co_await sleep_for(Duration(1));
  }
  source->log.seal();
  source->reader.close();
}

}  // namespace sandkeep::guest
