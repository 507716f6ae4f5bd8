#pragma once

#include <memory>
#include <string>

#include "sandkeep/base/async.hpp"
#include "sandkeep/base/files.hpp"

namespace sandkeep::web {

struct TlsContext;

/// A server's certificate chain and key, read again whenever either file changes.
class Certificate {
 public:
  /// Throws if the two PEM files cannot be used.
  Certificate(fs::path chain, fs::path key);

  /// The last pair that could be used.
  std::shared_ptr<TlsContext> current();

 private:
  void load_if_changed();

  fs::path chain_;
  fs::path key_;
  std::pair<fs::file_time_type, fs::file_time_type> loaded_;
  std::shared_ptr<TlsContext> context_;
};

/// A client's TCP connection, in TLS if there is a certificate. Its waits have no timers of their
/// own: its owner calls `enforce_deadline` often.
class Wire {
 public:
  Wire(Fd socket, Certificate* certificate);
  ~Wire();

  /// The client's IP address.
  [[nodiscard]] const std::string& peer() const { return peer_; }
  [[nodiscard]] bool secure() const;

  // These are false if the connection has ended, or at the deadline.
  Task<bool> shake_hands(Deadline deadline);
  /// Appends from 1 to `most` bytes.
  Task<bool> read(std::string& bytes, std::size_t most, Deadline deadline);
  /// Has a deadline of its own for each part, so that a slow link is fine and a stalled one is not.
  Task<bool> write(std::string_view bytes);

  /// Ends the connection so that the client can still read what was sent: closing a socket with
  /// unread input would reset it.
  Task<> hang_up();
  void close();

  void enforce_deadline(Deadline now);
  [[nodiscard]] bool timed_out() const { return timed_out_; }
  [[nodiscard]] bool peer_gone();

 private:
  struct Streams;

  std::unique_ptr<Streams> streams_;
  std::string peer_;
  Deadline deadline_ = never;
  bool timed_out_ = false;
};

}  // namespace sandkeep::web
