#include "sandkeep/git/helper/tls.hpp"

#include <cerrno>
#include <system_error>
#include <utility>

#include <openssl/err.h>
#include <openssl/x509v3.h>

#include "sandkeep/base/error.hpp"

namespace sandkeep::git {
namespace {

void require_tls_setup(bool succeeded) {
  if (!succeeded) fail(ErrorCode::failed, "Cannot set up TLS: {}.", transport_reason());
}

void expect_host(SSL* session, const std::string& host) {
  const bool is_address = X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), host.c_str()) == 1;
  if (!is_address) {
    require_tls_setup(SSL_set1_host(session, host.c_str()) == 1 &&
                      SSL_set_tlsext_host_name(session, host.c_str()) == 1);
  }
}

}  // namespace

TlsClient::TlsClient(const std::string& ca_file) : context_(SSL_CTX_new(TLS_client_method())) {
  require_tls_setup(context_ && SSL_CTX_set_min_proto_version(context_.get(), TLS1_2_VERSION) == 1);
  SSL_CTX_set_verify(context_.get(), SSL_VERIFY_PEER, nullptr);
  // Many servers close without notice. HTTP's framing and the pack's checksum catch truncation.
  SSL_CTX_set_options(context_.get(), SSL_OP_IGNORE_UNEXPECTED_EOF);

  if (!ca_file.empty() && SSL_CTX_load_verify_file(context_.get(), ca_file.c_str()) != 1) {
    fail(ErrorCode::failed, "Cannot read the certificates in {}: {}.", ca_file, transport_reason());
  }
}

TlsSession TlsClient::start(int socket, const egress::Endpoint& endpoint) {
  // Parsing the store takes tens of milliseconds, which a fetch over plain http is spared.
  if (!std::exchange(system_store_loaded_, true)) {
    require_tls_setup(SSL_CTX_set_default_verify_paths(context_.get()) == 1);
  }
  TlsSession session{SSL_new(context_.get())};
  require_tls_setup(session && SSL_set_fd(session.get(), socket) == 1);
  expect_host(session.get(), endpoint.host);

  ERR_clear_error();
  errno = 0;
  if (SSL_connect(session.get()) == 1) return session;
  if (const auto verdict = SSL_get_verify_result(session.get()); verdict != X509_V_OK) {
    fail(ErrorCode::failed, "The TLS certificate of {} is not trusted: {}.", endpoint.text(),
         X509_verify_cert_error_string(verdict));
  }
  fail(ErrorCode::failed, "The TLS handshake with {} failed: {}.", endpoint.text(),
       transport_reason());
}

std::string transport_reason() {
  // These are how a blocking socket reports its timeout, on transfer and on connect.
  if (errno == EAGAIN || errno == EINPROGRESS) return "timed out waiting for the server";
  if (const char* reason = ERR_reason_error_string(ERR_peek_error())) return reason;
  return errno != 0 ? std::generic_category().message(errno) : "the server hung up";
}

}  // namespace sandkeep::git
