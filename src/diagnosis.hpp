#pragma once

#include <memory>
#include <string>
#include <vector>

#include "node.hpp"
#include "redislock/detail/store.hpp"

namespace redislock::detail {

// Examines each server on a connection of its own, all at once. `channel` is a wake channel that
// nobody uses. Inside a Section.
void examine(Site& site, const std::vector<std::shared_ptr<Node>>& nodes, const Call& probe,
             const std::string& channel, Store::Diagnosed done);

}  // namespace redislock::detail
