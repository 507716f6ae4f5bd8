#pragma once

#include <string>

#include "sandkeep/config/memory.hpp"
#include "sandkeep/memory/note.hpp"

namespace sandkeep::memory {

/// The notes that one reader is shown: its own personal ones and the organization's, each if they
/// were written after a given time.
struct View {
  std::string account;
  Timestamp personal_after;
  Timestamp organization_after;
  bool findings_only = false;

  void hide(Scope scope) {
    (scope == Scope::personal ? personal_after : organization_after) = Timestamp::max();
  }
};

/// What a model may read. The settings only hide notes, so no slip in them can destroy any.
inline View view_for_model(std::string account, const config::Memory& settings) {
  const auto after = [](const config::MemoryScope& scope) {
    return scope.enabled ? timestamp_now() - scope.retention : Timestamp::max();
  };
  return {std::move(account), after(settings.personal), after(settings.organization)};
}

}  // namespace sandkeep::memory
