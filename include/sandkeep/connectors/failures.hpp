#pragma once

// The several ways in which a connector says that a call failed.

#include "sandkeep/connectors/answer.hpp"

namespace sandkeep::connectors {

/// A JSON-RPC error's message.
std::string words_of(const Json& error);

/// The answer to `tools/call`, with a JSON-RPC error as its text. Throws if the connector wants
/// something that sandkeep cannot give, such as a person's input.
Answer answer_in(Message reply, const std::shared_ptr<const Intake>& intake);

}  // namespace sandkeep::connectors
