#include "sandkeep/base/text.hpp"
#include "sandkeep/tools/toolbox.hpp"

namespace sandkeep::tools {
namespace {

using guest::FileKind;

constexpr std::int64_t default_page_lines = 500;

std::string page_advice(const guest::FilePage& page, std::uint64_t first) {
  const bool folder = page.kind == FileKind::folder;
  if (page.lines == 0) {
    if (first > 1) return fmt::format("[{} ends before {}.]", page.path, first);
    return fmt::format("[{} is empty.]", page.path);
  }
  std::vector<std::string> remarks;
  if (page.line_cut) remarks.push_back(fmt::format("Line {} is cut; slice it with bash.", first));
  if (page.more) {
    remarks.push_back(fmt::format("{} {}-{}{}. For more, call again with offset={}.",
                                  folder ? "Entries" : "Lines", first, first + page.lines - 1,
                                  folder ? "" : " of a file of " + format_size(page.bytes),
                                  first + page.lines));
  }
  if (page.crlf) remarks.emplace_back("The file has CRLF line ends.");
  return remarks.empty() ? "" : "[" + join(remarks, " ") + "]";
}

Task<Reply> read_sandbox_file(Call& call) {
  const std::int64_t first = call.count("offset", 1);
  Frame answer = co_await call.ask("read", {{{"path", call.text("path")},
                                             {"offset", first},
                                             {"limit", call.count("limit", default_page_lines)}}});
  const guest::FilePage page = answer.body;
  if (page.kind == FileKind::image) {
    co_return Reply{.text = fmt::format("{} (image, {})", page.path, format_size(page.bytes)),
                    .images = {image_of(answer.payload)}};
  }
  if (page.kind == FileKind::binary) {
    co_return Reply{.text = fmt::format("{} is a binary file of {} ({}). Open it with a script.",
                                        page.path, format_size(page.bytes), answer.payload)};
  }
  co_return Reply{.text = std::move(answer.payload), .advice = page_advice(page, first)};
}

}  // namespace

Tool read_file_tool() {
  return {
      {.name = "read_file",
       .title = "Read a file",
       .description =
           "Read a page of a UTF-8 text file in the sandbox, view an image (PNG, JPEG, GIF), or "
           "list a folder. Other files are described. It answers even while a step runs. To "
           "search or analyse a large file, use a script instead of paging through it.",
       .parameters = {sandbox_parameter(),
                      {"path", mcp::Type::string, mcp::Need::required,
                       "A path in the sandbox; relative paths start at /workspace."},
                      {"offset", mcp::Type::integer, mcp::Need::optional,
                       "The first line to show, from 1. Default: 1."},
                      {"limit", mcp::Type::integer, mcp::Need::optional,
                       "How many lines. Default: 500. A page holds at most 24,000 bytes."}},
       .effect = mcp::Effect::none,
       .idempotent = true},
      read_sandbox_file};
}

}  // namespace sandkeep::tools
