#pragma once

#include <deque>
#include <set>

#include "sandkeep/tools/jobs.hpp"
#include "sandkeep/web/http.hpp"

namespace sandkeep::web {

class McpPost;

/// Those whose jobs are at work, by account.
using BusyPosts = std::map<std::string, std::set<McpPost*>>;

/// Who sent a POST, and what its headers say.
struct McpSender {
  accounts::Identity identity;
  /// Empty for a client that uses none.
  std::string session_id;
  mcp::Revision revision;
  mcp::Mirror mirror;
};

/// One POST to `/mcp`: its messages, their jobs, and what is to be sent back. It outlives its
/// request if a job does.
class McpPost final : public mcp::Driver, public std::enable_shared_from_this<McpPost> {
 public:
  McpPost(accounts::Directory& directory, BusyPosts& busy,
          std::shared_ptr<const mcp::Catalog> catalog, McpSender sender);

  mcp::Session& session() { return session_; }
  std::deque<mcp::Outgoing>& outbox() { return outbox_; }

  /// Whether it has asked for more than the catalog holds.
  [[nodiscard]] bool had_jobs() const { return had_jobs_; }

  /// The client is watched for as long as the result is held.
  [[nodiscard]] std::shared_ptr<void> attend(Client& client);
  void check_on_client();
  /// Waits until there is something to send, nothing more can come, or `deadline`.
  Task<> await_news(Deadline deadline);
  [[nodiscard]] bool exhausted() const {
    return outbox_.empty() && (abandoned_ || !session_.busy());
  }

  /// Answers every open request with word that the daemon is stopping.
  void cut_short();

  void send(mcp::Outgoing message) override;
  void start_job(mcp::Ticket ticket, mcp::Job job) override;
  void cancel_job(mcp::Ticket ticket) override;
  void cancel_elsewhere(const Json& id) override;

  /// The open jobs that a cancellation could mean. `wanted` has `account`, `session` and `id`.
  static std::vector<std::pair<McpPost*, mcp::Ticket>> find_jobs(BusyPosts& busy,
                                                                 const Json& wanted);

 private:
  struct OpenJob {
    tools::JobRelay relay;
    std::shared_ptr<rpc::Exchange> exchange = std::make_shared<rpc::Exchange>();
  };

  static Task<> work(std::shared_ptr<McpPost> self, mcp::Ticket ticket, mcp::Job job);
  void abandon();

  accounts::Directory& directory_;
  BusyPosts& busy_;
  std::shared_ptr<const mcp::Catalog> catalog_;
  McpSender sender_;
  mcp::Session session_;
  Client* client_ = nullptr;
  bool abandoned_ = false;
  bool had_jobs_ = false;
  std::map<mcp::Ticket, OpenJob> jobs_;
  std::deque<mcp::Outgoing> outbox_;
  Condition changed_;
};

}  // namespace sandkeep::web
