// Readers and writers.
#include <shared_mutex>

#include "fixture.hpp"

namespace redislock::contract {

CONTRACT_SUITE(Readers, all_backends());

TEST_P(Readers, ShareTheLockUntilTheLastLeaves) {
  const SharedLock here = ours.obtain_shared("a");
  here.lock_shared();
  Lease there = theirs.obtain_shared("a").readers().acquire(0ms);
  EXPECT_TRUE(holds(there));
  on_another_thread([&] {
    EXPECT_FALSE(here.try_lock());
    EXPECT_TRUE(here.try_lock_shared());
    EXPECT_EQ(here.unlock_shared(), UnlockStatus::released);
  });

  EXPECT_EQ(here.unlock_shared(), UnlockStatus::released);
  EXPECT_FALSE(ours.obtain("a").try_lock());
  EXPECT_EQ(there.unlock(), UnlockStatus::released);
  EXPECT_EQ(owner(), "");
}

TEST_P(Readers, WorkWithStdSharedLock) {
  SharedLock here = ours.obtain_shared("a");
  SharedLock there = theirs.obtain_shared("a");
  {
    const std::shared_lock reader(here);
    EXPECT_TRUE(std::shared_lock(there, kPatience).owns_lock());
    EXPECT_FALSE(std::unique_lock(there, kBriefWait).owns_lock());
  }
  const std::unique_lock writer(here);
  EXPECT_FALSE(std::shared_lock(there, std::try_to_lock).owns_lock());
  EXPECT_FALSE(std::shared_lock(there, kBriefWait).owns_lock());
  EXPECT_FALSE(std::shared_lock(there, Clock::now() + kBriefWait).owns_lock());
}

TEST_P(Readers, NestEvenPastAWaitingWriter) {
  const SharedLock lock = ours.obtain_shared("a");
  lock.lock_shared();
  const std::jthread writer = start([&] { const LockGuard guard{lock}; });
  EXPECT_TRUE(await_waiting(ours, 1));
  on_another_thread([&] {
    EXPECT_FALSE(lock.try_lock_shared());
    EXPECT_EQ(lock.unlock_shared(), UnlockStatus::not_owner);
  });
  EXPECT_TRUE(lock.try_lock_shared());
  EXPECT_EQ(lock.unlock_shared(), UnlockStatus::still_held);
  EXPECT_EQ(lock.unlock_shared(), UnlockStatus::released);
}

TEST_P(Readers, CannotChangeSides) {
  const SharedLock lock = ours.obtain_shared("a");
  lock.lock_shared();
  EXPECT_FAILS(unsupported, lock.lock());
  EXPECT_FAILS(unsupported, ours.obtain("a").try_lock());
  EXPECT_FAILS(unsupported, lock.acquire());
  EXPECT_FAILS(unsupported, lock.readers().acquire());
  EXPECT_EQ(lock.unlock(), UnlockStatus::not_owner);
  EXPECT_EQ(lock.unlock_shared(), UnlockStatus::released);

  lock.lock();
  EXPECT_FAILS(unsupported, lock.lock_shared());
  EXPECT_FAILS(unsupported, lock.readers().acquire());
  EXPECT_EQ(lock.unlock_shared(), UnlockStatus::not_owner);
  EXPECT_EQ(lock.unlock(), UnlockStatus::released);
}

TEST_P(Readers, TurnAwayAWriterWhoseTimeRunsOutAsItLinesUp) {
  const Lease reader = ours.obtain_shared("a").readers().acquire();
  for (auto wait = 0ns; wait < 20us; wait += 20ns) {
    ASSERT_FALSE(ours.obtain("a").try_lock_for(wait));
  }
}

TEST_P(Readers, AreReleasedWhenTheirThreadExits) {
  on_another_thread([&] { ours.obtain_shared("a").lock_shared(); });
  EXPECT_TRUE(await_free());
}

TEST_P(Readers, OneThatStopsRenewingDropsOutAlone) {
  Lease alive = ours.obtain_shared("a").readers().acquire();
  const Lease dead =
      theirs.obtain_shared("a").readers().acquire({.lease = kShortLease, .auto_renew = false});
  backend.pass(kShortLease + kBriefWait);
  EXPECT_FALSE(dead.valid());
  alive.renew();
  EXPECT_FALSE(theirs.obtain("a").try_lock());
  EXPECT_EQ(alive.unlock(), UnlockStatus::released);
  EXPECT_EQ(owner(), "");
}

TEST_P(Readers, ALongLeaseThatWasGivenBackDoesNotKeepWritersOut) {
  Lease lasting = ours.obtain_shared("a").readers().acquire({.lease = 1h});
  const Lease dead =
      theirs.obtain_shared("a").readers().acquire({.lease = kShortLease, .auto_renew = false});
  lasting.unlock();
  EXPECT_TRUE(holds(ours.obtain("a").acquire(kPatience)));
}

TEST_P(Readers, NeverOverlapAWriter) {
  std::atomic<int> reading = 0, writing = 0;
  in_parallel(6, [&](std::size_t thread) {
    const SharedLock lock = (thread % 2 == 0 ? ours : theirs).obtain_shared("a");
    for (int i = 0; i < 10; ++i) {
      const bool writes = thread < 2;
      const Lease lease = writes ? lock.acquire() : lock.readers().acquire();
      std::atomic<int>& side = writes ? writing : reading;
      ++side;
      std::this_thread::sleep_for(200us);
      EXPECT_EQ(writing, writes ? 1 : 0);
      EXPECT_TRUE(!writes || reading == 0);
      --side;
    }
  });
}

CONTRACT_SUITE(ReaderOrder, queueing_backends());

TEST_P(ReaderOrder, AQueuedWriterHoldsBackNewReadersUntilItGivesUp) {
  const LockRegistry writers = make_registry({.retry_interval = 1h});
  const Lease reader = ours.obtain_shared("a").readers().acquire();
  std::stop_source stop;
  const std::jthread writer =
      start([&] { EXPECT_FALSE(holds(writers.obtain("a").acquire(1h, stop.get_token()))); });
  EXPECT_TRUE(await_queued(1));
  EXPECT_FALSE(is_available(ours.obtain_shared("a").readers()));
  EXPECT_FALSE(holds(theirs.obtain_shared("a").readers().acquire(kBriefWait)));
  stop.request_stop();
  EXPECT_TRUE(holds(theirs.obtain_shared("a").readers().acquire(kPatience)));
}

TEST_P(ReaderOrder, AWriterBehindALocalReaderPassesItsTurnOn) {
  // Which of the two reaches the queue first depends on their values, so several are tried.
  for (int round = 0; round < 8; ++round) {
    const LockRegistry registry = make_registry({.lease = 1h, .retry_interval = 1h});
    Lease held = theirs.obtain("a").acquire({.lease = 1h});
    std::atomic<int> served = 0;
    const auto count = [&served](const std::exception_ptr&, const Lease& lease) {
      served += holds(lease) ? 1 : 0;
    };
    registry.obtain_shared("a").readers().acquire_async({}, count);
    registry.obtain("a").acquire_async({}, count);
    EXPECT_TRUE(await_queued(2));
    held.unlock();
    EXPECT_TRUE(eventually([&] { return served == 2; }));
  }
}

TEST_P(ReaderOrder, QueuedReadersGoInTogetherAheadOfALaterWriter) {
  Journal journal;
  std::atomic<int> entered = 0;
  const Options woken_only{.lease = 1h, .retry_interval = 1h};
  const LockRegistry registries[] = {make_registry(woken_only), make_registry(woken_only),
                                     make_registry(woken_only)};
  Lease held = ours.obtain("a").acquire({.lease = 1h});
  const auto read = [&](const LockRegistry& registry) {
    const Lease lease = registry.obtain_shared("a").readers().acquire(kPatience);
    ++entered;
    EXPECT_TRUE(eventually([&] { return entered == 2; }));
    journal.add(lease.valid() ? "read" : "starved");
  };
  const std::jthread first = start([&] { read(registries[0]); });
  const std::jthread second = start([&] { read(registries[1]); });
  EXPECT_TRUE(await_queued(2));
  const std::jthread writer = start([&] {
    EXPECT_TRUE(registries[2].execute_locked("a", kPatience, [&] { journal.add("write"); }));
  });
  EXPECT_TRUE(await_queued(3));
  held.unlock();
  EXPECT_EQ(journal.await(3), (Strings{"read", "read", "write"}));
}

}  // namespace redislock::contract
