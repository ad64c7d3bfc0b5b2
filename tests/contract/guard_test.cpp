// The scoped forms: LockGuard and execute_locked.
#include <memory>
#include <stdexcept>

#include "fixture.hpp"

namespace redislock::contract {

CONTRACT_SUITE(Guard, all_backends());

TEST_P(Guard, HoldsForItsScopeAndNests) {
  {
    const LockGuard outer{ours.obtain("a")};
    {
      const LockGuard inner{ours.obtain("a"), 0ms};
      EXPECT_TRUE(inner.valid());
      EXPECT_EQ(inner.fencing_token(), outer.fencing_token());
    }
    EXPECT_TRUE(static_cast<bool>(outer));
    EXPECT_TRUE(outer.valid());
    EXPECT_FALSE(outer.lost().stop_requested());
    EXPECT_NE(owner(), "");
  }
  EXPECT_EQ(owner(), "");
}

TEST_P(Guard, IsEmptyWhenTheLockStaysBusy) {
  const Lease held = theirs.obtain("a").acquire();
  LockGuard guard{ours.obtain("a"), kBriefWait};
  EXPECT_FALSE(static_cast<bool>(guard));
  EXPECT_FALSE(guard.valid());
  EXPECT_TRUE(guard.lost().stop_requested());
  EXPECT_FAILS(not_owner, guard.fencing_token());
  EXPECT_FAILS(not_owner, guard.renew());
  EXPECT_EQ(guard.unlock(), UnlockStatus::not_owner);
  EXPECT_NE(owner(), "");
}

TEST_P(Guard, WaitsWithoutLimitWhenItsRequestSetsNone) {
  Lease held = theirs.obtain("a").acquire();
  const std::jthread waiter = start([&] {
    const LockGuard guard{ours.obtain("a"), {.lease = 5min}};
    EXPECT_TRUE(static_cast<bool>(guard));
    EXPECT_GT(ttl(), 4min);
  });
  EXPECT_TRUE(await_waiting(ours, 1));
  backend.pass(kBriefWait);
  held.unlock();
}

TEST_P(Guard, UnlocksOnlyOnce) {
  const RedisLock lock = ours.obtain("a");
  lock.lock();
  {
    LockGuard guard{lock};
    EXPECT_EQ(guard.unlock(), UnlockStatus::still_held);
    EXPECT_FALSE(static_cast<bool>(guard));
    EXPECT_FALSE(guard.valid());
    EXPECT_EQ(guard.unlock(), UnlockStatus::not_owner);
  }
  EXPECT_EQ(lock.unlock(), UnlockStatus::released);
}

TEST_P(Guard, AdoptsAHeldLock) {
  const RedisLock lock = ours.obtain("a");
  lock.lock();
  {
    const LockGuard guard{lock, std::adopt_lock};
    EXPECT_TRUE(guard.valid());
  }
  EXPECT_EQ(owner(), "");
}

TEST_P(Guard, Renews) {
  LockGuard guard{ours.obtain("a")};
  guard.renew();
  guard.renew(10min);
  EXPECT_GT(ttl(), 9min);
  EXPECT_EQ(guard.expires_at(), ours.obtain("a").expires_at());
}

CONTRACT_SUITE(ExecuteLocked, all_backends());

TEST_P(ExecuteLocked, RunsUnderTheLockAndReturnsTheResult) {
  EXPECT_TRUE(ours.execute_locked("a", [&] { return owner().starts_with(ours.client_id()); }));
  EXPECT_EQ(*ours.execute_locked("a", [] { return std::make_unique<int>(7); }), 7);
  EXPECT_EQ(ours.execute_locked("a", kPatience, [] { return 7; }).value(), 7);

  int runs = 0;
  EXPECT_EQ(&ours.execute_locked("a", [&]() -> int& { return runs; }), &runs);
  EXPECT_TRUE(ours.execute_locked("a", 0ms, [&] { ours.execute_locked("a", [&] { ++runs; }); }));
  EXPECT_EQ(runs, 1);
  EXPECT_EQ(owner(), "");
}

TEST_P(ExecuteLocked, DoesNotRunWhileTheLockIsBusy) {
  const Lease held = theirs.obtain("a").acquire();
  int runs = 0;
  EXPECT_FALSE(ours.execute_locked("a", kBriefWait, [&] { ++runs; }));
  EXPECT_FALSE(ours.execute_locked("a", kBriefWait, [&] { return ++runs; }).has_value());
  EXPECT_EQ(runs, 0);
}

TEST_P(ExecuteLocked, ReleasesAndPassesOnAnException) {
  const auto fail = [] { throw std::range_error("from the business code"); };
  EXPECT_THROW(ours.execute_locked("a", fail), std::range_error);
  EXPECT_EQ(owner(), "");
}

TEST_P(ExecuteLocked, ThrowsWhenTheLockWasLostMeanwhile) {
  const auto lose = [&] { backend.erase(key()); };
  const auto lose_and_answer = [&] {
    lose();
    return 7;
  };
  EXPECT_FAILS(lost, ours.execute_locked("a", lose));
  EXPECT_FAILS(lost, ours.execute_locked("a", lose_and_answer));
  EXPECT_FAILS(lost, ours.execute_locked("a", kPatience, lose));
  EXPECT_FAILS(lost, ours.execute_locked("a", kPatience, lose_and_answer));
}

}  // namespace redislock::contract
