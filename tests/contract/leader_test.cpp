#include <future>
#include <stdexcept>

#include "fixture.hpp"

namespace redislock::contract {
namespace {

// Notes "+name" when a term begins and "-name" when it ends.
LeaderElection candidate(const LockRegistry& registry, Journal& journal, const std::string& name) {
  return {registry.obtain("a"), [&journal, name](const Lease&, const std::stop_token& stop) {
            journal.add("+" + name);
            std::promise<void> ended;
            const std::stop_callback on_stop(stop, [&] { ended.set_value(); });
            ended.get_future().wait();
            journal.add("-" + name);
          }};
}

}  // namespace

CONTRACT_SUITE(Leader, all_backends());

TEST_P(Leader, IsOneAtATimeAndIsSucceededWhenDestroyed) {
  Journal journal;
  std::optional<LeaderElection> first = candidate(ours, journal, "first");  // also a move
  EXPECT_EQ(journal.await(1), Strings{"+first"});
  const LeaderElection second = candidate(theirs, journal, "second");
  EXPECT_TRUE(await_waiting(theirs, 1));
  EXPECT_TRUE(first->is_leader());
  EXPECT_FALSE(second.is_leader());

  first.reset();
  EXPECT_EQ(journal.await(3), (Strings{"+first", "-first", "+second"}));
  EXPECT_TRUE(second.is_leader());
}

TEST_P(Leader, AFollowerCanResignAndLeaveWithoutEverLeading) {
  Journal journal;
  const Lease held = theirs.obtain("a").acquire();
  {
    LeaderElection follower = candidate(ours, journal, "follower");
    EXPECT_TRUE(await_waiting(ours, 1));
    follower.resign();
  }
  EXPECT_EQ(ours.stats().waiting, 0U);
  EXPECT_EQ(journal.entries(), Strings{});
}

TEST_P(Leader, StopsOnLossAndCampaignsAgain) {
  Journal journal;
  const LockRegistry registry = make_registry({.lease = kRenewedLease});
  const LeaderElection election = candidate(registry, journal, "me");
  EXPECT_EQ(journal.await(1), Strings{"+me"});
  backend.erase(key());
  EXPECT_EQ(journal.await(3), (Strings{"+me", "-me", "+me"}));
}

TEST_P(Leader, KeepsTheKeyUntilLeadReturns) {
  Journal journal;
  {
    const LeaderElection election(
        ours.obtain("a"), [&](const Lease& lease, const std::stop_token& stop) {
          journal.add("leading");
          EXPECT_TRUE(await_stop(stop));
          std::this_thread::sleep_for(kBriefWait);
          journal.add(lease.valid() && !owner().empty() ? "still held" : "let go");
        });
    EXPECT_EQ(journal.await(1), Strings{"leading"});
  }
  EXPECT_EQ(journal.entries(), (Strings{"leading", "still held"}));
  EXPECT_EQ(owner(), "");
}

TEST_P(Leader, BeginsANewTermWithALargerTokenAfterLeadReturnsOrThrows) {
  std::atomic<int> terms = 0;
  std::uint64_t last_token = 0;
  const LeaderElection election(ours.obtain("a"), [&](const Lease& lease, const std::stop_token&) {
    EXPECT_GT(lease.fencing_token(), last_token);
    last_token = lease.fencing_token();
    if (++terms == 1) throw std::runtime_error("from the leader's work");
  });
  EXPECT_TRUE(eventually([&] { return terms >= 3; }));
}

TEST_P(Leader, StopsWhenItsRegistryCloses) {
  Journal journal;
  const LeaderElection election = candidate(ours, journal, "me");
  EXPECT_EQ(journal.await(1), Strings{"+me"});
  ours.close();
  EXPECT_FALSE(election.is_leader());
  EXPECT_EQ(journal.await(2), (Strings{"+me", "-me"}));
  EXPECT_TRUE(await_free());
}

CONTRACT_SUITE(Succession, queueing_backends());

TEST_P(Succession, ResigningPassesTheLeadOnWithoutAPoll) {
  Journal journal;
  const LockRegistry here = make_registry({.lease = 1h, .retry_interval = 1h});
  const LockRegistry there = make_registry({.lease = 1h, .retry_interval = 1h});
  LeaderElection first = candidate(here, journal, "first");
  EXPECT_EQ(journal.await(1), Strings{"+first"});
  LeaderElection second = candidate(there, journal, "second");
  EXPECT_TRUE(await_queued(1));

  first.resign();
  EXPECT_EQ(journal.await(3), (Strings{"+first", "-first", "+second"}));
  EXPECT_TRUE(await_queued(1));
  second.resign();
  EXPECT_EQ(journal.await(5).back(), "+first");
}

}  // namespace redislock::contract
