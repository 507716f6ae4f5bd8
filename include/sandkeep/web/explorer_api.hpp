#pragma once

// The explorer's answers to a known account. None but an action wakes a sandbox or counts as use.

#include "sandkeep/accounts/directory.hpp"
#include "sandkeep/web/http.hpp"

namespace sandkeep::web::explorer {

/// A request, and who made it.
struct Visit {
  accounts::Directory& directory;
  accounts::Identity who;
  Request& request;
  /// The sandbox that the path names, as it is given there.
  std::string id;

  /// In any phase. Another account's ID looks like an unknown one.
  [[nodiscard]] std::shared_ptr<sandbox::Sandbox> find_sandbox() const;
  /// A parameter that is a whole number from 0 to `most`, or `fallback` if there is none.
  [[nodiscard]] std::int64_t number(const std::string& name, std::int64_t fallback,
                                    std::int64_t most = std::int64_t{1} << 53) const;
};

// In explorer_sandboxes.cpp.
/// Lets `list_sandboxes` on any replica have this one's part.
void offer_glances(sandbox::Registry& registry);
Task<Response> list_sandboxes(const Visit& visit);
Task<Response> show_summary(const Visit& visit);
Task<Response> show_facts(const Visit& visit);
Task<Response> interrupt_sandbox(const Visit& visit);
Task<Response> hibernate_sandbox(const Visit& visit);
Task<Response> end_sandbox(const Visit& visit);
Task<Response> restore_sandbox(const Visit& visit);

// In explorer_steps.cpp.
Task<Response> list_steps(const Visit& visit);
Task<Response> send_code(const Visit& visit);
Task<Response> send_figure(const Visit& visit);

// In explorer_outputs.cpp.
Task<Response> list_outputs(const Visit& visit);
Task<Response> send_output(const Visit& visit);

}  // namespace sandkeep::web::explorer
