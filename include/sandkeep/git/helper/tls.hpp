#pragma once

#include <string>

#include <openssl/ssl.h>

#include "sandkeep/egress/endpoint.hpp"
#include "sandkeep/git/helper/handle.hpp"

namespace sandkeep::git {

using TlsSession = Handle<SSL, SSL_free>;

/// Starts verified TLS sessions. libgit2's own TLS differs between distributions: Debian 12 builds
/// it on mbed TLS 2.28, which has neither TLS 1.3 nor addresses in certificates.
class TlsClient {
 public:
  /// Trusts the system store and `ca_file`, or SSL_CERT_FILE if that is empty. The file is read
  /// at once, so it need not be readable after privileges are dropped.
  explicit TlsClient(const std::string& ca_file);

  /// Shakes hands over `socket`, which must outlive the session. Throws Error on any failure.
  TlsSession start(int socket, const egress::Endpoint& endpoint);

 private:
  Handle<SSL_CTX, SSL_CTX_free> context_;
  bool system_store_loaded_ = false;
};

/// Why the latest call on a socket or a session failed, given that `errno` was zero before it.
std::string transport_reason();

}  // namespace sandkeep::git
