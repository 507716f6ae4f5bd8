#include "sandkeep/sandbox/setup_cache.hpp"

#include <fcntl.h>

#include <algorithm>

#include "sandkeep/base/crypto.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/container/trees.hpp"

namespace sandkeep::sandbox {

std::string setup_cache_key(const std::string& account, const Details& details,
                            const guest::NamedValues& secrets) {
  return to_hex(
      sha256(dump_json(Json::array({account, details.setup.script, details.setup.variables, secrets,
                                    details.network, details.image}))));
}

SetupCache::SetupCache(Records& records, fs::path folder)
    : records_(records), folder_(std::move(folder)) {
  fs::create_directories(folder_);
  fs::permissions(folder_, fs::perms::owner_all);
}

void SetupCache::reuse(Setup& setup, Timestamp now) {
  std::optional<Setup> found = records_.find_setup(setup, now);
  if (!found || !fs::exists(folder_ / found->layer)) return;
  setup = std::move(*found);
  setup.cached = true;
}

Task<Setup> SetupCache::add(Setup setup, fs::path written, Timestamp now) {
  const Turnstile::Turn turn = co_await turns_.enter();
  setup.layer = "setup-" + random_token(12);
  co_await off_loop([&] {
    fs::rename(written, folder_ / setup.layer);
    flush_file_system(folder_);
  });
  records_.add_setup(setup, now);
  co_return setup;
}

Task<> SetupCache::remove_unused(Timestamp now) {
  const Turnstile::Turn turn = co_await turns_.enter();
  const std::vector<std::string> kept = records_.prune_setups(now);
  std::vector<std::string> unused = list_folder(open_path(folder_, O_RDONLY));
  std::erase_if(unused,
                [&](const std::string& layer) { return std::ranges::count(kept, layer) > 0; });
  if (unused.empty()) co_return;
  // Or a power cut could leave a layer on offer with half of its files.
  co_await records_.flush();
  for (const std::string& layer : unused) {
    co_await off_loop([&] { container::remove_tree(folder_ / layer); });
  }
}

}  // namespace sandkeep::sandbox
