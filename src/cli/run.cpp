#include <fcntl.h>

#include <csignal>

#include <boost/asio/signal_set.hpp>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/cli/commands.hpp"
#include "sandkeep/sandbox/steps.hpp"
#include "sandkeep/tools/reply.hpp"

namespace sandkeep::cli {
namespace {

int exit_code_for(const guest::StepResult& result) {
  if (result.exit_code >= 0) return result.exit_code;
  return result.status == guest::Status::ok ? 0 : 1;
}

int run_command(Context& context) {
  const std::string file = context.text("FILE");
  Script script{context.text("--language"), context.text("--code"), context.number("--timeout")};
  if (script.language.empty()) script.language = file.ends_with(".sh") ? "bash" : "python";
  if (script.code.empty()) script.code = read_script(file);
  return run_script(context, script);
}

}  // namespace

std::string read_script(const std::string& file) {
  const bool piped = file.empty() || file == "-";
  const Fd source = piped ? Fd(::dup(STDIN_FILENO)) : open_path(file, O_RDONLY);
  std::string code = read_bounded(source, sandbox::max_code_bytes, piped ? "the script" : file);
  if (code.starts_with(utf8_mark)) code.erase(0, utf8_mark.size());
  if (const std::size_t valid = valid_utf8_length(code); valid < code.size()) {
    fail(ErrorCode::invalid, "the script is not UTF-8 at line {}", line_at(code, valid));
  }
  return code;
}

int run_script(Context& context, const Script& script) {
  // The first Ctrl-C interrupts the step; a second leaves without waiting for that.
  rpc::Observer observer;
  asio::signal_set interrupts(event_loop(), SIGINT);
  interrupts.async_wait([&](auto abandoned, int) {
    if (abandoned) return;
    interrupts.clear();
    observer.cancel();
  });
  const Json request = {{"id", context.text("ID")},
                        {"language", script.language},
                        {"timeout_ms", static_cast<std::int64_t>(script.timeout * 1000)}};
  const Frame reply = context.ask("run", request, script.code, &observer);
  const std::string id = reply.body.at("id");
  sandbox::StepRecord step{.number = reply.body.at("step"),
                           .language = Json(script.language),
                           .result = reply.body.at("result")};

  if (context.wants_json()) {
    const mcp::ToolResult result = tools::to_result(tools::describe(step), id);
    Json facts = result.meta.at(tools::result_key);
    facts["output"] = step.result.output;
    facts["text"] = result.text;
    context.print(facts, "");
    return exit_code_for(step.result);
  }
  // Standard output gets only the text that the script printed, so that it can be piped.
  if (step.result.output_path.empty()) {
    write_all(STDOUT_FILENO, reply.payload, "standard output");
  } else {
    download(context, id, step.result.output_path, STDOUT_FILENO);
  }
  std::string remarks = tools::describe(step.result.notices);
  for (const guest::Figure& figure : step.result.figures) {
    append_line(remarks, fmt::format("Figure saved as {}:{}", id, figure.path));
  }
  if (step.result.output_cut)
    append_line(remarks, "The output is cut: not all of it could be stored.");
  if (context.text("ID") == "new") append_line(remarks, "Sandbox: " + id);
  if (step.result.status != guest::Status::ok && step.result.status != guest::Status::error) {
    append_line(remarks, "Status: " + Json(step.result.status).get<std::string>());
  }
  if (!remarks.empty()) fmt::print(stderr, "{}\n", remarks);
  return std::max(exit_code_for(step.result), step.result.output_cut ? 1 : 0);
}

Subcommands run_commands() {
  return {
      {"run",
       "Run a script in a sandbox, or in a `new` one",
       {sandbox_id(),
        json_flag(),
        {.name = "FILE", .help = "The script; default: standard input"},
        {.name = "-c,--code", .help = "The script's text", .excludes = "FILE"},
        {.name = "--language",
         .help = "Default: bash for a .sh file, else python",
         .choices = {"python", "bash"}},
        {.name = "--timeout", .help = "Seconds after which it is stopped", .takes = Takes::number}},
       run_command}};
}

}  // namespace sandkeep::cli
