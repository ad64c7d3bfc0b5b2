#pragma once

#include <string>

#include "support/process.hpp"

namespace redislock::testing {

// This program again, as a client that can be killed or frozen.
//   lock, read, permit   waits for "k", prints "held", and after a line on stdin prints whether it
//                        is still valid and how the unlock went
//   transfer             moves money between two accounts on four threads
Process start_worker(const std::string& role, int port, std::chrono::milliseconds lease);

inline constexpr std::size_t worker_permits = 2;
inline constexpr int transfers_per_worker = 100;

// Under ThreadSanitizer, runs the current test in a process with its deadlock detector off, and
// returns true. The detector cannot follow a thread that holds more than 64 mutexes.
bool ran_without_deadlock_detector();

}  // namespace redislock::testing
