// close() and destruction, at bad moments.

#include "faults/fixture.hpp"

namespace redislock::testing {
namespace {

using Closing = FaultTest;

TEST_F(Closing, WithWaitersAndAFrozenServerTakesAboutTheIoTimeout) {
  LockRegistry registry = direct({.lease = ages, .io_timeout = 300ms});
  const Lease held_elsewhere = rival_takes_lock();
  Lease live = registry.obtain("live").acquire(patience);
  std::vector<std::future<Lease>> waiters;
  for (const char* name : {"k", "k", "live"}) {
    waiters.push_back(acquire_in_thread(registry.obtain(name), {}));
    waiters.push_back(acquire_async(registry.obtain(name), {}));
  }
  EXPECT_TRUE(eventually([&] { return registry.stats().waiting == waiters.size(); }));
  EXPECT_TRUE(queue_reaches(1));
  server.freeze();

  const Stopwatch watch;
  registry.close();
  for (auto& waiter : waiters) {
    EXPECT_EQ(failure_of([&] { return waiter.get(); }).code, Errc::closed);
  }
  EXPECT_LT(watch.ms(), 300 + slack_ms);
  EXPECT_TRUE(live.lost().stop_requested());

  server.thaw();
  EXPECT_TRUE(redis.exists("app:live"));
  EXPECT_EQ(live.unlock(), UnlockStatus::lost);
  EXPECT_TRUE(eventually([&] { return !redis.exists("app:live"); }));
}

TEST_F(Closing, FlushesAReleaseThatIsStillOnItsWay) {
  LockRegistry registry = relayed({.lease = ages, .io_timeout = 5s});
  Lease lease = registry.obtain("k").acquire();
  relay.set_round_trip_delay(200ms);
  lease.unlock_async([](UnlockStatus) {});
  registry.close();
  EXPECT_FALSE(redis.exists(key));
}

TEST_F(Closing, FlushesAReleaseThatHadFailed) {
  LockRegistry registry = relayed({.lease = ages});
  Lease lease = registry.obtain("k").acquire();
  relay.refuse();
  EXPECT_EQ(lease.unlock(), UnlockStatus::unknown);
  relay.accept();
  registry.close();
  EXPECT_FALSE(redis.exists(key));
}

TEST_F(Closing, GivesBackAGrantThatIsStillOnItsWay) {
  std::optional registry{relayed({.lease = ages, .io_timeout = 5s})};
  relay.set_round_trip_delay(600ms);
  auto waiter = acquire_in_thread(registry->obtain("k"));
  EXPECT_TRUE(key_appears());
  registry.reset();
  failure_of([&] { return waiter.get().unlock(); });
  EXPECT_TRUE(key_disappears());
}

TEST_F(Closing, AHoldThatOutlivesItsRegistryReconnectsToUnlock) {
  std::optional registry{relayed({.lease = ages, .io_timeout = 5s})};
  Lease lease = registry->obtain("k").acquire();
  registry.reset();
  relay.cut();
  EXPECT_TRUE(redis.exists(key));
  EXPECT_EQ(lease.unlock(), UnlockStatus::lost);
  EXPECT_TRUE(key_disappears());
}

TEST_F(Closing, ADrainKeepsRenewingAcrossACutConnection) {
  LockRegistry registry = relayed({.lease = 1'500ms});
  Lease lease = registry.obtain("k").acquire();
  auto drained = in_thread([&] { return registry.close(patience); });
  relay.cut();
  EXPECT_FALSE(is_ready(drained, 1'600ms));
  EXPECT_EQ(lease.unlock(), UnlockStatus::released);
  EXPECT_TRUE(drained.get());
}

TEST_F(Closing, ADrainEndsOnTimeWithAFrozenServer) {
  LockRegistry registry = direct({.io_timeout = 200ms});
  const Lease unfinished = registry.obtain("k").acquire(patience);
  Lease finished = registry.obtain("finished").acquire(patience);
  server.freeze();
  finished.unlock_async([](UnlockStatus) {});

  const Stopwatch watch;
  EXPECT_FALSE(registry.close(300ms));
  EXPECT_GE(watch.ms(), 300);
  EXPECT_LT(watch.ms(), 300 + 200 + slack_ms);
  EXPECT_FALSE(unfinished.valid());
  server.thaw();
}

// Ends the registry from inside one of its callbacks, by close() or by destruction.
class ClosingFromACallback : public FaultTest, public ::testing::WithParamInterface<bool> {
 protected:
  void end_registry() {
    if (GetParam()) {
      registry.reset();
    } else {
      registry->close();
    }
    ended = true;
  }

  void expect_ended() {
    ASSERT_TRUE(eventually([&] { return ended.load(); }));
    EXPECT_EQ(failure_of([&] { return lock.try_lock(); }).code, Errc::closed);
  }

  std::atomic<bool> ended = false;
  std::optional<LockRegistry> registry =
      direct({.io_timeout = 2 * patience, .on_event = [this](const Event& event) {
                if (event.key == "app:trigger" && event.kind == Event::Kind::released) {
                  end_registry();
                }
              }});
  const RedisLock lock = registry->obtain("k");
};

INSTANTIATE_TEST_SUITE_P(By, ClosingFromACallback, ::testing::Bool(),
                         [](const auto& how) { return how.param ? "Destruction" : "Close"; });

TEST_P(ClosingFromACallback, ForAnEvent) {
  const RedisLock trigger = registry->obtain("trigger");
  trigger.acquire().unlock();
  expect_ended();
}

TEST_P(ClosingFromACallback, ForALoss) {
  const Lease lease = lock.acquire({.lease = 300ms, .auto_renew = false});
  const std::stop_callback on_loss{lease.lost(), [&] { end_registry(); }};
  expect_ended();
}

TEST_P(ClosingFromACallback, ForAnAsyncGrant) {
  lock.acquire_async({}, [&](const std::exception_ptr&, Lease) { end_registry(); });
  expect_ended();
  EXPECT_TRUE(key_disappears());
}

}  // namespace
}  // namespace redislock::testing
