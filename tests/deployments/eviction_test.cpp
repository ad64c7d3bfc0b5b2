#include "deployments/fixture.hpp"
#include "support/deployment_quorum.hpp"

namespace redislock::testing {
namespace {

class Eviction : public DeploymentTest {
 protected:
  // From a client that has used every primary, and has had to reconnect.
  std::vector<std::string> warnings_from(Deployment& deployment, const Credentials& user = {}) {
    LockRegistry registry = open({.url = deployment.url(), .credentials = user});
    for (int round = 0; round < 2; ++round) {
      EXPECT_TRUE(granted(take(registry)));
      EXPECT_THAT(registry.list(), IsEmpty());
      for (const RedisServer* server : deployment.primaries()) {
        server->probe().command({"CLIENT", "KILL", "TYPE", "normal"});
      }
    }
    registry.close();
    return messages(Event::Kind::warning);
  }

  const DeploymentOptions evicting{.server_arguments = {"--maxmemory-policy", "volatile-lru"}};
};

TEST_F(Eviction, NoevictionDrawsNoWarning) {
  QuorumDeployment quorum;
  EXPECT_THAT(warnings_from(quorum), IsEmpty());
}

TEST_F(Eviction, APolicyThatCannotBeReadStopsNothing) {
  QuorumDeployment quorum{3, evicting};
  for (const RedisServer* server : quorum.running()) {
    server->probe().command({"ACL", "SETUSER", "blind", "on", ">x", "~*", "&*", "+@all", "-info"});
  }
  EXPECT_THAT(warnings_from(quorum, {"blind", "x"}), IsEmpty());
}

class EvictingDeployment : public Eviction, public ::testing::WithParamInterface<std::string> {};

TEST_P(EvictingDeployment, IsWarnedOfOnce) {
  EXPECT_THAT(warnings_from(*start_deployment(GetParam(), evicting)),
              ElementsAre(AllOf(HasSubstr("volatile-lru"), HasSubstr("noeviction"))));
}

INSTANTIATE_TEST_SUITE_P(, EvictingDeployment,
                         ::testing::Values("sentinel", "cluster", "replicas", "quorum"),
                         [](const auto& kind) { return kind.param; });

}  // namespace
}  // namespace redislock::testing
