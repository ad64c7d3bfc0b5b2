// Waiting while wake-ups are late or lost, and while other clients die or freeze.

#include "faults/fixture.hpp"
#include "faults/worker.hpp"

namespace redislock::testing {
namespace {

class Waiting : public FaultTest {
 protected:
  // Only a wake-up can end this wait in time, if the registry polls once in ages.
  void expect_wake_up(const LockRegistry& registry) {
    Lease held = rival_takes_lock();
    auto waiter = acquire_in_thread(registry.obtain("k"), {.wait = 3 * patience});
    EXPECT_TRUE(queue_reaches(1));
    held.unlock();
    EXPECT_TRUE(is_ready(waiter, patience));
    EXPECT_TRUE(granted(waiter.get()));
  }

  // The lock is released while `sever` has the waiter's subscription out of order.
  void expect_recovery_from(void (Relay::*sever)(Relay::Connection)) {
    const LockRegistry registry = relayed({.retry_interval = ages});
    Lease held = rival_takes_lock();
    auto waiter = acquire_in_thread(registry.obtain("k"), {.wait = 3 * patience});
    ASSERT_TRUE(queue_reaches(1));
    const Relay::Connection subscriber = relay.connection_that_sent("SUBSCRIBE").value();
    (relay.*sever)(subscriber);
    held.unlock();

    EXPECT_TRUE(is_ready(waiter, patience));
    EXPECT_TRUE(granted(waiter.get()));
    expect_wake_up(registry);
    EXPECT_GT(relay.connection_that_sent("SUBSCRIBE"), subscriber);
  }

