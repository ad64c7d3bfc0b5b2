#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "redislock/detail/tenure.hpp"
#include "redislock/detail/ticket.hpp"

namespace redislock {

// One hold that belongs to no thread: move it into a task or across a co_await. Not reentrant.
// Empty when not acquired. The destructor unlocks; for a lease from acquire_async it does so
// without waiting for Redis.
//
// Thread safety: any threads may call it at once, except to move, assign or destroy it.
class [[nodiscard]] Lease {
 public:
  Lease() noexcept = default;
  Lease(Lease&&) noexcept = default;
  // Unlocks what this held before.
  Lease& operator=(Lease&& other) noexcept {
    Lease taken(std::move(other));
    tenure_.swap(taken.tenure_);
    std::swap(async_, taken.async_);
    return *this;
  }
  ~Lease() {
    if (!*this) return;
    if (async_) {
      tenure_->unlock_async([](UnlockStatus) {});
    } else {
      tenure_->unlock();
    }
  }

  // Acquired and not yet unlocked.
  explicit operator bool() const& noexcept { return tenure_ && tenure_->is_open(); }
  explicit operator bool() const&& = delete;  // if (lock.acquire()) would hold nothing

  // And still inside the lease. No I/O. Once false, it stays false.
  [[nodiscard]] bool valid() const noexcept { return view().valid(); }
  // When valid() turns false unless a renewal comes first. In the past if it is false already.
  Clock::time_point expires_at() const noexcept { return view().expires_at(); }
  // Stopped when the lease is lost, and at once if it is empty. An unlock in time does not stop it.
  std::stop_token lost() const& { return view().lost(); }
  std::stop_token lost() const&& = delete;

  // Larger than the token of every earlier hold of this name, and the same for the whole hold. Take
  // it before the first protected read. The first call blocks for a round trip unless the request
  // had `fence` set. Throws Errc::lost, or Errc::not_owner if the lease is empty.
  std::uint64_t fencing_token() const& { return view().held().fencing_token(std::nullopt); }
  std::uint64_t fencing_token() const&& = delete;
  // For obtain_all: each name has its own sequence of tokens.
  std::uint64_t fencing_token(std::string_view name) const& {
    return view().held().fencing_token(name);
  }
  std::uint64_t fencing_token(std::string_view name) const&& = delete;

  // Makes the hold last at least its own lease, or the given one, from now; never shortens it.
  // Blocks for at most io_timeout a name. Throws as fencing_token() does.
  void renew() { view().held().renew(std::nullopt); }
  void renew(Duration lease) { view().held().renew(lease); }

  // Blocks for at most io_timeout.
  UnlockStatus unlock() noexcept { return tenure_ ? tenure_->unlock() : UnlockStatus::not_owner; }

  // Does not block. The callback may be move-only and must not throw. It runs exactly once, on a
  // library thread; only a lease that was never acquired has none, and calls it before returning.
  template <std::invocable<UnlockStatus> F>
  void unlock_async(F callback) {
    const auto call = [shared = std::make_shared<F>(std::move(callback))](UnlockStatus status) {
      std::move (*shared)(status);
    };
    if (!tenure_ || !tenure_->unlock_async(call)) call(UnlockStatus::not_owner);
  }

  // Stops renewing and leaves the key to whoever gives the ticket to LockRegistry::adopt before the
  // lease runs out. No I/O. Throws as fencing_token() does.
  [[nodiscard]] std::string detach() && {
    detail::Tenure& tenure = view().held();
    std::vector<detail::Claim> claims;
    for (const auto& hold : tenure.holds()) claims.push_back(hold->claim());
    std::string ticket = detail::write_ticket(claims);
    tenure.detach();
    return ticket;
  }

 private:
  friend class LeaderElection;
  friend class LeaseSource;
  friend class LockRegistry;

  explicit Lease(std::shared_ptr<detail::Tenure> tenure, bool async = false) noexcept
      : tenure_(std::move(tenure)), async_(async) {}
  detail::TenureView view() const noexcept { return {tenure_.get()}; }

  std::shared_ptr<detail::Tenure> tenure_;
  bool async_ = false;
};

}  // namespace redislock
