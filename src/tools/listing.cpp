#include "sandkeep/tools/listing.hpp"

#include "sandkeep/cluster/peers.hpp"
#include "sandkeep/tools/facts.hpp"

namespace sandkeep::tools {
namespace {

constexpr const char* listing_service = "list sandboxes";

}  // namespace

Task<Listing> list_everywhere(sandbox::Registry& registry, std::string account,
                              sandbox::Phase phase, std::int64_t limit) {
  const Json wanted = {{"account", account}, {"phase", phase}, {"limit", limit}};
  const cluster::Answers answers = co_await registry.host().peers.ask_all(listing_service, wanted);
  co_return Listing{cluster::latest_of(answers.items(), "last_used_at", limit), answers.gap()};
}

void offer_listing(sandbox::Registry& registry) {
  registry.host().peers.offer_answer(listing_service, [&registry](const Json& wanted) {
    return summarize(registry, wanted.at("account"), wanted.at("phase"), wanted.at("limit"));
  });
}

}  // namespace sandkeep::tools
