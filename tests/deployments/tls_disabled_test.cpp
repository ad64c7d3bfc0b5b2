#include "deployments/fixture.hpp"

namespace redislock::testing {
namespace {

TEST(BuildWithoutTls, RefusesEveryTlsUrl) {
  for (const char* url : {"rediss://127.0.0.1", "valkeys://127.0.0.1", "rediss+cluster://127.0.0.1",
                          "rediss+sentinel://127.0.0.1/main", "rediss+quorum://127.0.0.1"}) {
    EXPECT_THAT(failure_of([&] { return Client{url}; }),
                fails_with(Errc::unsupported, "-DREDISLOCK_TLS=ON"));
  }
}

}  // namespace
}  // namespace redislock::testing
