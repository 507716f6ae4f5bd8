#include "sandkeep/backup/catalog.hpp"

#include <algorithm>
#include <fstream>
#include <ranges>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/memory_file.hpp"
#include "sandkeep/base/process.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/container/identity.hpp"

namespace sandkeep::backup {
namespace {

constexpr const char* catalog_folder = "catalog";

std::string claim_object(const std::string& holder) {
  return fmt::format("{}/{}.claim", catalog_folder, holder);
}

std::string own_ids() {
  std::vector<std::string> starts;
  for (const auto kind : {container::IdKind::user, container::IdKind::group}) {
    for (const auto& range : container::id_map(kind))
      starts.push_back(std::to_string(range.outside));
  }
  return join(starts, ":");
}

Fd through_zstd(const char* option, const Fd& input) {
  Fd output = memory_file();
  run_checked({.arguments = {"zstd", option},
               .descriptors = {{STDIN_FILENO, rewound(input)}, {STDOUT_FILENO, output.get()}}},
              std::chrono::minutes(10));
  rewound(output);
  return output;
}

}  // namespace

std::string Page::object() const {
  return fmt::format("{}/{}.{:012}.{}.zst", catalog_folder, holder, sequence,
                     full ? "full" : "changes");
}

Listing::Listing(const Store& store) {
  for (const std::string& object : store.list(catalog_folder)) {
    const std::string name = fs::path(object).filename();
    const std::vector<std::string_view> fields = split(name, '.');
    if (fields.size() == 2 && fields[1] == "claim") holders.emplace(fields[0]);
    if (fields.size() != 4) continue;
    pages.insert({std::string(fields[0]), static_cast<std::int64_t>(leading_number(fields[1])),
                  fields[2] == "full"});
  }
}

std::string Listing::next_holder() const {
  const std::uint64_t last_term = holders.empty() ? 0 : leading_number(*holders.rbegin());
  return fmt::format("{:06}-{}", last_term + 1, random_token(8));
}

std::vector<Page> Listing::current_pages() const {
  const auto latest_first = std::views::reverse(pages);
  const auto last_full = std::ranges::find_if(latest_first, &Page::full);
  if (last_full == latest_first.end()) return {};
  return {pages.find(*last_full), pages.upper_bound({last_full->holder, INT64_MAX})};
}

Claim read_claim(const Store& store, const std::string& holder) {
  const Fd text = memory_file();
  store.get(claim_object(holder), text);
  const Claim claim = parse_json(read_all(rewound(text), mib));
  if (claim.format > format_version) {
    fail(ErrorCode::invalid, "{} has format {}, and this sandkeep knows only up to {}: upgrade it",
         store.address(), claim.format, format_version);
  }
  if (claim.owners != own_ids()) {
    fail(ErrorCode::invalid,
         "the files in {} belong to the IDs {}, and this user's sandboxes have {}: restore it as "
         "the same user, with the same subordinate IDs",
         store.address(), claim.owners, own_ids());
  }
  return claim;
}

void write_claim(const Store& store, const std::string& holder, Duration lease) {
  const Timestamp now = timestamp_now();
  const Claim claim{.renewed_at_ms = to_ms(now),
                    .held_until_ms = lease == Duration::zero() ? 0 : to_ms(now + lease),
                    .owners = own_ids()};
  store.put(claim_object(holder), memory_file(dump_json(claim)));
}

void write_page(const Store& store, const Page& page, Ledger& ledger, std::int64_t since) {
  const Fd lines = memory_file();
  const auto add = [&](const std::string& members) {
    write_all(lines.get(), fmt::format("{{\"page\":{}{}}}\n", page.sequence, members), "a page");
  };
  add("");
  ledger.each_change(page.full ? -1 : since, [&](std::string_view key, std::string_view entry) {
    add(fmt::format(R"(,"key":{},"entry":{})", dump_json(key), entry));
  });
  store.put(page.object(), through_zstd("--compress", lines));
}

void read_pages(const Store& store, const std::vector<Page>& pages,
                const std::function<void(const std::string&, const Entry&)>& visit) {
  if (pages.empty()) return;
  std::vector<std::string> objects;
  std::ranges::transform(pages, std::back_inserter(objects), &Page::object);
  const Fd packed = memory_file();
  store.get_all(objects, packed);
  const Fd unpacked = through_zstd("--decompress", packed);

  struct Version {
    std::int64_t page = -1;
    std::streampos position;
  };
  std::map<std::string, Version> latest;
  std::size_t pages_read = 0;
  std::ifstream lines(path_of(unpacked));
  std::string line;
  for (std::streampos position = 0; std::getline(lines, line); position = lines.tellg()) {
    // Most entries are outdated or will be read again, so this pass leaves them out.
    const std::size_t entry_at = line.find(R"(,"entry":)");
    const Json row =
        parse_json(entry_at == std::string::npos ? line : line.substr(0, entry_at) + "}");
    if (!row.contains("key")) {
      ++pages_read;
    } else if (Version& known = latest[row["key"]]; row.at("page") > known.page) {
      known = {row["page"], position};
    }
  }
  if (pages_read != pages.size()) {
    fail(ErrorCode::unavailable, "{} changed while it was read", store.address());
  }
  lines.clear();
  for (const auto& [key, version] : latest) {
    std::getline(lines.seekg(version.position), line);
    visit(key, parse_json(line).at("entry"));
  }
}

std::string new_archive_name(std::string_view subject) {
  return fmt::format("{}/{}.{}.tar.zst", archives_folder, subject, random_token(12));
}

}  // namespace sandkeep::backup
