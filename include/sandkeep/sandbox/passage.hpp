#pragma once

#include <memory>

#include "sandkeep/base/async.hpp"
#include "sandkeep/container/driver.hpp"
#include "sandkeep/egress/endpoint.hpp"

namespace sandkeep::sandbox {

inline constexpr Duration agent_patience = std::chrono::seconds(30);

/// The daemon's sockets into a container, whose only network is its own loopback.
class Passage {
 public:
  /// A listener is empty if a step took its address while no daemon ran.
  struct Sockets {
    Fd agent;
    Fd proxy_listener;
    Fd script_listener;
  };

  static std::shared_ptr<Passage> into(const container::Instance& instance, std::string id);

  Passage() = default;
  Passage(const Passage&) = delete;
  Passage& operator=(const Passage&) = delete;
  virtual ~Passage() = default;

  /// Call it once. The listeners get clients until `close`.
  virtual Task<Sockets> open() = 0;
  virtual void close() = 0;
  /// Empty if nothing in the sandbox listens at that loopback address.
  virtual Task<Fd> dial(egress::Endpoint server) = 0;
};

/// By way of the agent, as guest/door.hpp describes.
std::shared_ptr<Passage> passage_through_door(std::shared_ptr<const Fd> porch);

}  // namespace sandkeep::sandbox
