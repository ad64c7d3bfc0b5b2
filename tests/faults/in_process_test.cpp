// Races and accidents among the threads of one process.

#include "faults/fixture.hpp"
#include "faults/worker.hpp"

namespace redislock::testing {
namespace {

using InProcess = FaultTest;

TEST_F(InProcess, CacheOverflowNeverSplitsOneNameIntoTwoLocks) {
  const LockRegistry registry = direct({.cache_capacity = 2});
  const RedisLock kept = registry.obtain("k");
  for (int i = 0; i < 10; ++i) static_cast<void>(registry.obtain(std::to_string(i)));
  const RedisLock again = in_thread([&] { return registry.obtain("k"); }).get();

  EXPECT_EQ(kept, again);
  ASSERT_TRUE(kept.try_lock());
  EXPECT_FALSE(in_thread([&] { return again.try_lock(); }).get());
  EXPECT_EQ(kept.unlock(), UnlockStatus::released);
}

TEST_F(InProcess, AThousandHeldNamesBlockNoOtherName) {
  if (ran_without_deadlock_detector()) return;
  const LockRegistry registry = direct({.io_timeout = 5s});
  const auto name = [&](int number) { return registry.obtain(std::to_string(number)); };
  for (int i = 0; i < 1'000; ++i) ASSERT_TRUE(name(i).try_lock());
  in_thread([&] {
    for (int i = 1'000; i < 2'000; ++i) ASSERT_TRUE(name(i).try_lock()) << i;
    for (int i = 1'000; i < 2'000; ++i) ASSERT_EQ(name(i).unlock(), UnlockStatus::released);
  }).get();
  for (int i = 0; i < 1'000; ++i) ASSERT_EQ(name(i).unlock(), UnlockStatus::released);
  EXPECT_THAT(redis.keys(), ::testing::IsEmpty());
}

TEST_F(InProcess, AnExpiredHolderCannotReenterOrDeleteItsSuccessorsKey) {
  const LockRegistry registry = direct({.lease = 200ms, .auto_renew = false});
  const RedisLock lock = registry.obtain("k");
  lock.lock();
  sleep_for(400ms);
  Lease successor = rival_takes_lock();

  EXPECT_EQ(failure_of([&] { lock.lock(); }).code, Errc::lost);
  EXPECT_EQ(lock.unlock(), UnlockStatus::lost);
  EXPECT_EQ(successor.unlock(), UnlockStatus::released);
  EXPECT_TRUE(granted(acquire_in_thread(lock, {.wait = patience, .lease = ages}).get()));
}

TEST_F(InProcess, ALeaseShorterThanTheDriftMarginIsRefusedBeforeSending) {
  const LockRegistry registry = direct();
  Lease held = registry.obtain("held").acquire({.lease = ages});
  const std::int64_t scripts = redis.calls("evalsha");
  for (const Duration lease : {Duration{0ms}, Duration{-1ms}, Duration{500us}}) {
    EXPECT_EQ(failure_to_lock(registry, {.lease = lease}).code, Errc::invalid_argument);
    EXPECT_EQ(failure_of([&] { held.renew(lease); }).code, Errc::invalid_argument);
  }
  for (const auto lease : {0ms, -1ms}) {
    EXPECT_EQ(failure_of([&] { return direct({.lease = lease}); }).code, Errc::invalid_argument);
  }
  EXPECT_EQ(redis.calls("evalsha"), scripts);
  EXPECT_EQ(held.unlock(), UnlockStatus::released);
}

TEST_F(InProcess, TheLongestLeaseSaturates) {
  constexpr std::int64_t year_ms = 8'760h / 1ms;
  const LockRegistry registry = direct();
  Lease granted_forever = registry.obtain("k").acquire({.lease = std::chrono::hours::max()});
  Lease renewed_forever = registry.obtain("renewed").acquire();
  renewed_forever.renew(Clock::duration::max());

  EXPECT_GT(redis.pttl(key), year_ms);
  EXPECT_GT(redis.pttl("app:renewed"), year_ms);
  EXPECT_GT((granted_forever.expires_at() - Clock::now()) / 1ms, year_ms);
  EXPECT_EQ(granted_forever.unlock(), UnlockStatus::released);
  EXPECT_EQ(renewed_forever.unlock(), UnlockStatus::released);
}

TEST_F(InProcess, TinyWaitsTryOnceAndTheLongestWaitSaturates) {
  const LockRegistry registry = direct();
  const RedisLock lock = registry.obtain("k");
  for (const Duration wait : {Duration{0ms}, Duration{-1ms}, Duration{500us}}) {
    EXPECT_TRUE(granted(lock.acquire(wait)));
    const Lease held = rival_takes_lock();
    EXPECT_FALSE(lock.try_lock(wait));
  }
  ASSERT_TRUE(queue_reaches(0));
  Lease held = rival_takes_lock();
  auto waiter = acquire_in_thread(lock, {.wait = std::chrono::hours::max()});
  EXPECT_TRUE(queue_reaches(1));
  held.unlock();
  EXPECT_TRUE(granted(waiter.get()));
}

TEST_F(InProcess, AGuardReportsThatTheServerStoppedInsideItsScope) {
  const LockRegistry registry = direct({.io_timeout = 200ms});
  {
    const LockGuard guard{registry.obtain("k"), patience};
    ASSERT_TRUE(guard);
    server.stop();
  }
  ASSERT_TRUE(events.wait_for(Event::Kind::unknown));
  EXPECT_EQ(events.of(Event::Kind::unknown)[0].key, key);
  EXPECT_EQ(registry.stats().held, 0U);
}

TEST_F(InProcess, AnExceptionUnwindsThroughAGuardWhoseServerDied) {
  const LockRegistry registry = direct({.io_timeout = 200ms});
  const auto work = [&] {
    const LockGuard guard{registry.obtain("k")};
    server.kill();
    throw std::domain_error("business failure");
  };
  EXPECT_THROW(work(), std::domain_error);
  EXPECT_TRUE(events.wait_for(Event::Kind::unknown));

  server.start();
  EXPECT_TRUE(granted(acquire_in_thread(registry.obtain("k")).get())) << "the local gate is shut";
}

TEST_F(InProcess, AThreadThatReusesADeadHoldersIdOwnsNothing) {
  const LockRegistry registry = direct({.lease = ages});
  const RedisLock lock = registry.obtain("k");
  std::thread holder{[&] { lock.lock(); }};
  const std::thread::id dead_id = holder.get_id();
  holder.join();

  const auto check_in_new_thread = [&] {
    std::thread heir{[&] {
      EXPECT_FALSE(lock.valid());
      EXPECT_EQ(lock.unlock(), UnlockStatus::not_owner);
    }};
    const bool same_id = heir.get_id() == dead_id;
    heir.join();
    return same_id;
  };
  // glibc hands out the id that was freed last, unless a library thread was quicker.
  for (int tries = 0; tries < 10 && !check_in_new_thread();) ++tries;
  EXPECT_TRUE(key_disappears());
  EXPECT_TRUE(granted(lock.acquire(patience)));
}

TEST_F(InProcess, AWaiterThatTimesOutDuringAHandOffHoldsOrLeavesTheKeyFree) {
  const LockRegistry registry = direct({.lease = ages, .io_timeout = 5s, .local_handoff = 1min});
  const RedisLock lock = registry.obtain("k");
  for (auto offset = -300us; offset < 300us; offset += 3us) {
    lock.lock();
    const Clock::time_point timeout = Clock::now() + 2ms;
    auto waiter = in_thread([&] {
      if (!lock.try_lock_until(timeout)) return;
      EXPECT_TRUE(lock.valid());
      EXPECT_TRUE(redis.exists(key));
      EXPECT_EQ(lock.unlock(), UnlockStatus::released);
    });
    std::this_thread::sleep_until(timeout + offset);
    EXPECT_EQ(lock.unlock(), UnlockStatus::released);
    waiter.get();
    ASSERT_TRUE(key_disappears()) << offset.count();
  }
}

class HandOff : public FaultTest {
 protected:
  std::future<Lease> line_up(std::chrono::milliseconds wait = patience) {
    auto next = acquire_in_thread(registry.obtain("k"), {.wait = wait});
    EXPECT_TRUE(eventually([&] { return registry.stats().waiting == 1; }));
    return next;
  }

  const LockRegistry registry = direct({.lease = ages, .local_handoff = 1min});
  Lease first = registry.obtain("k").acquire();
};

TEST_F(HandOff, TheSecondHoldGetsALargerToken) {
  const std::uint64_t first_token = first.fencing_token();
  const auto value = redis.get(key);
  auto next = line_up();
  first.unlock();
  const Lease second = next.get();
  ASSERT_EQ(redis.get(key), value) << "it was no hand-off";
  EXPECT_GT(second.fencing_token(), first_token);
}

TEST_F(HandOff, ALostHoldIsNotPassedOn) {
  redis.command({"DEL", key});
  const Lease thief = rival_takes_lock();
  auto next = line_up(500ms);
  EXPECT_EQ(failure_of([&] { first.renew(); }).code, Errc::lost);
  EXPECT_EQ(first.unlock(), UnlockStatus::lost);
  EXPECT_FALSE(granted(next.get()));
}

TEST_F(InProcess, OpposingTransfersUnderScopedLockFinishAndKeepTheTotal) {
  redis.command({"MSET", "left", "1000", "right", "1000", "transfers", "0"});
  std::vector<Process> workers;
  while (workers.size() < 4) workers.push_back(start_worker("transfer", server.port(), ages));
  for (const Process& worker : workers) ASSERT_EQ(worker.wait_for(2min), 0);
  EXPECT_EQ(redis.get("transfers"), std::to_string(4 * transfers_per_worker));
  EXPECT_EQ(redis.get("left"), "1000");
  EXPECT_EQ(redis.get("right"), "1000");
}

}  // namespace
}  // namespace redislock::testing
