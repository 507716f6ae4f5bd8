#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sandkeep/accounts/store.hpp"

namespace sandkeep::accounts {

struct Account {
  std::string name;
  Timestamp created_at;
  /// Signs its links.
  std::string link_key;
  /// The issuer and subject that first signed in under this name; empty if none has.
  std::string subject;
  /// A removed account keeps its name taken, so that no sign-in makes it anew.
  std::optional<Timestamp> removed_at;
  /// Of two replicas' rows the higher counts. An operator's change sets it to the time, so that it
  /// outranks whatever a replica that has lost its records does by itself.
  std::int64_t version = 0;
};

/// Every account that has come in, or was given a token.
class Roster {
 public:
  explicit Roster(Store& store) : store_(store) {}

  std::optional<Account> find(const std::string& name);
  std::vector<std::string> names();
  /// Finds the account, or makes it. Throws `denied` if it has been removed.
  Account enrol(const std::string& name);
  void save(const Account& account);
  /// Saves what the operator has changed.
  void amend(Account account);

  /// An account with a new key and no past. It is not saved.
  static Account blank(const std::string& name);

 private:
  Store& store_;
};

}  // namespace sandkeep::accounts
