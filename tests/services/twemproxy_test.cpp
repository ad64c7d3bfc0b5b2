// twemproxy hangs up on every command that it does not know, such as INFO and SUBSCRIBE.
#include <algorithm>

#include "deployments/fixture.hpp"
#include "services/service.hpp"

namespace redislock::testing {
namespace {

class Twemproxy : public DeploymentTest {
 protected:
  Service proxy{"twemproxy"};
  const LockRegistry ours = open(proxy.url()), theirs = open(proxy.url());
};

TEST_F(Twemproxy, TheFirstCallLocksWithoutAWait) {
  EXPECT_TRUE(granted(ours.obtain("k").acquire(0s)));
  ours.ping();
}

// twemproxy sends a script to the shard of its first key, so that must always be the lock's key.
TEST_F(Twemproxy, HelperKeysStayOnTheShardOfTheirLock) {
  std::vector<Lease> readers;
  for (int i = 0; i < 20; ++i) {
    const SharedLock lock = ours.obtain_shared(std::to_string(i) + ".");
    readers.push_back(lock.readers().acquire(patience));
    ASSERT_TRUE(granted(readers.back()));
  }
  for (RedisServer& shard : proxy.servers()) {
    Probe probe = shard.probe();
    const std::vector<std::string> keys = probe.keys();
    EXPECT_TRUE(std::any_of(keys.begin(), keys.end(),
                            [](const std::string& name) { return !name.ends_with('.'); }));
    for (const std::string& name : keys) {
      EXPECT_TRUE(probe.exists(name.substr(0, name.find('.') + 1))) << name;
    }
  }
}

TEST_F(Twemproxy, AWaiterPollsAfterAWarning) {
  Lease held = take(ours);
  std::future<Lease> waiter = acquire_async(theirs.obtain("k"));
  // Each of the two clients also warns that INFO is hidden.
  ASSERT_TRUE(events.wait_for(Event::Kind::warning, 3));
  EXPECT_THAT(messages(Event::Kind::warning),
              ::testing::UnorderedElementsAre(HasSubstr("INFO"), HasSubstr("INFO"),
                                              HasSubstr("poll for their turn")));
  EXPECT_TRUE(has_one_queued(ours));
  held.unlock();
  EXPECT_TRUE(granted(waiter.get()));
}

// A survey reaches one shard, which reports all names of the other shard as free. Without working
// surveys, only each name's own poll would find it, and that can take 100 s.
TEST_F(Twemproxy, FindsTheNamesThatComeFreeAmongMany) {
  std::vector<std::string> names;
  std::vector<Lease> held;
  while (names.size() < 2'000) {
    names.push_back(std::to_string(names.size()));
    held.push_back(take(theirs, names.back()));
  }
  const LockRegistry polling = open(proxy.url(), {.retry_interval = 100ms, .io_timeout = patience});
  std::vector<std::future<Lease>> waiters(4);
  for (auto& waiter : waiters) waiter = acquire_async(polling.obtain_any(names), {});

  // The test frees names that have a queue entry: the waiters have been refused those already, so
  // a survey must find them. It has to search, because a few names get their entries much later.
  std::size_t freed = 0;
  ASSERT_TRUE(eventually([&] {
    for (std::size_t i = 0; i < names.size() && freed < waiters.size(); ++i) {
      if (!held[i].valid() || ours.inspect(names[i]).value().waiters == 0) continue;
      held[i].unlock();
      ++freed;
    }
    return freed == waiters.size();
  }));
  EXPECT_TRUE(eventually([&] { return polling.stats().held == freed; }));
}

TEST_F(Twemproxy, AnOutageBehindItIsWaitedOut) {
  ours.ping();
  for (RedisServer& server : proxy.servers()) server.kill();
  EXPECT_THAT(failure_to_take(open(proxy.url(), hasty), 0s), fails_with(Errc::unavailable));
  std::future<Lease> waiter = acquire_async(ours.obtain("k"));
  for (RedisServer& server : proxy.servers()) server.start();
  EXPECT_TRUE(granted(waiter.get()));
}

TEST_F(Twemproxy, AFailedListCostsNoHold) {
  const LockRegistry registry = open(proxy.url(), hasty);
  Lease held = take(registry);
  EXPECT_THAT(failure_of([&] { return registry.list(); }), fails_with(Errc::unavailable));
  EXPECT_TRUE(held.valid());
  EXPECT_TRUE(is_busy(theirs));
}

}  // namespace
}  // namespace redislock::testing
