#include "sandkeep/cluster/homes.hpp"

#include <charconv>

#include <boost/algorithm/string/predicate.hpp>
#include <fmt/format.h>

#include "sandkeep/base/text.hpp"

namespace sandkeep::cluster {
namespace {

constexpr std::size_t mark_length = 2;
static_assert(config::max_replicas <= 0x100);

}  // namespace

std::string IdForm::draw(Ordinal home) const {
  return fmt::format("{}{}{}", prefix, random_token(random_length),
                     home == 0 ? "" : fmt::format("{:02x}", home));
}

std::optional<Ordinal> IdForm::home_of(std::string_view id) const {
  id = trim(id);
  const std::size_t unmarked = prefix.size() + random_length;
  if (!boost::istarts_with(id, prefix)) return std::nullopt;
  if (id.size() == unmarked) return 0;
  Ordinal home = 0;
  const bool marked = id.size() == unmarked + mark_length &&
                      std::from_chars(id.begin() + unmarked, id.end(), home, 16).ptr == id.end();
  return marked ? std::optional(home) : std::nullopt;
}

}  // namespace sandkeep::cluster
