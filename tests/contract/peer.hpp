// The test program, run again as another process that uses the library.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/process.hpp"

namespace redislock::contract {

constexpr std::string_view kPeerFlag = "--peer";

// The job is one of these, on the lock "a":
//   count FILE THREADS ROUNDS  says "ready"; on a line of input each thread adds 1 to the number
//                              in FILE, ROUNDS times
//   detach                     takes the lock, prints a ticket for it, and exits
testing::Process start_peer(const std::string& url, const std::string& prefix,
                            const std::vector<std::string>& job);

int run_peer(const std::vector<std::string>& arguments);

}  // namespace redislock::contract
