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

  // Returns the names for the next survey. Call note_answer() before calling this again.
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

  // A survey sees only the server of its first name. The names that may be on another server go
  // first in the next survey, so each server gets its turn. If the answer may be from a proxy, a
  // name that seems free may be on another server too.
  void note_answer(Batch batch, const Outcome& answer) {
    const std::vector<Presence>& found = answer.presence;
    // After a failure all names go last, in reverse, so that another server is asked. Without this
    // swap, two names of a server that is down could take turns at being first for ever.
    if (found.empty()) std::swap(batch.front(), batch[random_below(batch.size())]);
    free_.clear();
    free_first_name_.reset();
    for (std::size_t i = batch.size(); i-- > 0;) {
      const Presence presence = i < found.size() ? found[i] : Presence::unknown;
      const bool is_absent_at_possible_proxy =
          presence == Presence::absent && answer.may_be_from_proxy;
      if (is_absent_at_possible_proxy && i == 0) {
        free_first_name_ = batch[i];
      } else if (presence == Presence::absent) {
        free_.push_back(batch[i]);
      }
      const bool may_be_elsewhere = presence == Presence::unknown || is_absent_at_possible_proxy;
      // The first name chose the server, so to keep it in front would ask the same one again.
      const bool goes_first = may_be_elsewhere && i > 0 && !found.empty();
      goes_first ? order_.push_front(batch[i]) : order_.push_back(batch[i]);
    }
  }

  // Returns a name that the last survey found free, if one is left. Except for `free_first_name_`,
  // they come in random order, so that rivals try different ones.
  std::optional<std::size_t> take_free() noexcept {
    if (free_first_name_ || free_.empty()) return std::exchange(free_first_name_, std::nullopt);
    return take_random(free_);
  }

 private:
  static constexpr std::size_t batch_size = 100;

  const std::size_t names_;
  std::deque<std::size_t> order_;
  Batch free_;
  // The last survey's first name, if an answer that may be from a proxy called it absent. It is
  // tried before the others, because it is the only one that was surely on the shard that answered.
  std::optional<std::size_t> free_first_name_;
};

}  // namespace REDISLOCK_NAMESPACE::detail
