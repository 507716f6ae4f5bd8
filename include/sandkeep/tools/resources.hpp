#pragma once

// MCP's resources: the files in `/outputs` of an account's sandboxes, ended ones too, as
// `sandkeep://outputs/SANDBOX/PATH`. No sandbox is woken for them.

#include "sandkeep/tools/jobs.hpp"

namespace sandkeep::tools {

/// `resources/list`, `resources/read`, `resources/templates/list` and `completion/complete`.
Task<Json> do_resource_job(accounts::Directory& directory, const accounts::Identity& caller,
                           const mcp::Job& job);

/// Empty if `uri` is not an output's.
std::string sandbox_in_uri(std::string_view uri);

/// Lets other replicas list this one's resources.
void offer_resources(sandbox::Host& host);

/// The result of `resources/read`: text if the bytes are that, and otherwise base64.
Json describe_contents(const std::string& uri, std::string_view path, std::string bytes);

}  // namespace sandkeep::tools
