#pragma once

#include <functional>
#include <string>
#include <vector>

#include "chaos/plan.hpp"

namespace redislock::chaos {

using Heal = std::function<void()>;  // returns once the cause of the fault is gone

struct Fault {
  std::string name;
  std::function<Heal(Random&)> strike;
};

// Faults that must not be in force together.
using FaultGroup = std::vector<Fault>;

inline void nothing_to_heal() {}

}  // namespace redislock::chaos
