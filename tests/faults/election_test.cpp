// LeaderElection through partitions and restarts.

#include <condition_variable>

#include "faults/fixture.hpp"

namespace redislock::testing {
namespace {

class Election : public FaultTest {
 protected:
  struct Term {
    std::stop_token stop;
    bool earlier_terms_had_stopped;
  };

  LeaderElection campaign(const LockRegistry& registry) {
    return {registry.obtain("k"), [this](const Lease&, const std::stop_token& stop) {
              std::unique_lock lock{mutex_};
              terms_.push_back({stop, std::all_of(terms_.begin(), terms_.end(), [](auto& term) {
                                  return term.stop.stop_requested();
                                })});
              std::condition_variable_any{}.wait(lock, stop, [] { return false; });
            }};
  }

  bool term_begins_alone(std::size_t number) {
    bool alone = false;
    return eventually([&] {
             const std::lock_guard lock{mutex_};
             if (terms_.size() < number) return false;
             alone = terms_[number - 1].earlier_terms_had_stopped;
             return true;
           }) &&
           alone;
  }

 private:
  std::mutex mutex_;
  std::vector<Term> terms_;
};

TEST_F(Election, ACutOffLeadersTokenStopsBeforeItsSuccessorStarts) {
  const LockRegistry registry = relayed({.lease = 2s, .io_timeout = 300ms});
  const LeaderElection cut_off = campaign(registry);
  ASSERT_TRUE(term_begins_alone(1));
  LeaderElection successor = campaign(rival);
  ASSERT_TRUE(queue_reaches(1));

  relay.drop();
  EXPECT_TRUE(term_begins_alone(2));
  EXPECT_FALSE(cut_off.is_leader());
  EXPECT_TRUE(successor.is_leader());

  relay.cut();
  relay.release();
  ASSERT_TRUE(queue_reaches(1));
  successor.resign();
  EXPECT_TRUE(term_begins_alone(3));
  EXPECT_TRUE(cut_off.is_leader());
}

TEST_F(Election, RidesOutARestartLongerThanTheOutageLimit) {
  const LockRegistry registry =
      direct({.lease = 900ms, .io_timeout = 200ms, .outage_limit = 100ms});
  const LeaderElection election = campaign(registry);
  ASSERT_TRUE(term_begins_alone(1));
  server.kill();
  ASSERT_TRUE(eventually([&] { return !election.is_leader(); }));
  ASSERT_TRUE(events.wait_for(Event::Kind::failed));
  server.start();
  EXPECT_TRUE(term_begins_alone(2));
  EXPECT_TRUE(redis.exists(key));
}

TEST_F(Election, StartedBeforeTheServerItWaitsWithoutSpinning) {
  server.stop();
  const LockRegistry registry = direct();
  const LeaderElection election = campaign(registry);
  sleep_for(300ms);
  EXPECT_FALSE(election.is_leader());
  EXPECT_LT(registry.stats().failed, 30U);
  server.start();
  EXPECT_TRUE(term_begins_alone(1));
}

TEST_F(Election, DestructionDoesNotWaitForAFrozenServer) {
  const LockRegistry registry = direct({.io_timeout = 200ms});
  const LockRegistry other = direct({.io_timeout = 200ms});
  std::optional leader{campaign(registry)};
  ASSERT_TRUE(term_begins_alone(1));
  std::optional follower{campaign(other)};
  ASSERT_TRUE(queue_reaches(1));
  server.freeze();
  const Stopwatch watch;
  leader.reset();
  follower.reset();
  EXPECT_LT(watch.ms(), 400 + slack_ms);
  server.thaw();
}

}  // namespace
}  // namespace redislock::testing
