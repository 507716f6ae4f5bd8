#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sandkeep/base/json.hpp"
#include "sandkeep/connectors/spool.hpp"

namespace sandkeep::connectors {

/// An image, a sound or a binary resource, decoded.
struct Attachment {
  std::string media_type;
  Spool bytes;
};

/// Sums of ScalarHash, which tell whether the structured content only repeats the rest.
struct Fingerprints {
  std::uint64_t texts = 0;
  std::uint64_t blocks = 0;
  std::uint64_t structured = 0;
};

/// What a tool answered, out of the protocol's envelope.
struct Answer {
  /// Each text block, text resource and link, starting on a line of its own.
  Spool text;
  std::size_t text_blocks = 0;
  /// `structuredContent`, as JSON.
  Spool structured;
  std::vector<Attachment> attachments;
  Fingerprints fingerprints;

  /// The tool that gave it was marked read-only.
  bool read_only = false;
  bool is_error = false;
  /// The error says that calls come too fast.
  bool rate_limited = false;
  /// Seconds, if the connector said.
  std::optional<double> retry_after;
};

/// A JSON-RPC message from a connector.
struct Message {
  /// All but what went into `answer`.
  Json envelope = Json::object();
  Answer answer;
  /// Why it was not kept. The envelope then has only the id, if that was found.
  std::string fault;
};

/// A member of what a connector sent, which may have any form. Null if there is none.
inline const Json& member_at(const Json& object, const char* key) {
  static const Json none;
  return object.contains(key) ? object[key] : none;
}

/// Likewise, and empty unless it is a string.
inline std::string text_at(const Json& object, const char* key) {
  const Json& member = member_at(object, key);
  return member.is_string() ? member.get<std::string>() : "";
}

}  // namespace sandkeep::connectors
