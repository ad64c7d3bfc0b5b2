#pragma once

#include <cstddef>
#include <cstdint>

namespace redislock {

// One consistent snapshot of a registry. A plain value.
struct Stats {
  // Counters since the registry was made.
  std::uint64_t acquired = 0, busy = 0, failed = 0, lost = 0, events_dropped = 0;
  // Gauges: holds neither unlocked nor lost, unfinished acquisitions, and releases that are
  // unanswered or still being repeated.
  std::size_t held = 0, waiting = 0, pending_releases = 0;
};

}  // namespace redislock
