#pragma once

#include <algorithm>
#include <cstddef>
#include <deque>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "redislock/detail/base/random.hpp"
#include "redislock/detail/store/store.hpp"

namespace REDISLOCK_NAMESPACE::detail {

// Removes one of the names at random, and returns it. Requires that there is one.
inline std::size_t take_random(std::vector<std::size_t>& names) noexcept {
  const std::size_t name = std::exchange(names[random_below(names.size())], names.back());
  names.pop_back();
  return name;
}

// Decides which of many names the next op::Survey covers, and keeps the names that the last one
// found free. It knows names by their positions. Used under the ClientLock.
class SurveyOrder {
 public:
  using Batch = std::vector<std::size_t>;

  explicit SurveyOrder(std::size_t names) noexcept : names_(names) {}

  // Surveys cover all names once in `retry_interval`, unless that takes more than ten a second.
  Span pause(Span retry_interval) const noexcept {
    const auto batches = static_cast<Span::rep>((names_ + batch_size - 1) / batch_size);
    return std::max(millis(100), retry_interval / batches);
  }

  // Returns the names that have gone longest without an answer. Call note_answer() before the next.
  Batch next_batch() {
    if (order_.empty()) {
      order_.resize(names_);
      std::iota(order_.begin(), order_.end(), std::size_t{0});
      const auto first = static_cast<std::ptrdiff_t>(random_below(names_));
      std::rotate(order_.begin(), order_.begin() + first, order_.end());
    }
    const auto end = order_.begin() + static_cast<std::ptrdiff_t>(std::min(names_, batch_size));
    Batch batch(order_.begin(), end);
    order_.erase(order_.begin(), end);
    return batch;
  }

  // The names that this server could not see go first next time, so each node of a Cluster gets its
  // turn. After a failure they go last, so a node that is down does not hold up the others.
  void note_answer(const Batch& batch, const std::vector<Presence>& found) {
    free_.clear();
    for (std::size_t i = batch.size(); i-- > 0;) {
      const Presence presence = i < found.size() ? found[i] : Presence::unknown;
      if (presence == Presence::absent) free_.push_back(batch[i]);
      // The first name chose the server, so to keep it in front would ask the same one again.
      const bool goes_first = presence == Presence::unknown && i > 0 && !found.empty();
      goes_first ? order_.push_front(batch[i]) : order_.push_back(batch[i]);
    }
  }

  std::optional<std::size_t> take_free() noexcept {
    if (free_.empty()) return std::nullopt;
    return take_random(free_);
  }

 private:
  static constexpr std::size_t batch_size = 100;

  const std::size_t names_;
  std::deque<std::size_t> order_;
  Batch free_;
};

}  // namespace REDISLOCK_NAMESPACE::detail
