#include "fixture.hpp"

namespace redislock::contract {

CONTRACT_SUITE(Fencing, all_backends());

TEST_P(Fencing, AHoldKeepsOneToken) {
  const RedisLock lock = ours.obtain("a");
  const LockGuard guard{lock};
  const std::uint64_t token = guard.fencing_token();
  EXPECT_GT(token, 0U);
  lock.renew();
  EXPECT_EQ(lock.fencing_token(), token);
}

TEST_P(Fencing, ThreadsThatAskAtOnceGetTheSameToken) {
  const Lease lease = ours.obtain("a").acquire();
  std::vector<std::uint64_t> tokens(4);
  in_parallel(tokens.size(), [&](std::size_t thread) { tokens[thread] = lease.fencing_token(); });
  EXPECT_EQ(tokens, std::vector(4, lease.fencing_token()));
}

TEST_P(Fencing, TokensGrowFromHoldToHoldHoweverTheyAreFetched) {
  std::uint64_t last = 0;
  in_parallel(4, [&](std::size_t thread) {
    const RedisLock lock = (thread % 2 == 0 ? ours : theirs).obtain("a");
    static std::mutex ordering;  // ThreadSanitizer cannot see the order that Redis imposes
    for (int i = 0; i < 10; ++i) {
      const LockGuard guard{lock, {.fence = i % 3 == 0}};
      const std::uint64_t token = guard.fencing_token();
      const std::lock_guard ordered(ordering);
      EXPECT_GT(token, std::exchange(last, token));
    }
  });
}

TEST_P(Fencing, ASuccessorOutranksAHolderThatLostTheLock) {
  const Lease stale = ours.obtain("a").acquire({.fence = true});
  const std::uint64_t stale_token = stale.fencing_token();
  backend.erase(key());
  const Lease successor = theirs.obtain("a").acquire();
  EXPECT_GT(successor.fencing_token(), stale_token);
}

TEST_P(Fencing, NoTokenIsIssuedForAKeyThatHasChangedHands) {
  const Lease stale = ours.obtain("a").acquire();
  backend.erase(key());
  const Lease successor = theirs.obtain("a").acquire();
  EXPECT_FAILS(lost, stale.fencing_token());
  EXPECT_FALSE(stale.valid());
}

}  // namespace redislock::contract
