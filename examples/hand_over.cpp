// detach() and adopt() pass a hold to another process, with no moment in which the lock is free.
#include "example.hpp"

void run_example(const std::string& url) {
  const redislock::LockRegistry web(url, "videos");
  const redislock::LockRegistry worker(url, "videos");

  // Nobody renews a detached hold, so its lease must cover the time in the job queue.
  auto accepted = web.obtain("video:9").acquire({.lease = 60s});
  const std::string ticket = std::move(accepted).detach();
  expect(!worker.obtain("video:9").try_lock(), "the lock stays taken while the ticket travels");

  auto adopted = worker.adopt(ticket);
  expect(adopted.valid(), "the worker adopts the hold, and renews it from now on");

  const auto duplicate = web.adopt(ticket);
  expect(!duplicate, "a ticket that is delivered twice works once");
  expect(adopted.unlock() == redislock::UnlockStatus::released, "the worker releases the lock");
}
