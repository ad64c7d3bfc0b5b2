#pragma once

#include "support/redis_server.hpp"

namespace redislock::testing {

bool is_primary(const RedisServer&);

// Whether `replica` is linked to `primary`, and has all that `primary` had when this was called.
bool has_caught_up(const RedisServer& replica, const RedisServer& primary);

// The replica keeps its role and its data, and stays reachable, but gets no further writes.
void cut_link(const RedisServer& replica);
void restore_link(const RedisServer& replica);  // it reconnects within a second

}  // namespace redislock::testing
