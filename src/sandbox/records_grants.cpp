// The records of who may mount which sandbox's outputs.

#include "sandkeep/sandbox/records.hpp"

namespace sandkeep::sandbox {

void Records::add_grant(const std::string& id, const std::string& account) {
  database_.execute("INSERT OR IGNORE INTO grants VALUES (?, ?)", {id, account});
  on_change(id);
}

void Records::remove_grant(const std::string& id, const std::string& account) {
  database_.execute("DELETE FROM grants WHERE sandbox = ? AND account = ?", {id, account});
  on_change(id);
}

std::vector<std::string> Records::grantees(const std::string& id) {
  return ids("SELECT account FROM grants WHERE sandbox = ? ORDER BY 1", {id});
}

bool Records::is_granted(const std::string& id, const std::string& account) {
  return database_.integer("SELECT count(*) FROM grants WHERE sandbox = ? AND account = ?",
                           {id, account}) > 0;
}

std::vector<Grant> Records::grants_of(const std::string& account) {
  std::vector<Grant> grants;
  database_.execute(
      "SELECT id, sandboxes.account, grants.account FROM grants JOIN sandboxes ON id = sandbox "
      "WHERE ? IN (sandboxes.account, grants.account) ORDER BY 1, 3",
      {account}, [&](const Row& row) {
        grants.push_back(
            {std::string(row.text(0)), std::string(row.text(1)), std::string(row.text(2))});
      });
  return grants;
}

void Records::forget_grants(const std::string& account) {
  database_.execute(
      "DELETE FROM grants WHERE account = ?1 "
      "OR sandbox IN (SELECT id FROM sandboxes WHERE account = ?1) RETURNING sandbox",
      {account}, [&](const Row& row) { on_change(std::string(row.text(0))); });
}

std::vector<std::string> Records::latest_owned(const std::string& account, std::int64_t limit) {
  return ids(
      "SELECT id FROM sandboxes WHERE account = ? AND phase != ? "
      "ORDER BY last_used_at DESC LIMIT ?",
      {account, static_cast<std::int64_t>(Phase::forming), limit});
}

std::vector<std::string> Records::latest_granted(const std::string& account, std::int64_t limit) {
  return ids(
      "SELECT id FROM grants JOIN sandboxes ON id = sandbox WHERE grants.account = ? "
      "ORDER BY last_used_at DESC LIMIT ?",
      {account, limit});
}

}  // namespace sandkeep::sandbox
