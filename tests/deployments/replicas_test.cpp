#include "deployments/fixture.hpp"
#include "support/deployment_replicated.hpp"
#include "support/relay.hpp"
#include "support/replication.hpp"

namespace redislock::testing {
namespace {

class Replicas : public DeploymentTest {
 protected:
  std::string url_for(int replicas) {
    return primary.default_url() + "?replicas=" + std::to_string(replicas);
  }

  bool key_is_removed() const {
    return eventually([&] { return !primary.probe().exists(key); });
  }

  bool a_wait_is_blocked() const {
    return eventually([&] { return primary.probe().info("blocked_clients") == "1"; });
  }

  ReplicatedDeployment deployment{2};
  RedisServer& primary = deployment.primary();
  RedisServer& replica = deployment.server(1);
};

TEST_F(Replicas, AGrantWaitsForTheLastOfThem) {
  const LockRegistry registry = open(url_for(2));
  replica.freeze();
  std::future<Lease> request = acquire_async(registry.obtain("k"));
  ASSERT_TRUE(a_wait_is_blocked());
  EXPECT_FALSE(is_ready(request));
  replica.thaw();
  const Lease held = request.get();
  EXPECT_TRUE(held.valid());
  for (const RedisServer* server : deployment.replicas()) EXPECT_TRUE(server->probe().exists(key));
}

TEST_F(Replicas, AnUnacknowledgedGrantIsUndone) {
  const LockRegistry registry = open(url_for(1), hasty);
  deployment.cut_replication();
  EXPECT_THAT(failure_to_take(registry, 0s), fails_with(Errc::unavailable, "0 of 1 replicas"));
  EXPECT_TRUE(key_is_removed());
  deployment.restore_replication();
  EXPECT_TRUE(granted(take(registry)));
}

TEST_F(Replicas, OnlyAsManyAsTheUrlSaysAreNeeded) {
  cut_link(replica);
  EXPECT_TRUE(granted(take(open(url_for(1)))));
  EXPECT_THAT(failure_to_take(open(url_for(2), hasty), 0s),
              fails_with(Errc::unavailable, "1 of 2 replicas"));
}

TEST_F(Replicas, AnUnacknowledgedReaderOrPermitIsUndone) {
  const LockRegistry registry = open(url_for(1), hasty);
  deployment.cut_replication();
  for (const LeaseSource& source : std::vector<LeaseSource>{registry.obtain_shared("k").readers(),
                                                            registry.obtain_semaphore("k", 2)}) {
    EXPECT_THAT(failure_of([&] { return source.acquire(0s); }), fails_with(Errc::unavailable));
    EXPECT_TRUE(key_is_removed());
  }
}

TEST_F(Replicas, AnUnacknowledgedRenewalOrTokenDoesNotCount) {
  const LockRegistry registry = open(url_for(1), hasty);
  Lease held = take(registry);
  const Clock::time_point expiry = held.expires_at();
  deployment.cut_replication();
  EXPECT_THAT(failure_of([&] { held.renew(); }), fails_with(Errc::unavailable, "replicas"));
  EXPECT_THAT(failure_of([&] { return held.fencing_token(); }), fails_with(Errc::unavailable));
  EXPECT_EQ(held.expires_at(), expiry);
  deployment.restore_replication();
  held.renew();
  EXPECT_GT(held.expires_at(), expiry);
  EXPECT_GT(held.fencing_token(), 0U);
}

TEST_F(Replicas, AHoldThatOnlyThePrimaryRenewsIsLost) {
  const LockRegistry registry = open(url_for(1), hasty);
  Lease held = registry.obtain("k").acquire({.wait = patience, .lease = 2s});
  ASSERT_TRUE(held.valid());
  deployment.cut_replication();
  EXPECT_TRUE(becomes_lost(held));
  EXPECT_EQ(held.unlock(), UnlockStatus::lost);
  EXPECT_FALSE(primary.probe().exists(key));
}

TEST_F(Replicas, ABlockedWaitStallsNoRelease) {
  const LockRegistry registry = open(url_for(1), {.lease = ages, .io_timeout = ages});
  Lease held = take(registry);
  deployment.cut_replication();
  std::future<Lease> blocked = acquire_async(registry.obtain("other"), {});
  ASSERT_TRUE(a_wait_is_blocked());
  EXPECT_EQ(held.unlock(), UnlockStatus::released);
  EXPECT_FALSE(is_ready(blocked));
  deployment.restore_replication();
  EXPECT_TRUE(granted(blocked.get()));
}

TEST_F(Replicas, APrimaryThatIsDemotedMeanwhileGrantsNothing) {
  const LockRegistry registry = open(url_for(1));
  deployment.cut_replication();
  std::stop_source stop;
  std::future<Lease> request = acquire_async(registry.obtain("k"), {.stop = stop.get_token()});
  ASSERT_TRUE(a_wait_is_blocked());
  replica.probe().command({"REPLICAOF", "NO", "ONE"});
  primary.probe().command({"REPLICAOF", "127.0.0.1", std::to_string(replica.port())});
  EXPECT_TRUE(eventually([&] { return primary.probe().calls("evalsha") > 3; }));  // it asks again
  stop.request_stop();
  EXPECT_FALSE(granted(request.get()));
}

// Acquires and releases use different connections, so one could overtake the other.
class ReplicasAndASlowRequest : public Replicas {
 protected:
  // Cancels a call while the relay holds its request.
  void cancel_on_the_way() {
    relay.on_request(key, Relay::Fault::hold_request);
    std::stop_source stop;
    std::future<Lease> call = acquire_async(registry.obtain("k"), {.stop = stop.get_token()});
    EXPECT_TRUE(eventually([&] { return relay.faults_struck() == 1; }));
    stop.request_stop();
    EXPECT_FALSE(granted(call.get()));
    // A release that did not wait for the request is answered before this is.
    EXPECT_TRUE(registry.inspect("other"));
  }

