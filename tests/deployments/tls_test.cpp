#include <cstdlib>
#include <fstream>
#include <sstream>

#include "deployments/fixture.hpp"
#include "support/deployment_single.hpp"
#include "support/relay.hpp"

namespace redislock::testing {
namespace {

// Makes OpenSSL take a file for the system's roots. Set it before any client starts a thread.
class SystemRoots {
 public:
  explicit SystemRoots(const std::string& file) { setenv(variable, file.c_str(), 1); }
  SystemRoots(const SystemRoots&) = delete;
  SystemRoots& operator=(const SystemRoots&) = delete;
  ~SystemRoots() { unsetenv(variable); }

 private:
  static constexpr const char* variable = "SSL_CERT_FILE";
};

class Tls : public DeploymentTest {
 protected:
  RedisServer serve(const std::string& names, const std::string& asks_for_certificate = "no") {
    const Identity identity = authority.issue(names);
    return RedisServer{{.args = {"--tls-cert-file", identity.cert_file, "--tls-key-file",
                                 identity.key_file, "--tls-ca-cert-file", authority.ca_file(),
                                 "--tls-auth-clients", asks_for_certificate},
                        .tls = true}};
  }

  std::string trusting(const std::string& url) const {
    return with_parameter(url, "cacert=" + authority.ca_file());
  }

  static std::string presenting(const std::string& url, const Identity& identity) {
    return with_parameter(url, "cert=" + identity.cert_file + "&key=" + identity.key_file);
  }

  static std::string by_name(const RedisServer& server) {
    return "rediss://localhost:" + std::to_string(server.port());
  }

