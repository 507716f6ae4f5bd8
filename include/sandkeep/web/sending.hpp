#pragma once

#include "sandkeep/web/http.hpp"
#include "sandkeep/web/wire.hpp"

namespace sandkeep::web {

enum class Afterwards : std::uint8_t { keep_open, close };

/// Sends all of a response, or what the request's Range asks for, and leaves in it the status that
/// was sent. False if it could not be completed, and so the connection must be dropped.
Task<bool> send_response(Wire& wire, const Request& request, Response& response,
                         Afterwards afterwards);

}  // namespace sandkeep::web