  bool has_released() const {
    return eventually([&] { return registry.stats().pending_releases == 0; });
  }

  Relay relay{primary.port()};
  const LockRegistry registry = open(relay.default_url() + "?replicas=1");
  // With these two, the server has the scripts, and both connections are open.
  const UnlockStatus first_unlock = take(registry, "first").unlock();
  const Lease other = take(registry, "other");
};

TEST_F(ReplicasAndASlowRequest, ACancelledWaiterLeavesTheQueue) {
  const LockRegistry holder = open(url_for(1));
  const Lease held = take(holder);
  // Only a client that listens already joins the queue with its first request.
  const Lease also_held = take(holder, "awaited");
  const std::future<Lease> listening = acquire_async(registry.obtain("awaited"));
  ASSERT_TRUE(has_one_queued(holder, "awaited"));
  cancel_on_the_way();
  relay.release();
  const Lease later = take(registry, "later");  // so the request has run
  ASSERT_TRUE(has_released());
  EXPECT_EQ(holder.inspect("k").value().waiters, 0U);
}

TEST_F(ReplicasAndASlowRequest, ACancelledCallDoesNotMakeTheNextOneBusy) {
  cancel_on_the_way();
  std::future<Lease> next = acquire_async(registry.obtain("k"), {.wait = 0s});
  relay.release();
  EXPECT_TRUE(granted(next.get()));
}

// Before the call asks again, it releases its first value. That must not go to the dead connection.
TEST_F(ReplicasAndASlowRequest, AJobRunsAlthoughBothConnectionsWereDropped) {
  const Relay::Connection for_releases = 1;
  ASSERT_NE(relay.connection_that_sent("WAIT"), for_releases);
  relay.half_open(for_releases);
  relay.on_request(key, Relay::Fault::cut_request);
  EXPECT_EQ(registry.run_once("k", ages, [] {}), Once::ran);
  EXPECT_EQ(relay.faults_struck(), 1U);
  relay.cut(for_releases);
}

// That is what close() waits for.
TEST_F(ReplicasAndASlowRequest, TheReleaseIsPendingUntilTheRequestIsUndone) {
  cancel_on_the_way();
  EXPECT_EQ(registry.stats().pending_releases, 1U);
  relay.release();
  ASSERT_TRUE(has_released());
  EXPECT_FALSE(primary.probe().exists(key));
}

TEST_F(Replicas, AQuorumsUnlockDoesNotOvertakeTheRequestToItsSlowMember) {
  const RedisServer second, third;
  Relay relay(primary.port());
  const LockRegistry registry = open(without_grace("redis+quorum://" + relay.address() + "," +
                                                   second.address() + "," + third.address()));
  // The vote needs only two members, so these waits are for the one that has replicas.
  Lease first = take(registry, "first");
  ASSERT_TRUE(eventually([&] { return primary.probe().exists("app:first"); }));
  first.unlock();
  ASSERT_TRUE(eventually([&] { return !primary.probe().exists("app:first"); }));

  relay.on_request(key, Relay::Fault::hold_request);
  Lease held = take(registry);
  ASSERT_TRUE(eventually([&] { return relay.faults_struck() == 1; }));
  EXPECT_EQ(held.unlock(), UnlockStatus::released);
  // A release that did not wait for the request runs before this inspection does.
  second.probe().command({"SET", "app:split", "x"});
  EXPECT_FALSE(registry.inspect("split"));
  relay.release();
  const Lease later = take(registry, "later");
  ASSERT_TRUE(eventually([&] { return primary.probe().exists("app:later"); }));
  EXPECT_FALSE(primary.probe().exists(key));
}

}  // namespace
}  // namespace redislock::testing
