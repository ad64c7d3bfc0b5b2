#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>

namespace redislock {

// A held lock as Redis saw it a moment ago. A plain value.
struct LockInfo {
  std::string name;
  std::string owner;                             // the value in Redis
  std::optional<std::chrono::milliseconds> ttl;  // unset: the key never expires
  std::size_t waiters = 0;                       // queued in Redis
  // Live readers or permit holders. If there are any, `owner` only names the one that came first.
  std::size_t sharers = 0;
};

}  // namespace redislock
