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
  for (const std::string& note : more.notes) {
    if (std::ranges::count(notes, note) == 0) notes.push_back(note);
  }
  std::set<std::string> named;
  for (const LostVariable& variable : lost) named.insert(variable.name);
  for (const LostVariable& variable : more.lost) {
    if (named.insert(variable.name).second) lost.push_back(variable);
  }
}

}  // namespace sandkeep::guest
