// The daemon's side of guest/door.hpp. The agent is not trusted: it can ask only for connections to
// the two listeners, which any step can make.

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/parcels.hpp"
#include "sandkeep/base/sockets.hpp"
#include "sandkeep/egress/proxy.hpp"
#include "sandkeep/egress/route.hpp"
#include "sandkeep/guest/door.hpp"
#include "sandkeep/sandbox/passage.hpp"
#include "sandkeep/sandbox/script_port.hpp"

namespace sandkeep::sandbox {
namespace {

/// Unlike a parcel, this takes no descriptor that the sandbox might send along.
Task<bool> gets_one_byte(int socket, Deadline deadline = never) {
  char byte = 0;
  co_return co_await readable(socket, deadline) && ::recv(socket, &byte, 1, MSG_DONTWAIT) == 1;
}

class DoorPassage final : public Passage, public std::enable_shared_from_this<DoorPassage> {
 public:
  explicit DoorPassage(std::shared_ptr<const Fd> porch) : porch_(std::move(porch)) {}

  Task<Sockets> open() override {
    const guest::Knock proxy{guest::Purpose::listen, "127.0.0.1", egress::proxy_port};
    const guest::Knock scripts{guest::Purpose::listen, script_address};
    Sockets sockets;
    sockets.proxy_listener = co_await listen_inside(proxy, path_of(*porch_) / "proxy");
    sockets.script_listener = co_await listen_inside(scripts, path_of(*porch_) / "scripts");
    sockets.agent = co_await hand_in({});
    co_return sockets;
  }

  void close() override {
    closed_ = true;
    for (const Fd& line : lines_) ::shutdown(line.get(), SHUT_RDWR);
  }

  Task<Fd> dial(egress::Endpoint server) override {
    const guest::Knock knock{guest::Purpose::dial, server.host, server.port};
    Fd socket = co_await hand_in(knock);
    if (!co_await gets_one_byte(socket.get(), deadline_in(egress::connect_timeout))) socket.close();
    co_return socket;
  }

 private:
  /// Returns the other end of the socket that the agent gets.
  Task<Fd> hand_in(guest::Knock knock) {
    auto [ours, theirs] = make_socket_pair();
    const Fd letterbox = connect_to((path_of(*porch_) / container::door_name).native(), SOCK_DGRAM);
    for (const Deadline deadline = deadline_in(agent_patience);
         letterbox && Deadline::clock::now() < deadline; co_await sleep_for(Duration(5))) {
      if (send_parcel(letterbox.get(), dump_json(knock), {}, theirs) > 0) co_return std::move(ours);
      if (errno != EAGAIN) break;
    }
    fail(ErrorCode::failed, "the sandbox's agent does not answer");
  }

  /// Returns a listener at `address` on the host, to which the clients inside are brought.
  Task<Fd> listen_inside(guest::Knock knock, fs::path address) {
    constexpr int most_waiting = 16;
    fs::remove(address);
    Fd listener = listen_on(address.native());
    check(::listen(listener.get(), most_waiting), "listen on", address.native());
    Fd line = co_await hand_in(std::move(knock));
    start(bring_clients(shared_from_this(), line.get(), std::move(address)));
    lines_.push_back(std::move(line));
    co_return listener;
  }

  static Task<> bring_clients(std::shared_ptr<DoorPassage> self, int line, fs::path address) {
    while (!self->closed_ && co_await gets_one_byte(line)) {
      Fd connection;
      while (!self->closed_ && !(connection = try_connecting(address))) {
        co_await sleep_for(Duration(10));
      }
      if (send_parcel(line, ".", {}, connection) < 0) break;
    }
    ::shutdown(line, SHUT_RDWR);
  }

  /// Empty while the listener's queue is full, or the daemon is out of descriptors.
  static Fd try_connecting(const fs::path& address) try {
    return connect_to(address.native());
  } catch (const Error&) {
    return {};
  }

  std::shared_ptr<const Fd> porch_;
  std::vector<Fd> lines_;
  bool closed_ = false;
};

}  // namespace

std::shared_ptr<Passage> passage_through_door(std::shared_ptr<const Fd> porch) {
  return std::make_shared<DoorPassage>(std::move(porch));
}

}  // namespace sandkeep::sandbox
