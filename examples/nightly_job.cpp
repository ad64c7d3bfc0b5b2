// Every replica's scheduler fires at about 03:00, and the job must run once. A lock alone is not
// enough: a short job is over before the replica with the slowest clock tries. min_hold keeps the
// key for longer than the clocks differ.
#include "example.hpp"

void run_example(const std::string& url) {
  std::atomic<int> runs = 0;

  in_parallel(5, [&](int replica) {
    std::this_thread::sleep_for(replica * 30ms);  // their clocks differ
    const redislock::LockRegistry registry(url, "cron");
    if (const redislock::LockGuard guard{registry.obtain("nightly-report"),
                                         {.wait = 0s, .min_hold = 5min}}) {
      ++runs;
    }
  });
  expect(runs == 1, "five replicas fired, and the job ran once");

  redislock::LockRegistry registry(url, "cron");
  expect(registry.force_unlock("nightly-report"), "the key outlived the job and its process");
}
