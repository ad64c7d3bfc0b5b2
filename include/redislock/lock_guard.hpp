#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <utility>

#include "redislock/redis_lock.hpp"

namespace redislock {

// Owns a RedisLock for a scope, reentrantly:
//
//   if (LockGuard guard{registry.obtain("order:42"), 2s}) { ... }
//
// Thread safety: construct, unlock and destroy it on one thread. In between, any thread may make
// the other calls, which have the meanings that Lease gives them.
class LockGuard {
 public:
  // Waits without limit.
  [[nodiscard]] explicit LockGuard(RedisLock lock) : LockGuard(std::move(lock), Request()) {}
  // These two leave the guard empty if the lock stays busy or the wait is cancelled, so test it. An
  // empty guard that was never tested is reported as a warning.
  [[nodiscard]] LockGuard(RedisLock lock, Duration timeout)
      : LockGuard(std::move(lock), Request{.wait = timeout}) {}
  [[nodiscard]] LockGuard(RedisLock lock, const Request& request) : lock_(std::move(lock)) {
    own(lock_.take({}, request, detail::forever));
  }
  // Takes over one level of a hold of this thread. Throws Errc::not_owner if there is none.
  [[nodiscard]] LockGuard(RedisLock lock, std::adopt_lock_t /*tag*/) : lock_(std::move(lock)) {
    own(&lock_.held());
  }

  LockGuard(const LockGuard&) = delete;
  LockGuard& operator=(const LockGuard&) = delete;

  ~LockGuard() {
    if (!tenure_ && !tested_) {
      lock_.entry()->registry().warn(
          lock_.entry()->key,
          "a guard that did not get it was never tested, so its scope ran unlocked");
    }
    unlock();
  }

  explicit operator bool() const& noexcept {
    const detail::Tenure* tenure = view().tenure;
    return tenure != nullptr && tenure->is_open();
  }
  explicit operator bool() const&& = delete;

  [[nodiscard]] bool valid() const noexcept { return view().valid(); }
  Clock::time_point expires_at() const noexcept { return view().expires_at(); }
  std::stop_token lost() const { return view().lost(); }
  std::uint64_t fencing_token() const { return view().held().fencing_token(std::nullopt); }
  void renew() { view().held().renew(std::nullopt); }
  void renew(Duration lease) { view().held().renew(lease); }

  // Unlocks early, to learn the outcome. The guard is empty afterwards.
  UnlockStatus unlock() noexcept {
    if (!owns_) return UnlockStatus::not_owner;
    const UnlockStatus status = lock_.unlock();
    if (status != UnlockStatus::not_owner) owns_ = false;
    return status;
  }

 private:
  void own(detail::Tenure* tenure) {
    if (tenure != nullptr) tenure_ = tenure->shared_from_this();
    owns_ = tenure != nullptr;
  }

  detail::TenureView view() const noexcept {
    tested_.store(true, std::memory_order_relaxed);
    return {owns_ ? tenure_.get() : nullptr};
  }

  const RedisLock lock_;
  std::shared_ptr<detail::Tenure> tenure_;
  std::atomic<bool> owns_{false};
  mutable std::atomic<bool> tested_{false};
};

}  // namespace redislock
