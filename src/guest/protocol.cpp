#include "sandkeep/guest/protocol.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace sandkeep::guest {

std::vector<LostVariable> missing_from(const std::vector<std::string>& present,
                                       const std::vector<std::string>& expected,
                                       const std::vector<LostVariable>& known) {
  const std::set<std::string> kept(present.begin(), present.end());
  std::map<std::string, std::string> reasons;
  for (const LostVariable& lost : known) reasons[lost.name] = lost.reason;
  std::vector<LostVariable> missing;
  for (const std::string& name : expected) {
    if (kept.contains(name)) continue;
    missing.push_back({name, reasons.try_emplace(name, "newer than the snapshot").first->second});
  }
  return missing;
}

void Notices::add(const Notices& more) {
  // They gather until a reply takes them, and a sandbox can make any number.
  constexpr std::size_t max_notes = 100;
  constexpr std::size_t max_lost_bytes = 2 * mib;
  const auto add_note = [&](const std::string& note) {
    if (notes.size() < max_notes && std::ranges::count(notes, note) == 0) notes.push_back(note);
  };
  std::ranges::for_each(more.notes, add_note);
  std::set<std::string> named;
  std::size_t bytes = 0;
  const auto is_new = [&](const LostVariable& variable) {
    if (!named.insert(variable.name).second) return false;
    bytes += variable.name.size() + variable.reason.size();
    return true;
  };
  std::ranges::for_each(lost, is_new);
  for (const LostVariable& variable : more.lost) {
    if (!is_new(variable)) continue;
    if (bytes > max_lost_bytes) {
      add_note("More variables were lost than can be named.");
      break;
    }
    lost.push_back(variable);
  }
}

}  // namespace sandkeep::guest
