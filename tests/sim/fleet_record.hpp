#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <string>
#include <utility>

#include "sim/world.hpp"

namespace redislock::sim {

// The part of the Ledger that is about the balancer and the periodic job.
struct FleetRecord {
  // The library vouches for a balancer's hold until this true time, even if its process is dead.
  struct Term {
    std::string name;
    Time until{};
  };
  struct Success {
    Span period_end{};  // by the servers' clock
    bool is_confirmed = false;
  };

  std::deque<Term> terms;
  std::deque<Success> successes;
  std::size_t excused_successes = 0;  // the servers may have forgotten this many, from the first on
  std::string last_failed_run;        // the value of its hold
  bool work_may_return = true;        // by itself
  // What the slowest and the fastest of the servers' clocks show now.
  std::function<std::pair<Span, Span>()> server_clocks;
};

}  // namespace redislock::sim
