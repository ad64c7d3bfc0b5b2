// At most two processes at a time call a partner's API.
#include "example.hpp"

void run_example(const std::string& url) {
  constexpr int permits = 2;
  std::atomic<int> inside = 0, crowded = 0;

  in_parallel(6, [&](int) {
    const redislock::LockRegistry registry(url, "limits");
    const auto permit = registry.obtain_semaphore("partner-api", permits).acquire();
    if (++inside > permits) ++crowded;
    std::this_thread::sleep_for(20ms);  // the call
    --inside;
  });
  expect(crowded == 0, "six callers went through, never more than two at a time");

  const redislock::LockRegistry registry(url, "limits");
  const auto semaphore = registry.obtain_semaphore("partner-api", permits);
  const auto first = semaphore.acquire(2s);
  const auto second = semaphore.acquire(2s);
  const auto third = semaphore.acquire(0s);
  expect(first && second && !third, "each Lease is one permit, and the third is empty");
}
