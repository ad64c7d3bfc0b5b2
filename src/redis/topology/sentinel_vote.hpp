// How the sentinels' answers decide which server is the primary.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <tuple>
#include <vector>

#include "redislock/detail/base/endpoint.hpp"

namespace REDISLOCK_NAMESPACE::detail {

// A sentinel's view of the primary.
struct SentinelView {
  Endpoint primary{};
  // Each failover has a larger epoch. It is 0 if the client may not ask for it.
  std::uint64_t epoch = 0;
};

// Returns the view that the client should act on, which is empty only if there is none at all.
// `answers` has the recent ones of all the `sentinels`, and `present` is what the client acts on
// now.
//
// The newest epoch wins, and within an epoch the most votes. A tie goes to the present primary
// unless that is failing. An epoch older than the present one needs a majority of all the
// sentinels: one that is behind cannot lead the client back, but sentinels that were set up anew
// can.
inline std::optional<SentinelView> vote_on_primary(const std::vector<SentinelView>& answers,
                                                   std::size_t sentinels,
                                                   const std::optional<SentinelView>& present,
                                                   bool present_is_failing) {
  const auto votes = [&answers](const SentinelView& view) {
    return static_cast<std::size_t>(
        std::ranges::count(answers, view.primary, &SentinelView::primary));
  };
  const auto rank = [&](const SentinelView& view) {
    const bool is_present = present && view.primary == present->primary;
    return std::tuple(view.epoch, votes(view), is_present != present_is_failing);
  };
  const auto best = std::ranges::max_element(answers, {}, rank);
  if (best == answers.end()) return present;
  const bool is_behind = present && best->epoch < present->epoch;
  return is_behind && 2 * votes(*best) <= sentinels ? present : *best;
}

}  // namespace REDISLOCK_NAMESPACE::detail
