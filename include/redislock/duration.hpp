#pragma once

#include <chrono>

namespace redislock {

using Clock = std::chrono::steady_clock;

// Takes any std::chrono::duration, rounding up to the clock's tick and saturating at its limits.
// An immutable value, safe to share between threads.
class Duration {
 public:
  template <class Rep, class Period>
  constexpr Duration(std::chrono::duration<Rep, Period> duration)
      : value_(round_up(std::chrono::duration<long double, Clock::period>(duration).count())) {}

  constexpr Clock::duration get() const noexcept { return value_; }

 private:
  static constexpr Clock::duration round_up(long double ticks) noexcept {
    constexpr auto limit = static_cast<long double>(Clock::duration::max().count());
    if (ticks >= limit) return Clock::duration::max();
    if (!(ticks > -limit)) return Clock::duration::min();  // NaN too
    const auto whole = static_cast<Clock::rep>(ticks);
    return Clock::duration(static_cast<long double>(whole) < ticks ? whole + 1 : whole);
  }

  Clock::duration value_;
};

}  // namespace redislock
