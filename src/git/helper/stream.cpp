#include "sandkeep/git/helper/stream.hpp"

#include <memory>
#include <optional>

#include <fmt/format.h>
#include <git2/sys/stream.h>

#include "sandkeep/base/error.hpp"
#include "sandkeep/git/helper/libgit2.hpp"

namespace sandkeep::git {
namespace {

/// Global because libgit2 passes no payload to a stream's constructor.
Network* routed_network = nullptr;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

/// A Connection in the shape that libgit2 calls.
class CheckedStream : public git_stream {
 public:
  explicit CheckedStream(Origin origin) : git_stream{}, origin_(std::move(origin)) {
    version = GIT_STREAM_VERSION;
    encrypted = origin_.scheme == Scheme::https ? 1 : 0;
    connect = on_connect;
    read = on_read;
    write = on_write;
    close = on_close;
    free = on_free;
  }

 private:
  static CheckedStream& self(git_stream* stream) { return *static_cast<CheckedStream*>(stream); }

  static int on_connect(git_stream* stream) {
    return routed_network->as_callback([&] {
      self(stream).connection_ = routed_network->connect(self(stream).origin_);
      return 0;
    });
  }

  static ssize_t on_read(git_stream* stream, void* data, std::size_t size) {
    return routed_network->as_callback([&] {
      const auto count = self(stream).connection_.value().read({static_cast<char*>(data), size});
      routed_network->count_received(count);
      return static_cast<ssize_t>(count);
    });
  }

  static ssize_t on_write(git_stream* stream, const char* data, std::size_t size, int /*flags*/) {
    return routed_network->as_callback(
        [&] { return static_cast<ssize_t>(self(stream).connection_.value().write({data, size})); });
  }

  static int on_close(git_stream* stream) {
    self(stream).connection_.reset();
    return 0;
  }

  static void on_free(git_stream* stream) {
    const std::unique_ptr<CheckedStream> owner{&self(stream)};
  }

  Origin origin_;
  std::optional<Connection> connection_;
};

/// After a redirect, the host and port are whatever a server wrote.
egress::Endpoint endpoint_from(std::string_view host, std::string_view port) {
  const auto authority = egress::parse_authority(
      host.contains(':') ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port));
  if (!authority || !authority->port) {
    fail(ErrorCode::failed, "The server redirects to an address that is not valid.");
  }
  return {.host = authority->host, .port = *authority->port};
}

template <Scheme scheme>
int make_stream(git_stream** stream, const char* host, const char* port) {
  return routed_network->as_callback([&] {
    const Origin origin{.scheme = scheme, .endpoint = endpoint_from(host, port)};
    *stream = std::make_unique<CheckedStream>(origin).release();
    return 0;
  });
}

template <Scheme scheme>
void register_stream(git_stream_t type) {
  git_stream_registration registration{
      .version = GIT_STREAM_VERSION, .init = make_stream<scheme>, .wrap = nullptr};
  check_git(git_stream_register(type, &registration));
}

}  // namespace

void route_libgit2_through(Network& network) {
  routed_network = &network;
  register_stream<Scheme::http>(GIT_STREAM_STANDARD);
  register_stream<Scheme::https>(GIT_STREAM_TLS);
}

}  // namespace sandkeep::git
