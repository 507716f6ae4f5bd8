#include "sandkeep/cli/subcommand.hpp"

#include "sandkeep/base/error.hpp"

namespace sandkeep::cli {
namespace {

Task<> store_reply(Task<Frame> call, Frame& reply) {
  reply = co_await std::move(call);
}

}  // namespace

Argument flag(std::string name, std::string help) {
  return {.name = std::move(name), .help = std::move(help), .takes = Takes::nothing};
}

Argument json_flag() {
  return flag("--json", "Print JSON");
}

Argument sandbox_id() {
  return {.name = "ID", .help = "The sandbox's ID", .required = true};
}

const std::vector<std::string>& Context::list(const std::string& argument) const {
  const auto found = values_.find(argument);
  if (found == values_.end()) fail(ErrorCode::failed, "this command declares no {}", argument);
  return found->second;
}

std::string Context::text(const std::string& argument) const {
  return has(argument) ? list(argument).back() : "";
}

double Context::number(const std::string& argument) const {
  return std::strtod(text(argument).c_str(), nullptr);
}

Frame Context::ask(std::string operation, Json body, std::string payload, rpc::Observer* observer) {
  rpc::Observer warned;
  warned.on_report = [](const Json& report) {
    if (report.contains("warning"))
      fmt::print(stderr, "sandkeep: {}\n", report.value("warning", ""));
  };
  if (observer == nullptr) observer = &warned;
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
  const std::string output = wants_json() ? dump_json(facts, 2) : std::string(text);
  if (!output.empty()) write_all(STDOUT_FILENO, output + "\n", "standard output");
}

}  // namespace sandkeep::cli
