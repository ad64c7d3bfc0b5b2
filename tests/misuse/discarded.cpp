// Results that are a bug to ignore. As it stands, this file keeps each of them and compiles with no
// warning. With KEEP defined as nothing it drops them, and each such line must warn.
#include <redislock/redislock.hpp>

#ifndef KEEP
#define KEEP [[maybe_unused]] const auto& kept =
#endif

namespace redislock::misuse {

void attempts(const SharedLock& lock, Duration timeout, const Request& request) {
  { KEEP lock.try_lock(); }
  { KEEP lock.try_lock(timeout); }
  { KEEP lock.try_lock(request); }
  { KEEP lock.try_lock_for(timeout); }
  { KEEP lock.try_lock_until(Clock::now()); }
  { KEEP lock.try_lock_shared(); }
  { KEEP lock.try_lock_shared_for(timeout); }
  { KEEP lock.try_lock_shared_until(Clock::now()); }
}

void holds_that_end_at_once(const RedisLock& lock, Duration timeout, const Request& request) {
  { KEEP lock.acquire(); }
  { KEEP lock.acquire(timeout); }
  { KEEP LockGuard{lock}; }
  { KEEP LockGuard(lock, timeout); }
  { KEEP LockGuard(lock, request); }
  { KEEP LockGuard(lock, std::adopt_lock); }
  { KEEP LeaderElection(lock, nullptr); }
}

void answers(const RedisLock& lock, Lease& lease, LockGuard& guard, LeaderElection& election) {
  { KEEP lock.valid(); }
  { KEEP lease.valid(); }
  { KEEP guard.valid(); }
  { KEEP election.is_leader(); }
  { KEEP std::move(lease).detach(); }
}

void registry_calls(const LockRegistry& registry, Duration timeout, void (*work)()) {
  { KEEP registry.obtain("a"); }
  { KEEP registry.obtain_shared("a"); }
  { KEEP registry.obtain_semaphore("a", 2); }
  { KEEP registry.obtain_all({"a", "b"}); }
  { KEEP registry.adopt("ticket"); }
  { KEEP registry.execute_locked("a", timeout, work); }
}

// These may be ignored, as they are with any mutex.
void optional_results(const SharedLock& lock, Lease& lease, LockGuard& guard) {
  lock.unlock();
  lock.unlock_shared();
  lease.unlock();
  guard.unlock();
}

}  // namespace redislock::misuse