  Process holding_worker(const std::string& role, std::chrono::milliseconds lease) const {
    Process worker = start_worker(role, server.port(), lease);
    EXPECT_EQ(worker.read_line(), "held");
    return worker;
  }
};

TEST_F(Waiting, AReleaseDuringADelayedSubscribeIsNotMissed) {
  const LockRegistry registry = relayed({.retry_interval = ages, .io_timeout = 5s});
  Lease held = rival_takes_lock();
  relay.on_request("SUBSCRIBE", Fault::hold_request);
  auto waiter = acquire_in_thread(registry.obtain("k"));
  ASSERT_TRUE(fault_strikes());
  held.unlock();
  sleep_for(500ms);
  relay.release();
  EXPECT_TRUE(is_ready(waiter, patience / 2));
  EXPECT_TRUE(granted(waiter.get()));
}

TEST_F(Waiting, AWaiterWhoseTurnComesSecondDoesNotTimeOutEarly) {
  Lease held = rival_takes_lock();
  const auto wait_and_hold = [&] {
    const LockRegistry registry = direct();
    const Lease lease = registry.obtain("k").acquire(5s);
    sleep_for(200ms);
    return lease.valid();
  };
  auto first = in_thread(wait_and_hold);
  auto second = in_thread(wait_and_hold);
  EXPECT_TRUE(queue_reaches(2));
  held.unlock();
  EXPECT_TRUE(first.get());
  EXPECT_TRUE(second.get());
}

TEST_F(Waiting, AKilledSubscriberIsRestored) { expect_recovery_from(&Relay::cut); }

TEST_F(Waiting, ASilentlyCutSubscriberIsNoticedAndRestored) {
  expect_recovery_from(&Relay::half_open);
}

TEST_F(Waiting, WakeUpsWorkAgainAfterARestart) {
  const LockRegistry registry = direct({.retry_interval = ages});
  expect_wake_up(registry);
  server.restart();
  expect_wake_up(registry);
}

TEST_F(Waiting, AWaiterOutlivesTheLossOfItsQueue) {
  const LockRegistry registry = direct();
  Lease held = rival_takes_lock();
  auto waiter = acquire_in_thread(registry.obtain("k"));
  ASSERT_TRUE(queue_reaches(1));
  for (const std::string& helper : redis.keys("*~rl1~*")) redis.command({"DEL", helper});
  EXPECT_TRUE(queue_reaches(1));
  EXPECT_FALSE(is_ready(waiter));
  held.unlock();
  EXPECT_TRUE(granted(waiter.get()));
}

TEST_F(Waiting, ACorruptQueueFailsNoLockCall) {
  const LockRegistry registry = direct();
  Lease held = rival_takes_lock();
  auto waiter = acquire_in_thread(registry.obtain("k"));
  ASSERT_TRUE(queue_reaches(1));
  for (const std::string& helper : redis.keys("*~rl1~*")) redis.command({"SET", helper, "junk"});
  EXPECT_FALSE(is_ready(waiter, 300ms));
  EXPECT_EQ(held.unlock(), UnlockStatus::released);
  EXPECT_EQ(waiter.get().unlock(), UnlockStatus::released);
}

TEST_F(Waiting, TwentyKilledWaitersCostUnderASecond) {
  Lease held = rival_takes_lock();
  std::vector<Process> doomed;
  while (doomed.size() < 20) doomed.push_back(start_worker("lock", server.port(), ages));
  ASSERT_TRUE(queue_reaches(20));
  doomed.clear();

  const LockRegistry newcomer = direct({.retry_interval = ages});
  newcomer.ping();
  auto waiter = acquire_in_thread(newcomer.obtain("k"));
  const Stopwatch watch;
  held.unlock();
  const Lease lease = waiter.get();
  EXPECT_LT(watch.ms(), 1'000);
  EXPECT_TRUE(lease.valid());
}

TEST_F(Waiting, AFrozenWaiterCostsOnlyItsTurn) {
  Lease held = rival_takes_lock();
  const Process frozen = start_worker("lock", server.port(), ages);
  ASSERT_TRUE(queue_reaches(1));
  frozen.freeze();
  const LockRegistry registry = direct();
  auto waiter = acquire_in_thread(registry.obtain("k"));
  EXPECT_TRUE(queue_reaches(2));
  held.unlock();
  EXPECT_TRUE(is_ready(waiter, 3s));
  EXPECT_TRUE(granted(waiter.get()));
}

TEST_F(Waiting, FastAndSlowPollersKeepTheirOrderAndNobodySpins) {
  Lease held = rival_takes_lock();
  std::vector<std::future<std::int64_t>> places;
  for (const auto interval : {5'000ms, 10ms, 5'000ms, 10ms}) {
    places.push_back(in_thread([this, interval] {
      const LockRegistry registry = direct({.retry_interval = interval, .io_timeout = 5s});
      const Lease lease = registry.obtain("k").acquire(1min);
      return lease ? server.probe().command({"INCR", "place"}).integer : 0;
    }));
    EXPECT_TRUE(queue_reaches(places.size()));
  }
  const Stopwatch watch;
  const std::int64_t before = redis.calls("evalsha");
  sleep_for(15s);
  const std::int64_t attempts = redis.calls("evalsha") - before;
  const std::int64_t polls_due = 2 * (watch.ms() / 10 + watch.ms() / 5'000);
  EXPECT_LE(attempts, polls_due * 3 / 2);

  held.unlock();
  std::int64_t arrival = 0;
  for (auto& place : places) EXPECT_EQ(place.get(), ++arrival);
}

TEST_F(Waiting, AKilledHoldersLockPassesOnWhenItsLeaseEnds) {
  const Process holder = holding_worker("lock", 1s);
  const LockRegistry registry = direct({.retry_interval = ages});
  auto waiter = acquire_in_thread(registry.obtain("k"));
  EXPECT_TRUE(queue_reaches(1));
  holder.kill();
  const Stopwatch watch;
  EXPECT_TRUE(granted(waiter.get()));
  EXPECT_LT(watch.ms(), 1'000 + slack_ms);
}

TEST_F(Waiting, AFrozenHolderKnowsOnWakingThatItWasReplaced) {
  Process holder = holding_worker("lock", 500ms);
  holder.freeze();
  Lease successor = rival_takes_lock();
  holder.write_line("unlock");
  holder.thaw();
  EXPECT_EQ(holder.read_line(), "invalid lost");
  EXPECT_EQ(holder.wait(), 0);
  EXPECT_EQ(successor.unlock(), UnlockStatus::released);
}

TEST_F(Waiting, ADeadReaderDropsOutWhileALiveOneRenews) {
  Process live = holding_worker("read", 1'500ms);
  holding_worker("read", 500ms).kill();
  auto writer = acquire_in_thread(rival.obtain("k"));
  EXPECT_FALSE(is_ready(writer, 2s));
  live.write_line("unlock");
  EXPECT_EQ(live.read_line(), "valid released");
  EXPECT_TRUE(is_ready(writer, 1s));
  EXPECT_TRUE(granted(writer.get()));
}

TEST_F(Waiting, ADeadHoldersPermitReturnsAfterItsOwnLease) {
  const LockRegistry registry = direct({.lease = ages, .retry_interval = ages});
  const Semaphore semaphore = registry.obtain_semaphore("k", worker_permits);
  Lease live = semaphore.acquire();
  const Process doomed = holding_worker("permit", 1s);
  EXPECT_FALSE(granted(semaphore.acquire(0s)));
  doomed.kill();

  const Stopwatch watch;
  const Lease returned = semaphore.acquire(patience);
  EXPECT_LT(watch.ms(), 1'000 + slack_ms);
  EXPECT_TRUE(returned.valid());
  EXPECT_FALSE(granted(semaphore.acquire(0s)));
  EXPECT_EQ(live.unlock(), UnlockStatus::released);
}

}  // namespace
}  // namespace redislock::testing
