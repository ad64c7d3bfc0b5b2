#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>

#include "redislock/detail/time.hpp"

namespace redislock::detail {

// What a very busy client's threads do before they sleep: offer their core to others a few times,
// and look again in between. Waking a thread on a core that has gone idle costs more than a lock
// call does, above all in a virtual machine.
//
// Thread-safe. Updates may overwrite each other, which only blurs the estimates.
class Linger {
 public:
  // Returns whether `ready` came true. If not, the caller sleeps as it would have.
  template <class Ready>
  bool until(Ready ready) noexcept {
    Time before = BootClock::now();
    if (!count_wait(before)) return false;
    for (int left = offers; left > 0 && before >= rest_until_.load(); --left) {
      std::this_thread::yield();
      const Time now = BootClock::now();
      if (now - before > time_slice) note_slow_offer(before, now);
      if (ready()) return true;
      before = now;
    }
    return false;
  }

  // The same around a call like poll(): `call(0)` only looks, and `call(-1)` sleeps.
  template <class Call>
  int wait(Call call) noexcept {
    int count = 0;
    return until([&] { return (count = call(0)) != 0; }) ? count : call(-1);
  }

 private:
  static constexpr int offers = 32;
  static constexpr Span busy_interval = std::chrono::microseconds(250);
  static constexpr Span time_slice = millis(1), proof = millis(10), rest = millis(500);

  // Whether waits have been coming faster than one for each busy_interval. At a lower rate there is
  // little to save, and an offer can cost a whole time slice.
  bool count_wait(Time now) noexcept {
    const Span lead = std::clamp(busy_until_.load() - now, Span::zero(), 2 * proof) + busy_interval;
    busy_until_.store(now + lead, std::memory_order_relaxed);
    return lead > proof;
  }

  // Offers that stay slow are going to threads that compute, ahead of which a sleeper is woken.
  void note_slow_offer(Time begun, Time now) noexcept {
    if (begun > slow_until_.exchange(now) + time_slice) slow_since_ = begun;
    if (now - slow_since_.load() > proof) rest_until_ = now + rest;
  }

  std::atomic<Time> busy_until_{}, slow_since_{}, slow_until_{}, rest_until_{};
};

}  // namespace redislock::detail
