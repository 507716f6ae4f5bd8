#pragma once

#include <string>
#include <vector>

#include "sandkeep/connectors/hub.hpp"

namespace sandkeep::connectors {

/// The tools that have any of the query's words, best first, under their full names. A full name
/// finds that tool alone, and an empty query finds all.
std::vector<RemoteTool> search_tools(const std::vector<Offer>& offers, std::string_view query);

}  // namespace sandkeep::connectors
