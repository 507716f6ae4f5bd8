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
  preloading_ = memory_limit_ >= 512 * mib;
  preparation_.emplace(preload());
}

Task<bool> Interpreter::preload() {
  co_await prepare();
  if (preloading_) preloaded_.emplace(kernel_->try_asking("preload"));
  co_return true;
}

Task<> Interpreter::settle_preload(std::string_view code) {
  if (!preloading_) co_return;
  const bool wanted = begins_by_importing_pandas(code);
  // Any other step need not wait for an import that has not begun.
  preloading_ = wanted;
  co_await preparation_.value().wait();
  preloading_ = false;
  if (!std::exchange(preloaded_, std::nullopt)) co_return;
  if (wanted) {
    const std::optional<Json> packages = co_await kernel_->try_asking("packages");
    if (packages && !packages->at("changed")) co_return;
  }
  // Its standby takes over.
  std::exchange(kernel_, nullptr)->signal(SIGKILL);
}

}  // namespace sandkeep::guest
