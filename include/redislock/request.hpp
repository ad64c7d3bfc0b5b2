#pragma once

#include <optional>
#include <stop_token>

#include "redislock/duration.hpp"

namespace redislock {

// The settings of one acquisition; unset fields come from Options. A plain value.
struct Request {
  std::optional<Duration> wait{};  // unset: zero in try_lock, no limit elsewhere
  std::optional<Duration> lease{};
  std::optional<bool> auto_renew{};
  std::stop_token stop{};              // ends the wait, which then reports "not acquired"
  std::optional<Duration> min_hold{};  // an earlier unlock leaves the key until then: cron jobs
  std::optional<Duration> max_hold{};
  bool fence = false;  // fetch the fencing token with the grant
};

}  // namespace redislock
