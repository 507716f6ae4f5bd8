#include "sandkeep/sandbox/passage.hpp"

#include <thread>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/sockets.hpp"
#include "sandkeep/egress/proxy.hpp"
#include "sandkeep/egress/route.hpp"
#include "sandkeep/guest/protocol.hpp"
#include "sandkeep/sandbox/log.hpp"
#include "sandkeep/sandbox/script_port.hpp"

namespace sandkeep::sandbox {
namespace {

/// The agent listens inside its own network namespace, so there is no file that a step could swap.
Fd dial_agent(const container::Container& container) {
  for (const Deadline deadline = deadline_in(agent_patience);
       container.running() && Deadline::clock::now() < deadline;) {
    if (Fd socket = connect_to(guest::agent_address)) return socket;
    std::this_thread::sleep_for(std::chrono::microseconds(500));
  }
  fail(ErrorCode::failed, "the sandbox's agent does not answer");
}

/// Nothing if a step took the port while no daemon ran, which must not keep us from its variables.
Fd try_listening_for_proxy_clients(const std::string& id) {
  try {
    return egress::listen_for_proxy_clients();
  } catch (const Error& error) {
    log_warning(fmt::format("{} has no network: {}", id, error.what()));
    return {};
  }
}

/// Makes its sockets in the container's network namespace.
class NamespacePassage final : public Passage {
 public:
  NamespacePassage(std::shared_ptr<const container::Container> container, std::string id)
      : container_(std::move(container)), id_(std::move(id)) {}

  Task<Sockets> open() override {
    co_return co_await off_loop([&] {
      container_->enter_network();
      Sockets sockets{.proxy_listener = try_listening_for_proxy_clients(id_),
                      .script_listener = listen_for_scripts()};
      sockets.agent = dial_agent(*container_);
      return sockets;
    });
  }

  void close() override {}

  Task<Fd> dial(egress::Endpoint server) override {
    co_return co_await off_loop([&] {
      container_->enter_network();
      const egress::Peer peer(asio::ip::make_address(server.host), server.port);
      Fd socket = egress::socket_for(peer);
      if (peer.address().is_v4()) check(socket.get(), "make a socket");  // A kernel may lack IPv6.
      const timeval patience{.tv_sec = egress::connect_timeout.count()};
      ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
      if (::connect(socket.get(), peer.data(), peer.size()) != 0) socket.close();
      return socket;
    });
  }

 private:
  std::shared_ptr<const container::Container> container_;
  std::string id_;
};

}  // namespace

std::shared_ptr<Passage> Passage::into(const container::Instance& instance, std::string id) {
  if (instance.porch) return passage_through_door(instance.porch);
  return std::make_shared<NamespacePassage>(instance.process, std::move(id));
}

}  // namespace sandkeep::sandbox
