#include <limits>

#include "sandkeep/base/text.hpp"
#include "sandkeep/guest/layout.hpp"
#include "sandkeep/sandbox/cloning.hpp"
#include "sandkeep/tools/toolbox.hpp"

namespace sandkeep::tools {
namespace {

Task<Json> clone_as_errand(std::shared_ptr<sandbox::Sandbox> sandbox, sandbox::CloneOrder order) {
  co_return co_await sandbox::clone_into(std::move(sandbox), std::move(order));
}

sandbox::CloneOrder order_in(const Call& call) {
  const git::RemoteUrl url = git::parse_remote_url(call.text("url"));
  const std::string path = call.arguments.value("path", url.repository_name);
  const std::int64_t depth = call.arguments.value("depth", std::int64_t{1});
  if (path.contains('\0') || call.text("ref").contains('\0')) {
    fail(ErrorCode::invalid, "`path` and `ref` cannot hold a NUL");
  }
  return {.url = url,
          .ref = call.text("ref"),
          .path = guest::layout::resolve(path),
          .depth = depth < std::numeric_limits<int>::max() ? static_cast<int>(depth) : 0};
}

std::string describe_change(const sandbox::CloneOrder& order, const std::string& change) {
  if (change == "cloned") return fmt::format("Cloned {} into {}", order.url.text, order.path);
  if (change == "updated") return fmt::format("Updated {} from {}", order.path, order.url.text);
  return fmt::format("{} was already up to date with {}", order.path, order.url.text);
}

std::string describe_clone(const sandbox::CloneOrder& order, const sandbox::CloneOutcome& clone) {
  std::string text =
      fmt::format("{}: commit {}{}, \"{}\".", describe_change(order, clone.change), clone.commit,
                  clone.branch.empty() ? "" : " on " + clone.branch, clone.subject);
  const std::string commits = count_of(clone.commits, "commit");
  append_line(text, clone.shallow ? "History is shallow (" + commits +
                                        "); call again with depth=0 for all of it."
                                  : "History is complete (" + commits + ").");
  append_line(text, clone.remarks);
  return text;
}

Task<Reply> clone_repo(Call& call) {
  const sandbox::CloneOrder order = order_in(call);
  co_await call.open_sandbox();
  const std::optional<Json> clone = co_await call.await_errand(
      dump_json({order.url.text, order.ref, order.path, order.depth}),
      [&] { return clone_as_errand(call.sandbox, order); }, "Cloning " + order.url.text);
  if (!clone) {
    co_return Reply{.text = "The clone is still under way.",
                    .advice = "Call clone_repo again with the same arguments to wait for it.",
                    .status = guest::Status::running};
  }
  co_return Reply{.text = describe_clone(order, *clone)};
}

}  // namespace

Tool clone_repo_tool() {
  return {
      {.name = "clone_repo",
       .title = "Clone a git repository",
       .description =
           "Clone a git repository into the sandbox, as far as its network policy allows: from a "
           "public forge or a host that the operator has listed. The server supplies any "
           "credentials; never put one in the URL. Called again for the same path, it updates the "
           "clone, switches its ref or deepens its history, and keeps local changes.",
       .parameters = {sandbox_parameter(),
                      {"url", mcp::Type::string, mcp::Need::required,
                       "An https:// or git@ address."},
                      {"ref", mcp::Type::string, mcp::Need::optional,
                       "A branch, tag or commit. Default: the default branch."},
                      {"path", mcp::Type::string, mcp::Need::optional,
                       "Where to put it. Default: the repository's name, in /workspace."},
                      {"depth", mcp::Type::integer, mcp::Need::optional,
                       "How many commits of history; 0 for all. Default: 1."}},
       .effect = mcp::Effect::additive,
       .idempotent = true,
       .open_world = true},
      clone_repo};
}

}  // namespace sandkeep::tools
