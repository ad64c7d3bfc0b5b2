#include "deployments/fixture.hpp"
#include "support/deployment_quorum.hpp"
#include "support/relay.hpp"

namespace redislock::testing {
namespace {

class Quorum : public DeploymentTest {
 protected:
  std::string url_with(const std::string& third) {
    return "redis+quorum://" + first.address() + ',' + second.address() + ',' + third;
  }

  bool key_is_on(std::ptrdiff_t members) {
    return eventually([&] {
      const Deployment::Servers running = quorum.running();
      return members == std::count_if(running.begin(), running.end(),
                                      [](auto* member) { return member->probe().exists(key); });
    });
  }

  // A request that is given up never reaches a member that is still connecting, or that lacks its
  // script. After this, the third member runs every request, and has counted no command.
  void prepare_third(const LockRegistry& registry) {
    Lease held = take(registry);
    ASSERT_TRUE(key_is_on(3));
    held.unlock();
    ASSERT_TRUE(key_is_on(0));
    third.probe().command({"CONFIG", "RESETSTAT"});
  }

  // Without a queue, a waiter polls.
  const Options polling{.lease = ages, .io_timeout = patience};
  QuorumDeployment quorum;
  RedisServer &first = quorum.server(0), &second = quorum.server(1), &third = quorum.server(2);
};

TEST_F(Quorum, AHoldIsOnEveryMemberUntilItsRelease) {
  const LockRegistry registry = open(quorum.url());
  Lease held = take(registry);
  EXPECT_TRUE(key_is_on(3));
  EXPECT_EQ(held.unlock(), UnlockStatus::released);
  EXPECT_TRUE(key_is_on(0));
}

// detach() moves the hold to a new value and releases the first. The slow member must still get the
// acquire, or it has no value to move.
TEST_F(Quorum, ATicketReachesAMemberThatWasStillConnecting) {
  Relay relay(third.port());
  relay.hold();
  const LockRegistry registry = open(without_grace(url_with(relay.address())), polling);
  ASSERT_FALSE(take(registry).detach().empty());
  const auto value = first.probe().get(key);
  ASSERT_TRUE(value);
  relay.release();
  EXPECT_TRUE(eventually([&] { return third.probe().get(key) == value; }));
}

TEST_F(Quorum, AUsedTicketLeavesAMemberThatWasStillConnecting) {
  const LockRegistry sender = open(quorum.url(), polling);
  const std::string ticket = take(sender).detach();
  ASSERT_TRUE(eventually([&] {
    const auto value = third.probe().get(key);
    return value && value == first.probe().get(key) && value == second.probe().get(key);
  }));
  Relay relay(third.port());
  relay.hold();
  const LockRegistry receiver = open(without_grace(url_with(relay.address())), polling);
  EXPECT_EQ(receiver.adopt(ticket).unlock(), UnlockStatus::released);
  relay.release();
  EXPECT_TRUE(key_is_on(0));
}

TEST_F(Quorum, AnEndedHoldIsNotSentAgainToAMemberThatKnewOnlyTheReleasesScript) {
  Relay relay(third.port());
  const LockRegistry registry = open(without_grace(url_with(relay.address())), polling);
  Lease held = take(registry);
  ASSERT_TRUE(key_is_on(3));
  third.probe().command({"SCRIPT", "FLUSH"});
  held.unlock();
  ASSERT_TRUE(key_is_on(0));

  relay.on_request(key, Relay::Fault::hold_request);
  held = take(registry);
  ASSERT_TRUE(eventually([&] { return relay.faults_struck() == 1; }));
  EXPECT_EQ(held.unlock(), UnlockStatus::released);
  relay.release();
  // This request is sent again too. Once it has run, so has any second copy of the earlier one.
  const Lease later = take(registry, "later");
  ASSERT_TRUE(eventually([&] { return third.probe().exists("app:later"); }));
  EXPECT_FALSE(third.probe().exists(key));
}

// Different majorities could each admit the full number.
TEST_F(Quorum, PermitsAreUnsupported) {
  const LockRegistry registry = open(quorum.url());
  EXPECT_THAT(failure_of([&] { return registry.obtain_semaphore("k", 2).acquire(0s); }),
              fails_with(Errc::unsupported));
  EXPECT_TRUE(key_is_on(0));
}

// A call that waited for the frozen member would take ages.
TEST_F(Quorum, NoCallWaitsForAFrozenMinority) {
  const Options unhurried{.lease = 10 * ages, .io_timeout = ages};
  const LockRegistry connected = open(quorum.url(), unhurried);
  connected.ping();
  first.freeze();
  const LockRegistry fresh = open(quorum.url(), unhurried);
  std::future<void> calls = std::async(std::launch::async, [&] {
    Lease held = take(connected);
    EXPECT_TRUE(is_busy(fresh));
    held.renew();
    EXPECT_GT(held.fencing_token(), 0U);
    EXPECT_EQ(fresh.list().size(), 1U);
    EXPECT_EQ(held.unlock(), UnlockStatus::released);
    second.probe().command({"SET", key, "a vote that only the frozen member could decide"});
    EXPECT_TRUE(is_busy(fresh));
  });
  EXPECT_TRUE(is_ready(calls, patience));
  first.thaw();
}

TEST_F(Quorum, AHoldAndItsWaiterOutliveAMinority) {
  const LockRegistry ours = open(quorum.url()), theirs = open(quorum.url(), polling);
  Lease held = take(ours);
  ASSERT_TRUE(key_is_on(3));
  std::future<Lease> waiter = acquire_async(theirs.obtain("k"));
  first.kill();
  held.renew();
  first.start();  // without the key
  EXPECT_TRUE(is_busy(open(quorum.url())));
  held.renew();
  EXPECT_FALSE(is_ready(waiter));
  EXPECT_EQ(held.unlock(), UnlockStatus::released);
  EXPECT_TRUE(granted(waiter.get()));
}

TEST_F(Quorum, ABalancerTakesOverFromAWorkerWhoseExitOneMemberMissed) {
  const auto work = [](const Lease& /*lease*/, const std::stop_token& stop) { await_stop(stop); };
  Relay to_third{third.port()}, to_first{first.port()};
  to_first.set_round_trip_delay(20ms);  // so the member that missed the exit answers sooner
  // With a restart grace, the member that started last could miss the first holds.
  const std::string members = to_first.address() + ',' + second.address() + ',' + third.address();
  const LockRegistry ours = open(without_grace("redis+quorum://" + members), polling);
  const Balancer stays(ours, "group", {"a", "b"}, work);
  ASSERT_TRUE(eventually([&] { return stays.held().size() == 2; }));
  {
    const LockRegistry theirs = open(without_grace(url_with(to_third.address())), polling);
    const Balancer leaves(theirs, "group", {"a", "b"}, work);
    ASSERT_TRUE(eventually([&] { return leaves.held().size() == 1; }));
    const LockRegistry third_alone = open(third.url());
    ASSERT_TRUE(
        eventually([&] { return third_alone.inspect("group").value_or(LockInfo{}).sharers == 2; }));
    to_third.refuse();
  }
  EXPECT_TRUE(eventually([&] { return stays.held().size() == 2; }));
}

TEST_F(Quorum, AGrantThatOthersOutvoteIsGivenBack) {
  const LockRegistry registry = open(quorum.url());
  prepare_third(registry);
  for (const RedisServer* member : {&first, &second}) member->probe().command({"SET", key, "x"});
  EXPECT_TRUE(is_busy(registry));
  EXPECT_TRUE(eventually([&] { return third.probe().calls("set") > 0; }));
  EXPECT_TRUE(key_is_on(2));
  EXPECT_EQ(first.probe().get(key), "x");
}

// If three waiters each kept the grant of one member, none could win before the next poll.
TEST_F(Quorum, AWaiterGivesBackAGrantThatComesAfterItsRefusal) {
  Relay relay(third.port());
  const LockRegistry registry = open(without_grace(url_with(relay.address())),
                                     {.lease = ages, .retry_interval = ages, .io_timeout = ages});
  prepare_third(registry);
  for (const RedisServer* member : {&first, &second}) member->probe().command({"SET", key, "x"});
  relay.set_round_trip_delay(100ms);
  std::future<Lease> waiter = acquire_async(registry.obtain("k"));
  ASSERT_TRUE(eventually([&] { return third.probe().calls("del") > 0; }));
  for (const RedisServer* member : {&first, &second}) member->probe().command({"DEL", key});
  EXPECT_TRUE(granted(waiter.get()));
}

TEST_F(Quorum, AGrantWithoutAMajorityIsAnOutageAndIsGivenBack) {
  const LockRegistry registry = open(quorum.url(), hasty);
  prepare_third(registry);
  first.kill();
  second.kill();
  EXPECT_THAT(failure_to_take(registry, 0s), fails_with(Errc::unavailable, first.address()));
  EXPECT_TRUE(eventually([&] { return third.probe().calls("set") > 0; }));
  EXPECT_TRUE(key_is_on(0));
}

TEST_F(Quorum, AHoldIsLostWithItsMajority) {
  const LockRegistry registry = open(quorum.url());
  Lease held = take(registry);
  ASSERT_TRUE(key_is_on(3));
  for (const RedisServer* member : {&first, &second}) member->probe().command({"DEL", key});
  EXPECT_THAT(failure_of([&] { held.renew(); }), fails_with(Errc::lost));
  EXPECT_EQ(held.unlock(), UnlockStatus::lost);
  EXPECT_TRUE(key_is_on(0));
}

TEST_F(Quorum, TokensGrowAfterTheMemberWithTheLargestIsGone) {
  const LockRegistry registry = open(quorum.url());
  third.kill();
  const auto next_token = [&] {
    const Lease held = take(registry);
    return held.fencing_token();
  };
  const std::uint64_t far_ahead = next_token() + 3'600'000'000;
  const std::string last_token = first.probe().keys(key + "~*").at(0);
  first.probe().command({"SET", last_token, std::to_string(far_ahead)});
  const std::uint64_t token = next_token();
  EXPECT_GT(token, far_ahead);
  first.kill();
  third.start();
  EXPECT_GT(next_token(), token);
}

TEST_F(Quorum, AnAddressListedTwiceIsRefused) {
  EXPECT_THAT(failure_of([&] { return Client{url_with(first.address())}; }),
              fails_with(Errc::invalid_argument, "listed twice"));
}

TEST_F(Quorum, AServerUnderTwoAddressesIsNoMajority) {
  const Relay alias{first.port()};
  second.freeze();
  EXPECT_THAT(failure_to_take(open(url_with(alias.address()), hasty)),
              fails_with(Errc::invalid_argument, "listed twice"));
}

TEST_F(Quorum, AServerUnderTwoAddressesIsRefusedThoughOneAnswersLast) {
  Relay alias{first.port()};
  alias.set_round_trip_delay(200ms);
  const LockRegistry registry = open(url_with(alias.address()), polling);
  Failure failure;
  EXPECT_TRUE(eventually([&] { return (failure = failure_to_take(registry)).code.value() != 0; }));
  EXPECT_THAT(failure, fails_with(Errc::invalid_argument, "listed twice"));
  EXPECT_THAT(failure_to_take(registry), fails_with(Errc::invalid_argument, "listed twice"));

  alias.retarget(third.port());
  alias.cut();
  EXPECT_TRUE(eventually([&] { return !failure_to_take(registry).code; }));
}

using QuorumTicket = DeploymentTest;

TEST_F(QuorumTicket, WorksOnceEvenIfLateCopiesOfItsAcquireReachAMajority) {
  QuorumDeployment members;
  const LockRegistry registry = open(members.url());
  Lease lease = registry.obtain("k").acquire({.fence = true});
  const std::string acquired = registry.inspect("k").value().owner;
  const std::string ticket = std::move(lease).detach();
  ASSERT_TRUE(granted(registry.adopt(ticket)));
  for (const RedisServer* member : members.running())
    member->probe().command({"SET", key, acquired});
  EXPECT_FALSE(granted(registry.adopt(ticket)));
}

}  // namespace
}  // namespace redislock::testing
