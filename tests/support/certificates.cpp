#include "support/certificates.hpp"

#include <stdexcept>

#include "support/process.hpp"

namespace redislock::testing {

CertificateAuthority::CertificateAuthority()
    : root_(create({"-subj", "/CN=test root", "-addext", "basicConstraints=critical,CA:TRUE"})) {}

Identity CertificateAuthority::issue(const std::string& names) {
  return create({"-subj", "/CN=test leaf", "-addext", "subjectAltName=" + names, "-CA",
                 root_.cert_file, "-CAkey", root_.key_file});
}

Identity CertificateAuthority::create(const std::vector<std::string>& arguments) {
  const std::string stem = dir_.file(std::to_string(++created_));
  Identity identity{stem + ".crt", stem + ".key"};
  std::vector<std::string> argv{"openssl", "req", "-x509", "-nodes", "-config", "/dev/null"};
  argv.insert(argv.end(), {"-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"});
  argv.insert(argv.end(), {"-out", identity.cert_file, "-keyout", identity.key_file});
  argv.insert(argv.end(), arguments.begin(), arguments.end());
  Process openssl{argv, {.merge_stderr = true}};
  const std::string output = openssl.read_all();
  if (openssl.wait() != 0) throw std::runtime_error("openssl made no certificate:\n" + output);
  return identity;
}

}  // namespace redislock::testing
