#include <array>

#include <climits>

#include "sandkeep/accounts/handouts.hpp"
#include "sandkeep/base/installation.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/guest/layout.hpp"
#include "sandkeep/tools/toolbox.hpp"

namespace sandkeep::tools {
namespace {

using accounts::Direction;
using sandbox::FileSource;

fs::path shared_path(const Call& call) {
  constexpr std::size_t max_path_bytes = 1024;
  const std::string given = call.text("path");
  fs::path path = guest::layout::resolve(given).lexically_normal();
  if (given.size() > max_path_bytes || given.contains('\0') || !path.has_filename()) {
    fail(ErrorCode::invalid, "`path` must name a file, in at most {} bytes and with no NUL",
         max_path_bytes);
  }
  return path;
}

/// Outputs are shared without waking their sandbox, and after its end.
Task<std::shared_ptr<FileSource>> open_shared(Call& call, fs::path path) {
  if (sandbox::within_outputs(path) && call.text("sandbox_id") != "new") {
    call.sandbox = call.registry.find(call.account, call.text("sandbox_id"));
    call.sandbox->require_tool(call.tool);
    if (call.sandbox->record().phase == sandbox::Phase::live) co_await call.open_sandbox();
  } else {
    co_await call.wake();
  }
  co_return co_await FileSource::open(call.sandbox, std::move(path));
}

Task<Reply> give_link(Call& call, Direction direction, fs::path path, std::string purpose) {
  const Duration lifetime = call.directory.config()->serving.link_lifetime;
  const accounts::Link link{direction, call.sandbox->id(), std::move(path),
                            timestamp_now() + lifetime, call.account};
  const std::string url = call.directory.public_url() + co_await call.directory.links().sign(link);
  Reply reply{.text = fmt::format("{}, for {} (until {}):\n{}", purpose, format_duration(lifetime),
                                  format_timestamp(link.expires_at), url),
              .advice =
                  "Give the user the link exactly as it is, and remind them that anyone who "
                  "has it can use it.",
              .facts = {{"url", url}}};
  if (direction == Direction::upload) {
    append_line(reply.text,
                "The user opens it in a browser, or runs `curl -T FILE LINK`. It "
                "replaces any file at that path.");
  }
  co_return reply;
}

std::string ssh_address(const Call& call) {
  std::array<char, HOST_NAME_MAX + 1> host{};
  ::gethostname(host.data(), host.size() - 1);
  return fmt::format("{}@{}", call.account, host.data());
}

constexpr const char* ssh_advice =
    "This server has no HTTP listener, so there is no link. Give the user the command; they may "
    "have to change the host's name to the one that they use with ssh.";

Task<Reply> give_place(Call& call, std::shared_ptr<FileSource> file) {
  const std::optional<Json> copy = co_await call.await_errand(
      dump_json({"share_file", file->path().native(), file->version()}),
      [&] { return accounts::hand_out(call.sandbox, file); }, "Copying the file");
  if (!copy) {
    co_return Reply{.text = "The file is still being copied to the host.",
                    .advice = "Call share_file again with the same arguments to wait for it.",
                    .status = guest::Status::running};
  }
  const accounts::Handout handout = *copy;
  // One that nobody came back for in time.
  if (!fs::exists(handout.path)) fail(ErrorCode::unavailable, "The copy has expired. Call again.");
  co_return Reply{.text = fmt::format(
                      "{} ({}) is on the host until {}, at:\n{}\nFrom another machine:\nscp {} .",
                      file->path().native(), format_size(file->size()), handout.expires_at,
                      handout.path, shell_quote(ssh_address(call) + ":" + handout.path)),
                  .advice = ssh_advice};
}

Reply give_upload_commands(Call& call, const fs::path& path) {
  std::string copy = shell_quote(own_program().native());
  for (const std::string& option : call.registry.host().config.as_options()) {
    copy += " " + shell_quote(option);
  }
  const std::string target = shell_quote(call.sandbox->id() + ":" + path.native());
  const std::string parked = "sandkeep-upload-" + random_token(8);
  return {.text = fmt::format(
              "To upload FILE to {}, on the host:\n{} cp FILE {}\nFrom another machine:\n"
              "scp FILE {} && ssh {} {}",
              path.native(), copy, target, shell_quote(ssh_address(call) + ":" + parked),
              shell_quote(ssh_address(call)),
              shell_quote(fmt::format("{0} cp {1} {2} && rm {1}", copy, parked, target))),
          .advice = ssh_advice};
}

Task<Reply> share_file(Call& call) {
  const fs::path path = shared_path(call);
  const bool has_links = !call.directory.public_url().empty();
  if (call.arguments.value("upload", false)) {
    co_await call.open_sandbox();
    if (!has_links) co_return give_upload_commands(call, path);
    co_return co_await give_link(call, Direction::upload, path,
                                 fmt::format("A link to upload {} once", path.native()));
  }
  const std::shared_ptr<FileSource> file = co_await open_shared(call, path);
  if (!has_links) co_return co_await give_place(call, file);
  co_return co_await give_link(
      call, Direction::download, path,
      fmt::format("A link to download {} ({})", path.native(), format_size(file->size())));
}

}  // namespace

Tool share_file_tool() {
  return {
      {.name = "share_file",
       .title = "Share a file with the user",
       .description =
           "Get a link with which the user downloads one file of any size from the sandbox, or "
           "with `upload`, sends one in. The link soon expires, and anyone who has it can use "
           "it. For a folder, make an archive first. A server with no HTTP listener gives an "
           "`scp` command instead.",
       .parameters = {sandbox_parameter(),
                      {"path", mcp::Type::string, mcp::Need::required,
                       "The file's path in the sandbox; relative paths start at /workspace."},
                      {"upload", mcp::Type::boolean, mcp::Need::optional,
                       "The link writes that file, once, whole or not at all. Default: false."}},
       .effect = mcp::Effect::additive,
       .open_world = true},
      share_file};
}

}  // namespace sandkeep::tools
