#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <array>
#include <new>

#include "redislock/detail/process.hpp"
#include "tls.hpp"

namespace redislock::detail {
namespace {

// Also empties the thread's error queue, which the application's own OpenSSL calls share.
std::string take_openssl_error() {
  std::array<char, 256> text{};
  ERR_error_string_n(ERR_get_error(), text.data(), text.size());
  ERR_clear_error();
  return text.data();
}

class OpenSslSession final : public TlsSession {
 public:
  OpenSslSession(SSL_CTX* context, std::string server_name)
      : ssl_(SSL_new(context), SSL_free), server_name_(std::move(server_name)) {
    if (!ssl_) throw std::bad_alloc();
    SSL_set_bio(ssl_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    SSL_set_connect_state(ssl_.get());
    SSL_set_hostflags(ssl_.get(), X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    const char* name = server_name_.c_str();
    checks_name_ = X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl_.get()), name) == 1 ||
                   (!server_name_.empty() && SSL_set1_host(ssl_.get(), name) == 1 &&
                    SSL_set_tlsext_host_name(ssl_.get(), name) == 1);
  }

  std::string receive(std::string_view wire, std::string& plain, std::string& answer) override {
    ERR_clear_error();
    if (!checks_name_) return fmt::format("{} cannot be a server name", quote(server_name_));
    if (!wire.empty())
      BIO_write(SSL_get_rbio(ssl_.get()), wire.data(), static_cast<int>(wire.size()));
    std::array<char, 16'384> buffer;
    int size = 0;
    while ((size = SSL_read(ssl_.get(), buffer.data(), buffer.size())) > 0) {
      plain.append(buffer.data(), static_cast<std::size_t>(size));
    }
    const int error = SSL_get_error(ssl_.get(), size);
    take_output(answer);
    // After an orderly shutdown the socket's own end follows.
    if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_ZERO_RETURN) return {};
    std::string reason = take_openssl_error();
    const long verdict = SSL_get_verify_result(ssl_.get());
    if (verdict == X509_V_OK) return reason;
    return fmt::format("its certificate is not valid for {}: {}", quote(server_name_),
                       X509_verify_cert_error_string(verdict));
  }

  void encrypt(std::string_view plain, std::string& wire) override {
    // A session that cannot write is over, which the next read or the silence will show.
    if (SSL_write(ssl_.get(), plain.data(), static_cast<int>(plain.size())) <= 0) ERR_clear_error();
    take_output(wire);
  }

  bool established() const noexcept override { return SSL_is_init_finished(ssl_.get()) == 1; }

 private:
  void take_output(std::string& wire) {
    BIO* output = SSL_get_wbio(ssl_.get());
    const std::size_t size = BIO_ctrl_pending(output);
    if (size == 0) return;
    wire.resize(wire.size() + size);
    BIO_read(output, &wire[wire.size() - size], static_cast<int>(size));
  }

  std::unique_ptr<SSL, decltype(&SSL_free)> ssl_;
  std::string server_name_;
  bool checks_name_ = false;
};

class OpenSslContext final : public TlsContext {
 public:
  // Returns what could not be loaded, if anything.
  std::string configure(const TlsOptions& options) {
    SSL_CTX* context = context_.get();
    if (context == nullptr) return "OpenSSL";
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
    // The default would ask for an encrypted key's pass phrase on the terminal.
    SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });
    if (options.ca_file.empty()) {
      if (SSL_CTX_set_default_verify_paths(context) != 1) return "the system's root certificates";
    } else if (SSL_CTX_load_verify_locations(context, options.ca_file.c_str(), nullptr) != 1) {
      return "the CA file " + quote(options.ca_file);
    }
    if (options.cert_file.empty()) return {};
    if (SSL_CTX_use_certificate_chain_file(context, options.cert_file.c_str()) != 1) {
      return "the client certificate " + quote(options.cert_file);
    }
    const std::string& key = options.key_file.empty() ? options.cert_file : options.key_file;
    if (SSL_CTX_use_PrivateKey_file(context, key.c_str(), SSL_FILETYPE_PEM) != 1) {
      return "the client key " + quote(key);
    }
    return {};
  }

  std::unique_ptr<TlsSession> begin(const std::string& server_name) const override {
    return std::make_unique<OpenSslSession>(context_.get(), server_name);
  }

 private:
  std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context_{SSL_CTX_new(TLS_client_method()),
                                                             SSL_CTX_free};
};

}  // namespace

void TlsContext::check_available() {}

std::shared_ptr<const TlsContext> TlsContext::load(const TlsOptions& options, Failure& failure) {
  // OpenSSL's exit handler would free its state under a static registry and our threads.
  OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT, nullptr);
  auto context = std::make_shared<OpenSslContext>();
  const std::string missing = context->configure(options);
  if (missing.empty()) return context;
  failure = {Errc::tls, fmt::format("cannot load {}: {}", missing, take_openssl_error())};
  return nullptr;
}

}  // namespace redislock::detail
