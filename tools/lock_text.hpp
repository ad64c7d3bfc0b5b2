// How held locks are shown. Every result is safe to write to a terminal.
#pragma once

#include <redislock/redislock.hpp>
#include <string>
#include <vector>

namespace redislock::tool {

// "web-3 pid 4711", "3 sharing it", "Spring <uuid>", or any other value as it is.
std::string describe_owner(const LockInfo& lock);

std::string describe_lock(const LockInfo& lock);  // one field a line
std::string lock_json(const LockInfo& lock);      // one object on one line

// A heading, then one row for each lock.
std::vector<std::string> lock_table(const std::vector<LockInfo>& locks);

}  // namespace redislock::tool
