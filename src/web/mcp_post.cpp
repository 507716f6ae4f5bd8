#include "sandkeep/web/mcp_post.hpp"

#include "sandkeep/tools/routing.hpp"
#include "sandkeep/web/mcp_cancellation.hpp"

namespace sandkeep::web {
namespace {

constexpr Duration client_check_interval{250};
/// A client may hang up on a call first, and cancel it a moment later.
constexpr Duration cancellation_grace{3000};
constexpr std::size_t max_unsent_notifications = 16;
/// Open requests are limited too, but a batch has many jobs, and a job may outlive its request.
constexpr std::size_t max_jobs_of_account = 512;

}  // namespace

McpPost::McpPost(accounts::Directory& directory, BusyPosts& busy,
                 std::shared_ptr<const mcp::Catalog> catalog, McpSender sender)
    : directory_(directory),
      busy_(busy),
      catalog_(std::move(catalog)),
      sender_(std::move(sender)),
      session_(*catalog_, *this, sender_.revision, sender_.mirror) {}

std::shared_ptr<void> McpPost::attend(Client& client) {
  client_ = &client;
  return {nullptr, [self = shared_from_this()](void*) { self->abandon(); }};
}

void McpPost::check_on_client() {
  if (client_ != nullptr && client_->gone()) abandon();
}

/// Only the wait ends: a step goes on, and its result is kept.
void McpPost::abandon() {
  client_ = nullptr;
  abandoned_ = true;
  for (const auto& [ticket, job] : jobs_) job.exchange->abandoned = true;
}

Task<> McpPost::await_news(Deadline deadline) {
  const auto has_news = [this] { return !outbox_.empty() || exhausted(); };
  while (
      !co_await changed_.wait(has_news, std::min(deadline, deadline_in(client_check_interval))) &&
      Deadline::clock::now() < deadline) {
    check_on_client();
  }
}

void McpPost::send(mcp::Outgoing message) {
  if (message.kind == mcp::Kind::notification && outbox_.size() >= max_unsent_notifications) return;
  outbox_.push_back(std::move(message));
  changed_.notify_all();
}

void McpPost::start_job(mcp::Ticket ticket, mcp::Job job) {
  had_jobs_ = true;
  std::set<McpPost*>& siblings = busy_[sender_.identity.account];
  // Code that is sent again joins its first run only if that one's caller is known to be gone.
  if (jobs_.empty()) std::ranges::for_each(siblings, &McpPost::check_on_client);
  std::size_t at_work = 0;
  for (const McpPost* post : siblings) at_work += post->jobs_.size();
  if (at_work >= max_jobs_of_account) {
    tools::JobRelay(session_, ticket, job).fail(tools::too_busy(at_work));
    return;
  }
  siblings.insert(this);
  OpenJob& open = jobs_.emplace(ticket, OpenJob{{session_, ticket, job}}).first->second;
  open.exchange->report = [weak = weak_from_this(), ticket](const Json& report) {
    const std::shared_ptr<McpPost> self = weak.lock();
    if (self && self->jobs_.contains(ticket)) self->jobs_.at(ticket).relay.report(report);
  };
  start(work(shared_from_this(), ticket, std::move(job)));
}

Task<> McpPost::work(std::shared_ptr<McpPost> self, mcp::Ticket ticket, mcp::Job job) {
  OpenJob& open = self->jobs_.at(ticket);
  try {
    Json result = co_await tools::route_job(self->directory_, self->sender_.identity,
                                            std::move(job), open.exchange);
    if (self->abandoned_) result = Json::object();
    if (self->abandoned_ && !self->sender_.session_id.empty())
      co_await sleep_for(cancellation_grace);
    open.relay.complete(std::move(result));
  } catch (const std::exception& failure) {
    open.relay.fail(failure);
  }
  self->jobs_.erase(ticket);
  if (self->jobs_.empty()) self->busy_[self->sender_.identity.account].erase(self.get());
}

void McpPost::cancel_job(mcp::Ticket ticket) {
  rpc::Exchange& exchange = *jobs_.at(ticket).exchange;
  exchange.cancelled = true;
  if (exchange.on_cancel) exchange.on_cancel();
  changed_.notify_all();
}

void McpPost::cancel_elsewhere(const Json& id) {
  if (!mcp::is_identifier(id)) return;
  cancel_anywhere(
      directory_.peers(), busy_,
      {{"account", sender_.identity.account}, {"session", sender_.session_id}, {"id", id}});
}

std::vector<std::pair<McpPost*, mcp::Ticket>> McpPost::find_jobs(BusyPosts& busy,
                                                                 const Json& wanted) {
  std::vector<std::pair<McpPost*, mcp::Ticket>> matches;
  for (McpPost* post : busy[wanted.at("account")]) {
    if (post->sender_.session_id != wanted.value("session", "")) continue;
    if (const auto ticket = post->session_.find_job(wanted.at("id")))
      matches.emplace_back(post, *ticket);
  }
  return matches;
}

void McpPost::cut_short() {
  for (auto& [ticket, job] : jobs_) {
    job.exchange->abandoned = true;
    job.relay.fail(Error(ErrorCode::disconnected, "the server is stopping"));
  }
}

}  // namespace sandkeep::web
