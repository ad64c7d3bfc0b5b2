// RedisLock as a mutex: exclusion, re-entry, ownership and the standard adaptors.
#include "fixture.hpp"

namespace redislock::contract {

CONTRACT_SUITE(Lock, all_backends());

TEST_P(Lock, KeepsItsKeyOnlyWhileHeld) {
  const RedisLock lock = ours.obtain("a");
  EXPECT_EQ(lock.key(), key());
  EXPECT_EQ(owner(), "");
  EXPECT_FALSE(lock.valid());

  lock.lock();
  EXPECT_TRUE(lock.valid());
  EXPECT_TRUE(owner().starts_with(ours.client_id() + "#")) << owner();

  EXPECT_EQ(lock.unlock(), UnlockStatus::released);
  EXPECT_FALSE(lock.valid());
  EXPECT_EQ(owner(), "");
}

TEST_P(Lock, IsReentrantThroughEveryCall) {
  const RedisLock lock = ours.obtain("a");
  lock.lock();
  const std::string first_owner = owner();
  lock.lock();
  ASSERT_TRUE(lock.try_lock());
  ASSERT_TRUE(lock.try_lock(0ms));
  ASSERT_TRUE(lock.try_lock(Request{}));
  ASSERT_TRUE(lock.try_lock_for(1s));
  ASSERT_TRUE(ours.obtain("a").try_lock_until(Clock::now()));

  for (int depth = 7; depth > 1; --depth) EXPECT_EQ(lock.unlock(), UnlockStatus::still_held);
  EXPECT_EQ(owner(), first_owner);
  EXPECT_EQ(lock.unlock(), UnlockStatus::released);
  EXPECT_EQ(lock.unlock(), UnlockStatus::not_owner);
}

TEST_P(Lock, OutlivesTheHandleThatTookIt) {
  ours.obtain("a").lock();
  EXPECT_FALSE(theirs.obtain("a").try_lock());
  EXPECT_EQ(ours.obtain("a").unlock(), UnlockStatus::released);
}

TEST_P(Lock, ExcludesAnotherThread) {
  const RedisLock lock = ours.obtain("a");
  lock.lock();
  on_another_thread([&] {
    EXPECT_FALSE(lock.try_lock());
    EXPECT_FALSE(lock.try_lock(kBriefWait));
  });
  lock.unlock();
  on_another_thread([&] {
    EXPECT_TRUE(lock.try_lock());
    EXPECT_EQ(lock.unlock(), UnlockStatus::released);
  });
}

TEST_P(Lock, ExcludesAnotherRegistryOnTheSameThreadAndClient) {
  const Client client = backend.client();
  const LockRegistry first(client, prefix);
  const LockRegistry second(client, prefix);
  EXPECT_NE(first.client_id(), second.client_id());

  first.obtain("a").lock();
  EXPECT_FALSE(second.obtain("a").try_lock());
  EXPECT_EQ(second.obtain("a").unlock(), UnlockStatus::not_owner);
  EXPECT_EQ(first.obtain("a").unlock(), UnlockStatus::released);
  EXPECT_TRUE(is_available(second.obtain("a")));
}

TEST_P(Lock, LeavesOtherNamesAndPrefixesAlone) {
  const LockRegistry elsewhere(backend.client(), prefix + "x");
  const LockGuard guard{ours.obtain("a")};
  on_another_thread([&] {
    EXPECT_TRUE(is_available(ours.obtain("A")));
    EXPECT_TRUE(is_available(theirs.obtain("aa")));
    EXPECT_TRUE(is_available(elsewhere.obtain("a")));
  });
}

TEST_P(Lock, AnswersOnlyToItsOwner) {
  const RedisLock lock = ours.obtain("a");
  lock.lock();
  on_another_thread([&] {
    EXPECT_EQ(lock.unlock(), UnlockStatus::not_owner);
    EXPECT_FALSE(lock.valid());
    EXPECT_TRUE(lock.lost().stop_requested());
    EXPECT_LE(lock.expires_at(), Clock::now());
    EXPECT_FAILS(not_owner, lock.renew());
    EXPECT_FAILS(not_owner, lock.renew(1min));
    EXPECT_FAILS(not_owner, lock.fencing_token());
  });
  EXPECT_NE(owner(), "");
  EXPECT_EQ(lock.unlock(), UnlockStatus::released);
}

TEST_P(Lock, IsReleasedWhenItsThreadExits) {
  const RedisLock lock = ours.obtain("a");
  on_another_thread([&] {
    lock.lock();
    lock.lock();
  });
  EXPECT_TRUE(await_free());
  on_another_thread([&] {  // probably with the same std::thread::id
    EXPECT_EQ(lock.unlock(), UnlockStatus::not_owner);
    EXPECT_TRUE(is_available(lock));
  });
}

TEST_P(Lock, AndLeaseExcludeEachOther) {
  const RedisLock lock = ours.obtain("a");
  lock.lock();
  EXPECT_FAILS(unsupported, lock.acquire());  // it would wait for itself
  EXPECT_EQ(lock.unlock(), UnlockStatus::released);

  const Lease lease = lock.acquire();
  EXPECT_FALSE(lock.try_lock());
  EXPECT_EQ(lock.unlock(), UnlockStatus::not_owner);
  EXPECT_TRUE(lease.valid());
}

TEST_P(Lock, TimedCallsWaitTheirWholeTimeout) {
  const Lease held = theirs.obtain("a").acquire();
  const RedisLock lock = ours.obtain("a");
  const std::vector<std::function<bool()>> calls{
      [&] { return lock.try_lock(kBriefWait); },
      [&] { return lock.try_lock({.wait = kBriefWait}); },
      [&] { return lock.try_lock_for(std::chrono::duration<double>(kBriefWait)); },
      [&] { return lock.try_lock_until(Clock::now() + kBriefWait); },
      [&] { return lock.try_lock_until(std::chrono::system_clock::now() + kBriefWait); },
  };
  for (const auto& call : calls) {
    const Clock::time_point began = Clock::now();
    EXPECT_FALSE(call());
    EXPECT_GE(Clock::now() - began, kBriefWait);
  }
}

TEST_P(Lock, TriesOnceWhenNoTimeIsLeft) {
  const RedisLock lock = ours.obtain("a");
  const std::vector<std::function<bool()>> calls{
      [&] { return lock.try_lock(Request{}); },
      [&] { return lock.try_lock(-1ms); },
      [&] { return lock.try_lock(std::chrono::hours::min()); },
      [&] { return lock.try_lock_until(Clock::time_point::min()); },
  };
  for (const auto& call : calls) {
    EXPECT_TRUE(call());
    lock.unlock();
    const Lease held = theirs.obtain("a").acquire();
    EXPECT_FALSE(call());
  }
}

TEST_P(Lock, WaitsThatWouldOverflowAreEndless) {
  const RedisLock lock = ours.obtain("a");
  const std::vector<std::function<bool()>> calls{
      [&] { return lock.try_lock(std::chrono::hours::max()); },
      [&] { return lock.try_lock_until(Clock::time_point::max()); },
      [&] { return lock.try_lock_until(std::chrono::sys_seconds::max()); },
  };
  for (const auto& call : calls) {
    Lease held = lock.acquire();
    const std::jthread waiter = start([&] {
      EXPECT_TRUE(call());
      lock.unlock();
    });
    EXPECT_TRUE(await_waiting(ours, 1));
    held.unlock();
  }
}

TEST_P(Lock, WorksWithTheStandardGuards) {
  RedisLock a = ours.obtain("a");
  RedisLock b = ours.obtain("b");
  {
    const std::lock_guard guard(a);
    EXPECT_NE(owner("a"), "");
  }
  {
    const std::unique_lock guard(a, kPatience);
    EXPECT_TRUE(guard.owns_lock());
    RedisLock same = theirs.obtain("a");
    EXPECT_FALSE(std::unique_lock(same, std::try_to_lock).owns_lock());
    EXPECT_FALSE(std::unique_lock(same, Clock::now() + kBriefWait).owns_lock());
  }
  {
    const std::scoped_lock guard(a, b);
    EXPECT_EQ(observer.list().size(), 2U);
  }
  EXPECT_TRUE(observer.list().empty());
}

TEST_P(Lock, ScopedLockInOppositeOrdersDoesNotDeadlock) {
  Occupancy both;
  in_parallel(2, [&](std::size_t thread) {
    RedisLock from = thread == 0 ? ours.obtain("a") : theirs.obtain("b");
    RedisLock to = thread == 0 ? ours.obtain("b") : theirs.obtain("a");
    for (int i = 0; i < 5; ++i) {
      const std::scoped_lock guard(from, to);
      both.visit();
    }
  });
  EXPECT_EQ(both.most(), 1);
  EXPECT_EQ(both.visits(), 10);
}

TEST_P(Lock, AdmitsOneOfManyThreadsLeasesAndRegistries) {
  Occupancy section;
  in_parallel(6, [&](std::size_t thread) {
    const RedisLock lock = (thread % 2 == 0 ? ours : theirs).obtain("a");
    for (int i = 0; i < 10; ++i) {
      {
        const LockGuard guard{lock};
        section.visit();
      }
      const Lease lease = lock.acquire();
      section.visit();
    }
  });
  EXPECT_EQ(section.most(), 1);
  EXPECT_EQ(section.visits(), 120);
  EXPECT_TRUE(await_free());
}

}  // namespace redislock::contract
