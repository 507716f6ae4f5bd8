#include "sandkeep/base/error.hpp"
#include "sandkeep/cli/commands.hpp"

namespace sandkeep::cli {
namespace {

Task<> store_reply(Task<Frame> call, Frame& reply) {
  reply = co_await std::move(call);
}

}  // namespace

Frame Context::ask(std::string operation, Json body, std::string payload, rpc::Observer* observer) {
  Frame reply;
  try {
    run_until_done(store_reply(
        daemon.call(std::move(operation), {std::move(body), std::move(payload)}, observer), reply));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::disconnected) throw;
    fail(error.code(), "the daemon stopped before it answered; sandboxes and their steps go on");
  }
  return reply;
}

void Context::print(const Json& facts, std::string_view text) const {
  const std::string output = options.json ? dump_json(facts, 2) : std::string(text);
  if (!output.empty()) write_all(STDOUT_FILENO, output + "\n", "standard output");
}

}  // namespace sandkeep::cli
