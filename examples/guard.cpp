// The basics: a scoped guard, re-entry, and a timed try.
#include "example.hpp"

void run_example(const std::string& url) {
  // A service has one registry. The second stands in for another process.
  const redislock::LockRegistry registry(url, "orders", {.lease = 5s});
  const redislock::LockRegistry elsewhere(url, "orders");

  {
    const redislock::LockGuard guard{registry.obtain("order:42"), 2s};
    expect(guard.valid(), "a free lock is granted, and renewed for as long as the guard lives");

    const redislock::LockGuard nested{registry.obtain("order:42"), 0s};
    expect(nested.valid(), "the thread that holds it may enter again");

    expect(!elsewhere.obtain("order:42").try_lock(100ms), "another process is kept out");
  }

  const auto lock = elsewhere.obtain("order:42");
  expect(lock.try_lock(2s), "it gets in once the guard is gone");
  expect(lock.unlock() == redislock::UnlockStatus::released, "unlock() says how the hold ended");

  const int total = registry.execute_locked("order:42", [] { return 3 * 14; });
  expect(total == 42, "execute_locked() returns what the function returns");
}
