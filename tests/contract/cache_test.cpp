// The registry's cache of locks by name.
#include "fixture.hpp"

namespace redislock::contract {
namespace {

void touch_names(const LockRegistry& registry, int count) {
  for (int i = 0; i < count; ++i) static_cast<void>(registry.obtain(std::to_string(i)));
}

// Obtaining a name that is cached adds no entry.
bool is_cached(const LockRegistry& registry, const std::string& name) {
  const std::size_t before = registry.cache_size();
  const RedisLock lock = registry.obtain(name);
  return registry.cache_size() == before;
}

}  // namespace

CONTRACT_SUITE(Cache, all_backends());

TEST_P(Cache, GivesOneLockForEachNameAndRegistry) {
  EXPECT_TRUE(ours.obtain("a") == ours.obtain("a"));
  EXPECT_TRUE(ours.obtain("a") == ours.obtain_shared("a"));
  EXPECT_FALSE(ours.obtain("a") == ours.obtain("b"));
  EXPECT_FALSE(ours.obtain("a") == theirs.obtain("a"));
  EXPECT_EQ(ours.cache_size(), 2U);
}

TEST_P(Cache, KeepsNoMoreIdleEntriesThanItsCapacity) {
  for (const std::size_t capacity : {0U, 3U}) {
    const LockRegistry registry = make_registry({.cache_capacity = capacity});
    touch_names(registry, 10);
    EXPECT_EQ(registry.cache_size(), capacity);
    EXPECT_TRUE(is_available(registry.obtain("a")));
    EXPECT_TRUE(eventually([&] { return registry.cache_size() == capacity; }));
  }
}

TEST_P(Cache, EvictsTheLeastRecentlyUsed) {
  const LockRegistry registry = make_registry({.cache_capacity = 3});
  for (const char* name : {"a", "b", "c", "a", "d"}) static_cast<void>(registry.obtain(name));
  EXPECT_TRUE(is_cached(registry, "a"));
  EXPECT_TRUE(is_cached(registry, "c"));
  EXPECT_TRUE(is_cached(registry, "d"));
  EXPECT_FALSE(is_cached(registry, "b"));
}

TEST_P(Cache, NeverEvictsAnEntryInUse) {
  LockRegistry registry = make_registry({.cache_capacity = 2});
  const RedisLock handle = registry.obtain("handle");
  const Lease lease = registry.obtain("lease").acquire();
  registry.obtain("thread").lock();
  touch_names(registry, 10);
  EXPECT_EQ(registry.cache_size(), 5U);

  backend.pass(2ms);
  registry.expire_unused_older_than(0ms);
  EXPECT_EQ(registry.cache_size(), 3U);
  EXPECT_TRUE(handle == registry.obtain("handle"));
  EXPECT_EQ(registry.obtain("thread").unlock(), UnlockStatus::released);
}

TEST_P(Cache, ExpiresOnlyEntriesIdleForLongEnough) {
  touch_names(ours, 3);
  backend.pass(kBriefWait);
  ours.expire_unused_older_than(1h);
  ours.expire_unused_older_than(std::chrono::hours::max());
  EXPECT_EQ(ours.cache_size(), 3U);
  ours.expire_unused_older_than(kBriefWait / 2);
  EXPECT_EQ(ours.cache_size(), 0U);
}

}  // namespace redislock::contract