  CertificateAuthority authority, stranger;
};

TEST_F(Tls, BothSchemesLockAndWake) {
  const RedisServer server = serve("IP:127.0.0.1");
  EXPECT_TRUE(passes_lock(open(trusting("rediss://" + server.address())),
                          open(trusting("valkeys://" + server.address()))));
}

TEST_F(Tls, AChainToAnotherRootIsRefused) {
  const RedisServer server = serve("IP:127.0.0.1");
  EXPECT_THAT(failure_to_take(open(server.url() + "?cacert=" + stranger.ca_file())),
              AllOf(fails_with(Errc::tls, "certificate"), fails_with(Errc::tls, server.address())));
}

TEST_F(Tls, AnUnknownRootIsRefusedByDefault) {
  const RedisServer server = serve("IP:127.0.0.1");
  EXPECT_THAT(failure_to_take(open(server.url())), fails_with(Errc::tls, "certificate"));
}

TEST_F(Tls, TheSystemsRootsAreTrustedUnlessOthersAreGiven) {
  const RedisServer server = serve("IP:127.0.0.1");
  const SystemRoots roots{authority.ca_file()};
  EXPECT_TRUE(granted(take(open(server.url()))));
  EXPECT_THAT(failure_to_take(open(server.url() + "?cacert=" + stranger.ca_file())),
              fails_with(Errc::tls, "certificate"));
}

TEST_F(Tls, TheCertificateMustCarryTheHostOfTheUrl) {
  const RedisServer named = serve("DNS:localhost");
  EXPECT_TRUE(granted(take(open(trusting(by_name(named))))));
  EXPECT_THAT(failure_to_take(open(trusting(named.url()))), fails_with(Errc::tls, "mismatch"));

  const RedisServer numbered = serve("DNS:other.test,IP:127.0.0.1");
  EXPECT_TRUE(granted(take(open(trusting(numbered.url())))));
  EXPECT_THAT(failure_to_take(open(trusting(by_name(numbered)))),
              AllOf(fails_with(Errc::tls, "mismatch"), fails_with(Errc::tls, "localhost")));
}

TEST_F(Tls, SniIsSentAndReplacesTheHostInTheCheck) {
  const RedisServer server = serve("DNS:*.locks.test,IP:127.0.0.1");
  const Relay relay{server.port()};
  const std::string url = trusting("rediss://" + relay.address());
  const LockRegistry registry = open(url + "&sni=one.locks.test");
  EXPECT_TRUE(granted(take(registry)));
  EXPECT_TRUE(relay.connection_that_sent("one.locks.test"));
  EXPECT_THAT(failure_to_take(open(url + "&sni=other.test")), fails_with(Errc::tls, "other.test"));
}

TEST_F(Tls, AClientCertificateComesFromTheUrlOrTheOptions) {
  const RedisServer server = serve("IP:127.0.0.1", "yes");
  const Identity identity = authority.issue("DNS:client.test");
  const ClientOptions options{.url = server.url(),
                              .tls = {authority.ca_file(), identity.cert_file, identity.key_file}};
  EXPECT_TRUE(passes_lock(open(presenting(trusting(server.url()), identity)), open(options)));
}

TEST_F(Tls, AMissingOrForeignClientCertificateIsNamed) {
  const RedisServer server = serve("IP:127.0.0.1", "yes");
  const std::string url = trusting(server.url());
  EXPECT_THAT(failure_to_take(open(url)), fails_with(Errc::tls, "certificate"));
  EXPECT_THAT(failure_to_take(open(presenting(url, stranger.issue("DNS:client.test")))),
              fails_with(Errc::tls));
}

TEST_F(Tls, AFileThatCannotBeUsedIsNamed) {
  const RedisServer server = serve("IP:127.0.0.1");
  const std::string absent = server.dir().file("absent.pem");
  EXPECT_THAT(failure_to_take(open(server.url() + "?cacert=" + absent)),
              fails_with(Errc::tls, absent));
  const Identity mismatched{authority.issue("DNS:a.test").cert_file,
                            authority.issue("DNS:b.test").key_file};
  EXPECT_THAT(failure_to_take(open(presenting(trusting(server.url()), mismatched))),
              fails_with(Errc::tls, mismatched.key_file));
}

TEST_F(Tls, AReplacedFileOfCertificateAndKeyIsPickedUp) {
  const RedisServer server = serve("IP:127.0.0.1", "yes");
  const auto bundle = [&](const Identity& identity) {
    std::ostringstream pem;
    pem << std::ifstream{identity.cert_file}.rdbuf() << std::ifstream{identity.key_file}.rdbuf();
    return server.dir().write("client.pem", pem.str());
  };
  const LockRegistry registry =
      open(trusting(server.url()) + "&cert=" + bundle(stranger.issue("DNS:client.test")));
  EXPECT_THAT(failure_to_take(registry), fails_with(Errc::tls));
  bundle(authority.issue("DNS:client.test"));
  EXPECT_TRUE(eventually([&] { return !failure_to_take(registry).code; }));
}

TEST_F(Tls, APlainPortIsRefusedWithAHint) {
  const RedisServer plain;
  EXPECT_THAT(failure_to_take(open(trusting("rediss://" + plain.address()), hasty)),
              fails_with(Errc::tls, "use redis://"));
}

TEST_F(Tls, APlainClientIsToldOfTls) {
  const RedisServer server = serve("IP:127.0.0.1");
  EXPECT_THAT(failure_to_take(open("redis://" + server.address())),
              fails_with(Errc::unavailable, "use rediss://"));
}

TEST_F(Tls, AHoldAndItsWaiterOutliveTheirConnections) {
  const RedisServer server = serve("IP:127.0.0.1");
  const LockRegistry ours = open(trusting(server.url())), theirs = open(trusting(server.url()));
  Lease held = take(ours);
  std::future<Lease> waiter = acquire_async(theirs.obtain("k"));
  ASSERT_TRUE(has_one_queued(ours));
  for (const char* type : {"normal", "pubsub"}) {
    server.probe().command({"CLIENT", "KILL", "TYPE", type});
  }
  held.renew();
  EXPECT_EQ(held.unlock(), UnlockStatus::released);
  EXPECT_TRUE(granted(waiter.get()));
}

TEST_F(Tls, RequestsAndRepliesMaySpanManyRecords) {
  const RedisServer server = serve("IP:127.0.0.1");
  const LockRegistry registry = open(trusting(server.url()));
  std::vector<std::future<Lease>> requests(200);
  for (std::size_t i = 0; i < requests.size(); ++i) {
    requests[i] = acquire_async(registry.obtain(std::string(4'000, 'n') + std::to_string(i)));
  }
  for (const auto& request : requests) request.wait();
  EXPECT_EQ(registry.list().size(), requests.size());
}

class TlsOnEveryLink : public DeploymentTest, public ::testing::WithParamInterface<std::string> {};

TEST_P(TlsOnEveryLink, LocksAndChecksCertificates) {
  const auto deployment = start_deployment(GetParam(), {.tls = true});
  const LockRegistry ours = open(deployment->url()), theirs = open(deployment->url());
  const Lease held = ours.obtain_all({"a", "b", "c", "d"}).acquire(patience);
  EXPECT_TRUE(held.valid());
  EXPECT_TRUE(is_busy(theirs, "c"));
  if (GetParam() != "quorum") {
    EXPECT_TRUE(passes_lock(ours, theirs));
  }
  EXPECT_THAT(failure_to_take(open(with_parameter(deployment->url(), "sni=other.test"))),
              fails_with(Errc::tls, "other.test"));
}

INSTANTIATE_TEST_SUITE_P(, TlsOnEveryLink,
                         ::testing::Values("sentinel", "cluster", "replicas", "quorum"),
                         [](const auto& kind) { return kind.param; });

}  // namespace
}  // namespace redislock::testing
