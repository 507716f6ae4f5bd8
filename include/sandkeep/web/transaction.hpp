#pragma once

#include "sandkeep/web/codec.hpp"
#include "sandkeep/web/site.hpp"
#include "sandkeep/web/wire.hpp"

namespace sandkeep::web {

/// One request on a connection, from its first byte to the end of its response.
class Transaction final : public Client {
 public:
  /// `inbox` holds what has been read from the wire and not yet parsed.
  Transaction(Site& site, Wire& wire, std::string& inbox);

  /// Whether the connection can carry another request afterwards.
  Task<bool> run();
  /// Whether it is an account's.
  [[nodiscard]] bool admitted() const { return place_.has_value(); }

  Task<std::string> read_body(std::uint64_t limit) override;
  Task<std::string> read_piece(std::uint64_t limit) override;
  void admit(const std::string& account) override;
  void hold(std::uint64_t bytes) override;
  bool gone() override;

 private:
  Task<> read_head();
  Task<> read_more(std::size_t most);
  Task<Response> handle();
  Task<Response> handle_or_refuse();
  void charge(Response& response);
  bool skip_body();
  /// Ends the request with this status, whatever its handler makes of the exception.
  [[noreturn]] void abort_with(Status status, const std::string& message,
                               std::chrono::seconds retry_after = {});

  Site& site_;
  Wire& wire_;
  std::string& inbox_;
  std::shared_ptr<const config::Config> config_;
  RequestParser parser_;
  Request request_;
  bool head_read_ = false;
  bool body_invited_ = false;
  std::uint64_t body_bytes_ = 0;
  /// How much longer the client may keep the server waiting. Sending earns some back.
  Deadline::duration patience_;
  std::string account_;
  std::optional<Pool::Share> place_;
  std::optional<Pool::Share> buffer_;
  std::optional<Response> refusal_;
};

}  // namespace sandkeep::web
