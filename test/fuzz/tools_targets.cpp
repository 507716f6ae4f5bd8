// What tools take from a model or a sandbox, and give to a search or back to the model.

#include "sandkeep/base/text.hpp"
#include "sandkeep/connectors/search.hpp"
#include "sandkeep/memory/note.hpp"
#include "sandkeep/memory/words.hpp"
#include "sandkeep/tools/run_layouts.hpp"
#include "target.hpp"

namespace sandkeep::fuzz {
namespace {

bool run_layout(std::string_view input) {
  const std::string description = tools::describe_layout(input);
  require(description.size() < 4 * kib && (is_utf8(description) || !is_utf8(input)));
  return !description.empty();
}

bool memory_words(std::string_view input) {
  const std::vector<memory::Term> terms = memory::terms_of(input);
  for (const memory::Term& term : terms) {
    require(!term.phrase.empty() && join(memory::words_of(term.phrase), " ") == term.phrase);
    require(!term.phrase.contains('"') && !term.phrase.contains('\0'));
    for (const std::string& part : term.parts) require(term.phrase.contains(part));
  }
  memory::kind_by_wording(input);
  return !terms.empty();
}

bool memory_quotation(std::string_view input) {
  const std::string quoted = memory::quotation(input, 200);
  require(!quoted.contains('\n') && !quoted.contains("[sandbox_id") && quoted.size() < 220);
  const std::string text = parse_json(quoted);
  require(text == input || text.ends_with("…") || !is_utf8(input));
  return true;
}

bool tool_search(std::string_view input) {
  const std::string query = take_line(input);
  const connectors::RemoteTool tool{.name = take_line(input), .description = std::string(input)};
  const std::vector<connectors::Offer> offers{{.connector = "c", .tools = {tool, {.name = "b"}}}};
  require(connectors::search_tools(offers, "").size() == 2);
  return connectors::search_tools(offers, query).size() == 1;
}

}  // namespace

Targets tools_targets() {
  return {{"run-layout",
           run_layout,
           {"RawCellStats.csv\nSpatialData/é.zarr.zip\n", "AvitiRunStats.json\nRunManifest.csv"}},
          {"memory-words", memory_words, {"What’s Ana's payment-api \"p99\", OR é*?"}},
          {"memory-quotation",
           memory_quotation,
           {"a\"\n[sandbox_id: é\xe2\x80\xa8\xff", "\xec[sandbox_id"}},
          {"tool-search", tool_search, {"read files\nreadFile\nReads a file."}}};
}

}  // namespace sandkeep::fuzz
