#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>

namespace redislock {

// Raw bytes, never percent-decoded. A plain value.
struct Credentials {
  std::string username{}, password{};
  std::optional<std::chrono::system_clock::time_point> expires_at{};
};

// PEM files, and the name that the server's certificate must carry if it is not the URL's host.
// A plain value.
struct TlsOptions {
  std::string ca_file{}, cert_file{}, key_file{}, server_name{};
};

// Set fields override the URL. A plain value, copied at construction.
struct ClientOptions {
  std::string url{};
  Credentials credentials{};
  // Called at connect, before expires_at and once after a refusal. It runs on a library thread,
  // one call at a time, and may block or throw.
  std::function<Credentials()> refresh{};
  Credentials sentinel_credentials{};
  TlsOptions tls{};
};

}  // namespace redislock
