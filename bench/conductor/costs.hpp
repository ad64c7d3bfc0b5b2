#pragma once

#include "conductor/plan.hpp"
#include "conductor/results.hpp"

namespace redislock::bench {

// Measures it once, in a fresh process, and adds its figures.
void measure_cost(const Cost&, int server_port, Results&);

}  // namespace redislock::bench
