#pragma once

#include <string>
#include <vector>

#include "support/temp_dir.hpp"

namespace redislock::testing {

struct Identity {
  std::string cert_file, key_file;
};

// A throwaway root, made with the `openssl` program. Its files last as long as it does.
class CertificateAuthority {
 public:
  CertificateAuthority();

  const std::string& ca_file() const noexcept { return root_.cert_file; }

  // Good for a server or a client. `names` is a subjectAltName: "DNS:localhost,IP:127.0.0.1".
  Identity issue(const std::string& names);

 private:
  Identity create(const std::vector<std::string>& arguments);

  TempDir dir_;
  int created_ = 0;
  Identity root_;
};

}  // namespace redislock::testing
