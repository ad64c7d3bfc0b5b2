#pragma once

#include <algorithm>
#include <cstdint>

#include "redislock/detail/process.hpp"
#include "redislock/detail/time.hpp"

namespace redislock::detail {

// Somewhere in the upper half of `span`, so that clients that failed together retry apart.
inline Span jitter(Span span) noexcept {
  return span - Span(random_below(static_cast<std::uint64_t>(span.count() / 2) + 1));
}

// Jittered pauses that double up to a ceiling.
class Backoff {
 public:
  explicit Backoff(Span ceiling) noexcept : ceiling_(std::max(ceiling, first)) {}

  Span next() noexcept {
    const Span pause = jitter(pause_);
    pause_ = std::min(pause_ * 2, ceiling_);
    return pause;
  }
  void reset() noexcept { pause_ = first; }

 private:
  static constexpr Span first = millis(10);
  Span ceiling_;
  Span pause_ = first;
};

}  // namespace redislock::detail
