// How Interpreter gets ahead of a first step. A step must find no trace of that, so a kernel that
// has imported pandas serves only a step that would have begun by doing the same.

#include <csignal>

#include "sandkeep/base/text.hpp"
#include "sandkeep/guest/interpreter.hpp"

namespace sandkeep::guest {
namespace {

bool begins_by_importing_pandas(std::string_view code) {
  for (const std::string_view line : split(code.substr(0, 4 * kib), '\n')) {
    for (const std::string_view statement : split(line.substr(0, line.find('#')), ';')) {
      const std::string_view text = trim(statement);
      if (text.empty()) continue;
      if (!text.starts_with("import ") && !text.starts_with("from ")) return false;
      if (text.contains(" pandas") || text.contains(",pandas")) return true;
    }
  }
  return false;
}

}  // namespace

void Interpreter::warm_up() {
  warmed_up_ = true;
  preloading_ = memory_limit_ >= 512 * mib;
  preparation_.emplace(preload());
}

Task<bool> Interpreter::preload() {
  co_await prepare();
  if (preloading_) preloaded_.emplace(kernel_->try_asking("preload"));
  co_return true;
}

Task<> Interpreter::settle_preload(std::string_view code) {
  if (!std::exchange(warmed_up_, false)) co_return;
  // Any other step need not wait for an import that has not begun.
  preloading_ = preloading_ && begins_by_importing_pandas(code);
  co_await preparation_.value().wait();
  if (std::exchange(preloaded_, std::nullopt) && !preloading_) {
    // Its standby takes over.
    std::exchange(kernel_, nullptr)->signal(SIGKILL);
    co_await preparation_.emplace(prepare()).wait();
  }
  if (const Process kernel = kernel_) {
    const std::optional<Json> packages = co_await kernel->try_asking("packages");
    if (packages && !packages->at("changed")) co_return;
  }
  // A Bash step has killed it, or installed something that a Python started now would see.
  kernel_ = standby_ = nullptr;
}

}  // namespace sandkeep::guest
