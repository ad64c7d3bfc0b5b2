#pragma once

#include <algorithm>
#include <cassert>
#include <memory>
#include <optional>
#include <utility>

#include "redislock/detail/machine/local_queue.hpp"
#include "redislock/detail/machine/release.hpp"

namespace REDISLOCK_NAMESPACE::detail {

// Lets a registry use one grant of a contended exclusive lock for many holds. A slice begins with
// the store's grant and lasts for Options::local_handoff. An unlock within it does the first of
// these that is possible:
//
//   1. If the name is likely to be wanted again at once, the grant is kept for whichever of the
//      registry's callers comes next. That wakes no thread. It passes the registry's waiters, so it
//      is not done while the oldest of them has been passed in an earlier slice.
//   2. The grant goes to the registry's oldest waiter.
//   3. The key is released. So it always is when nobody else is known to wait.
//
// Each hold gets only the rest of the one lease, so exclusion needs no rule of its own here. An
// object of this class exists only once a grant has been kept. Used under the ClientLock.
class TimeSlice final : public Machine, private LocalQueue::Keeper {
 public:
  // Whether the grant of the queue's only holder can stay with the registry when that unlocks.
  static bool goes_on(const RegistryState& registry, const LocalQueue& queue, const Grant& grant,
                      Time now) noexcept {
    return now < end_of(registry, grant) &&
           (may_keep(registry, queue, grant) || queue.first_waiter_accepts_grant());
  }

  // Ends that hold, in place of LocalQueue::leave(). Requires that goes_on() is true.
  static void pass_on(const std::shared_ptr<RegistryState>& registry, LocalQueue& queue,
                      LocalQueue::Holder& holder, Grant grant, Time now) {
    queue.vacate(holder);
    if (!may_keep(*registry, queue, grant)) return queue.give_to_first_waiter(grant);
    if (TimeSlice* slice = find(*registry, grant.claim->key())) {
      return slice->keep(queue, std::move(grant), now);
    }
    std::make_shared<TimeSlice>(registry, grant.claim->shared_key())
        ->keep(queue, std::move(grant), now);
  }

  // Every caller begins with this, before it joins the queue. If a grant is kept and the caller
  // `accepts` one, the caller is admitted and gets it. Otherwise no grant is kept afterwards.
  static std::optional<Grant> take(const RegistryState& registry, LocalQueue& queue,
                                   const LockKey& key, bool accepts, Time now) {
    TimeSlice* slice = find(registry, key);
    if (slice == nullptr || !slice->kept_) return std::nullopt;
    if (!accepts || !slice->is_usable(now)) {
      slice->stop_keeping();
      return std::nullopt;
    }
    slice->waiters_ = nullptr;
    queue.admit_ahead_of_waiters(now);
    return std::exchange(slice->kept_, std::nullopt);
  }

  TimeSlice(std::shared_ptr<RegistryState> registry, std::shared_ptr<const LockKey> key) noexcept
      : Machine(std::move(registry)), key_(std::move(key)), timer_(runtime()) {}

 private:
  // However long a slice is, a grant waits no longer than this for a caller.
  static constexpr Span longest_idle = millis(1);

  // Holds that are too short for a renewal must not use the lease up, so half of it is left.
  static Time end_of(const RegistryState& registry, const Grant& grant) noexcept {
    const Settings& settings = registry.settings;
    return std::min(after(grant.received, settings.local_handoff),
                    grant.deadline - settings.defaults.lease / 2);
  }

  static bool may_keep(const RegistryState& registry, const LocalQueue& queue,
                       const Grant& grant) noexcept {
    return queue.returns.are_expected() && registry.phase() == RegistryState::Phase::open &&
           (queue.has_waiters() ? !queue.was_first_waiter_passed_before(grant.received)
                                : grant.others_wait);
  }

  static TimeSlice* find(const RegistryState& registry, const LockKey& key) noexcept {
    const auto found = registry.time_slices.find(&key);
    return found != registry.time_slices.end() ? found->second : nullptr;
  }

  void keep(LocalQueue& queue, Grant grant, Time now) {
    assert(!kept_);
    kept_ = std::move(grant);
    kept_at_ = now;
    waiters_ = queue.has_waiters() ? &queue : nullptr;
    queue.pause(*this);
    if (timer_.time() == never) {
      join_registry();
      registry_->time_slices.emplace(key_.get(), this);
    }
    // The timer is left alone when the grant is taken, so most holds wake no other thread.
    if (keeps_until() < timer_.time()) timer_.set(keeps_until(), [this] { on_timer(); });
  }

  Time keeps_until() const noexcept {
    return std::min(end_of(*registry_, *kept_), kept_at_ + longest_idle);
  }

  // No hold has heard of a doubt that came while the grant was kept.
  bool is_usable(Time now) const noexcept {
    return now < end_of(*registry_, *kept_) && registry_->last_doubt < kept_at_ &&
           registry_->phase() == RegistryState::Phase::open;
  }

  void on_timer() {
    if (kept_ && now() < keeps_until()) return timer_.set(keeps_until(), [this] { on_timer(); });
    if (waiters_ != nullptr) waiters_->returns.note_absence(kept_at_, now());
    finish();
  }

  void on_phase(RegistryState::Phase /*phase*/) override { finish(); }

  void finish() {
    timer_.cancel();
    registry_->time_slices.erase(key_.get());
    leave_registry();
    if (kept_) stop_keeping();
  }

  void stop_keeping() override {
    const bool was_usable = is_usable(now());
    const Grant grant = *std::exchange(kept_, std::nullopt);
    LocalQueue* queue = std::exchange(waiters_, nullptr);
    if (was_usable && queue != nullptr && queue->first_waiter_accepts_grant()) {
      return queue->give_to_first_waiter(grant);
    }
    release(grant);
    if (queue != nullptr) queue->resume();
  }

  // The holds are over, so a loss that the release finds can only be an event.
  void release(const Grant& grant) {
    Release::run(registry_, Release::order_for(grant, registry_->settings.defaults.lease),
                 [registry = registry_, grant](UnlockStatus status, const Failure& /*failure*/) {
                   if (status != UnlockStatus::lost || registry->runtime.now() >= grant.deadline) {
                     return;
                   }
                   ++registry->stats.lost;
                   registry->emit(Event::Kind::lost, *grant.claim, {}, {}, {},
                                  {Errc::lost, std::string("lost, because ") + taken_away});
                 });
  }

  const std::shared_ptr<const LockKey> key_;
  std::optional<Grant> kept_;
  Time kept_at_{};
  // The queue, while callers wait in it for the kept grant. Only they keep it from being destroyed.
  LocalQueue* waiters_ = nullptr;
  Timer timer_;  // set while the registry lists this slice
};

}  // namespace REDISLOCK_NAMESPACE::detail
