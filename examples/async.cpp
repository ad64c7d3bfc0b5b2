// Callbacks: any number of acquisitions wait without a thread each.
#include "example.hpp"

void run_example(const std::string& url) {
  constexpr int requests = 200;
  std::atomic<int> served = 0, released = 0;
  std::latch finished(requests);
  const redislock::LockRegistry registry(url, "orders");
  const auto lock = registry.obtain("order:42");

  auto blocker = lock.acquire();
  for (int i = 0; i < requests; ++i) {
    // The callback runs on one of the library's threads, and owns the hold.
    lock.acquire_async({.wait = 60s}, [&](const std::exception_ptr& error, redislock::Lease lease) {
      if (error || !lease) return finished.count_down();  // Redis failed, or the lock stayed busy
      ++served;
      lease.unlock_async([&](redislock::UnlockStatus status) {
        if (status == redislock::UnlockStatus::released) ++released;
        finished.count_down();
      });
    });
  }
  expect(served == 0, "200 calls have returned, and all wait for the holder");

  blocker.unlock();
  finished.wait();
  expect(served == requests && released == requests, "each then had the lock in turn");
}
