#include "sandkeep/base/text.hpp"
#include "sandkeep/tools/toolbox.hpp"

namespace sandkeep::tools {
namespace {

Task<Reply> write_sandbox_file(Call& call) {
  std::string bytes = call.take("content");
  if (call.text("encoding") == "base64") bytes = decode_base64(bytes);
  const std::size_t size = bytes.size();
  const guest::FilePiece piece{.path = call.text("path"),
                               .append = call.arguments.value("append", false)};
  (co_await call.open_sandbox())->disk().reserve(size);
  const Json file = (co_await call.ask("write", {piece, std::move(bytes)})).body;
  const std::string path = file.at("path");
  co_return Reply{.text = piece.append
                              ? fmt::format("Appended {} to {}, which now has {}.",
                                            count_of(size, "byte"), path,
                                            count_of(file.at("bytes"), "byte"))
                              : fmt::format("Wrote {} to {}.", count_of(size, "byte"), path)};
}

}  // namespace

Tool write_file_tool() {
  return {{.name = "write_file",
           .title = "Write a file",
           .description =
               "Write a file in the sandbox, whole or not at all, making its parent folders. It "
               "replaces a file of that name. Use it for scripts and small inputs; the user's data "
               "folders come in through `mount_run`. It answers even while a step runs.",
           .parameters = {sandbox_parameter(),
                          {"path", mcp::Type::string, mcp::Need::required,
                           "A path in the sandbox; relative paths start at /workspace."},
                          {"content", mcp::Type::content, mcp::Need::required, "What to write."},
                          {"encoding",
                           mcp::Type::string,
                           mcp::Need::optional,
                           "How `content` is given. Default: utf8.",
                           {"utf8", "base64"}},
                          {"append", mcp::Type::boolean, mcp::Need::optional,
                           "Add to the end of the file. Default: false."}}},
          write_sandbox_file};
}

}  // namespace sandkeep::tools
