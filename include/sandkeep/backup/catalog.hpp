#pragma once

// The bucket's folder `catalog`. Each state folder that has ever held the place has a claim there,
// and the last claim by name counts. A holder writes only objects that bear its own name: pages of
// entries, of which a full one and those after it make up the catalogue. All of this blocks.

#include "sandkeep/backup/ledger.hpp"
#include "sandkeep/backup/store.hpp"

namespace sandkeep::backup {

struct Claim {
  int format = format_version;
  std::int64_t renewed_at_ms = 0;
  /// Until when no other may take the place. 0 once its daemon has signed off.
  std::int64_t held_until_ms = 0;
  /// The host's IDs for sandboxes' users and groups, which the archives carry.
  std::string owners;
};
SANDKEEP_JSON(Claim, format, renewed_at_ms, held_until_ms, owners)

struct Page {
  std::string holder;
  std::int64_t sequence = 0;
  bool full = false;

  [[nodiscard]] std::string object() const;
  auto operator<=>(const Page&) const = default;
};

/// What the folder held at one moment.
struct Listing {
  explicit Listing(const Store& store);

  /// A name that comes after every holder's.
  [[nodiscard]] std::string next_holder() const;
  /// The last full page, and the later pages of its holder.
  [[nodiscard]] std::vector<Page> current_pages() const;

  std::set<std::string> holders;
  std::set<Page> pages;
};

/// Throws if this release or this user could not restore that holder's copies.
Claim read_claim(const Store& store, const std::string& holder);
/// A `lease` of zero signs off.
void write_claim(const Store& store, const std::string& holder, Duration lease);

/// Writes the entries that have changed since page `since`, or for a full page, all.
void write_page(const Store& store, const Page& page, Ledger& ledger, std::int64_t since);
/// Gives the latest state of each entry.
void read_pages(const Store& store, const std::vector<Page>& pages,
                const std::function<void(const std::string& key, const Entry&)>& visit);

inline constexpr const char* archives_folder = "archives";
/// A name that no other archive has had.
std::string new_archive_name(std::string_view subject);

}  // namespace sandkeep::backup
