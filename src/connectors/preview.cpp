#include "sandkeep/connectors/preview.hpp"

#include <boost/algorithm/string/predicate.hpp>

#include "sandkeep/base/json.hpp"
#include "sandkeep/base/media_type.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/base/units.hpp"
#include "sandkeep/connectors/json_shape.hpp"
#include "sandkeep/connectors/table_shape.hpp"

namespace sandkeep::connectors {
namespace {

constexpr std::size_t sample_bytes = 256 * kib;

std::string size_in_full(std::uint64_t bytes) {
  return bytes < kib ? count_of(bytes, "byte")
                     : fmt::format("{} ({} bytes)", format_size(bytes), bytes);
}

std::string first_lines(std::string start, std::size_t max_bytes, std::size_t max_lines) {
  std::ranges::replace(start, '\r', '\n');
  std::string shown = "It begins:";
  const std::size_t max_line_bytes = std::max<std::size_t>(max_bytes / 3, 80);
  for (const std::string_view line : split(start, '\n')) {
    const std::string brief = abbreviate(line, max_line_bytes);
    if (max_lines-- == 0 || (shown.contains('\n') && shown.size() + brief.size() > max_bytes))
      break;
    append_line(shown, brief);
  }
  return shown;
}

std::string extension_for(std::string_view media_type, const char* otherwise) {
  media_type = trim(media_type.substr(0, media_type.find(';')));
  for (const char* extension : {".gif", ".gz", ".html", ".jpg", ".md", ".parquet", ".pdf", ".png",
                                ".svg", ".webp", ".xml", ".yaml", ".zip"}) {
    if (media_type_of(std::string("file") + extension) == media_type) return extension;
  }
  if (media_type == "audio/wav") return ".wav";
  return media_type == "audio/mpeg" ? ".mp3" : otherwise;
}

const char* extension_of_markup(std::string_view start) {
  start = trim(start);
  if (start.starts_with("<?xml")) return ".xml";
  const bool html = boost::istarts_with(start, "<!doctype html") || start.starts_with("<html");
  return html ? ".html" : ".txt";
}

/// What the previews of all kinds of text start from.
struct Sample {
  std::string start;
  std::string size;
  /// The arguments of Python's `open`.
  std::string opening;
  std::size_t max_bytes = 0;
};

std::optional<Preview> preview_json(const Spool& data, const Sample& sample) {
  if (!trim(sample.start).starts_with('{') && !trim(sample.start).starts_with('[')) return {};
  const std::optional<JsonShape> shape = json_shape_of(data, sample.max_bytes * 3 / 4);
  if (!shape) return std::nullopt;
  std::string start = sample.start.substr(0, 4 * sample.max_bytes);
  if (shape->values == 1) {
    std::string dense;
    for (const std::string_view line : split(start, '\n')) dense += trim(line);
    return Preview{".json",
                   fmt::format("JSON, {}.\nShape: {}\nIt begins: {}", sample.size, shape->outline,
                               abbreviate(dense, sample.max_bytes / 4)),
                   fmt::format("json.load(open({}))", sample.opening)};
  }
  const std::vector<std::string_view> lines = split(sample.start, '\n');
  if (!Json::accept(lines.front()) && lines.size() > 1 && !trim(lines.front()).ends_with('}')) {
    return std::nullopt;  // Values that span lines are not JSON Lines.
  }
  return Preview{
      ".jsonl",
      fmt::format("JSON Lines, {}, {}.\nEach: {}\n{}", sample.size,
                  count_of(shape->values, "record"), shape->outline,
                  first_lines(std::move(start), sample.max_bytes / 2, 1)),
      fmt::format("[json.loads(line) for line in open({}) if line.strip()]", sample.opening)};
}

std::string loader_for(const TableShape& table, std::size_t footer) {
  std::string loader = "pandas.read_csv(path";
  if (table.separator != ',') loader += ", sep=" + dump_json(std::string(1, table.separator));
  if (table.lines_above > 0) loader += fmt::format(", skiprows={}", table.lines_above);
  if (table.padded) loader += ", skipinitialspace=True";
  if (table.comma == CommaInNumbers::decimal) loader += R"(, decimal=",")";
  if (table.comma == CommaInNumbers::thousands) loader += R"(, thousands=",")";
  if (footer > 0) loader += fmt::format(R"(, skipfooter={}, engine="python")", footer);
  return loader + ")";
}

/// It shows the last line too, since a footer that is taken for data goes into every sum.
Preview preview_table(const TableShape& table, const Sample& sample, std::string_view end) {
  std::vector<std::string> names;
  names.reserve(table.columns.size());
  for (const std::string& name : table.columns) names.push_back(dump_json(name));
  const std::string_view last_line = trim(end).substr(trim(end).find_last_of("\r\n") + 1);
  return {table.separator == '\t' ? ".tsv" : ".csv",
          fmt::format("A table, {}.\n{}: {}\n{}\nIt ends:\n{}", sample.size,
                      count_of(names.size(), "column"),
                      abbreviate(join(names, ", "), sample.max_bytes * 2 / 3),
                      first_lines(sample.start, sample.max_bytes / 2, table.lines_above + 4),
                      abbreviate(last_line, std::max<std::size_t>(sample.max_bytes / 6, 80))),
          loader_for(table, footer_lines(end, table.separator))};
}

}  // namespace

bool is_text(std::string_view start, std::string_view media_type) {
  constexpr std::size_t cut_character = 3;
  if (media_type.starts_with("image/") && !media_type.contains("svg")) return false;
  if (media_type.starts_with("audio/") || media_type.ends_with("/pdf")) return false;
  // A crash or a fixed-width export leaves a few NULs in text; UTF-16 is half NULs.
  const bool few_nuls = std::cmp_less_equal(std::ranges::count(start, '\0') * 100, start.size());
  return few_nuls && valid_utf8_length(start) + cut_character >= start.size();
}

std::uint64_t count_lines(const Spool& text) {
  std::uint64_t lines = 0;
  char last = '\n';
  text.scan([&](std::string_view bytes) {
    for (const char byte : bytes) {
      if (byte == '\r' || (byte == '\n' && last != '\r')) ++lines;
      last = byte;
    }
    return true;
  });
  return lines + (last == '\n' || last == '\r' ? 0 : 1);
}

Preview preview_of(const Spool& data, std::string_view media_type, std::size_t max_bytes) {
  Sample sample{data.read(0, sample_bytes), size_in_full(data.size()), "path", max_bytes};
  if (!is_text(sample.start, media_type)) {
    const std::string_view kind =
        media_type.empty() ? "Not plain text (UTF-16, or a binary file?)" : media_type;
    return {extension_for(media_type, ".bin"), fmt::format("{}, {}.", kind, sample.size),
            R"(open(path, "rb"))"};
  }
  if (sample.start.starts_with(utf8_mark)) {
    sample.start.erase(0, utf8_mark.size());
    sample.opening += R"(, encoding="utf-8-sig")";
  }
  if (std::optional<Preview> json = preview_json(data, sample)) return std::move(*json);
  sample.size += ", " + count_of(count_lines(data), "line");
  if (const auto table = table_shape_of(sample.start)) {
    const std::uint64_t end = data.size() - std::min<std::uint64_t>(data.size(), sample_bytes);
    return preview_table(*table, sample, data.read(end, sample_bytes));
  }
  return {extension_for(media_type, extension_of_markup(sample.start)),
          fmt::format("Text, {}.\n{}", sample.size,
                      first_lines(sample.start, max_bytes, max_bytes / 100 + 1)),
          fmt::format("open({})", sample.opening)};
}

}  // namespace sandkeep::connectors
