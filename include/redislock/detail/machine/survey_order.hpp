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

  // Returns the names that have gone longest without a sure answer. Call note_answer() before the
  // next.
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

  // A survey sees only the server of its first name. The other names that may be on another server
  // go first next time, so each server gets its turn. On a Cluster those are the unknown ones. A
  // proxy's shard calls them absent instead, so in an answer with no unknown name, every absent one
  // may be elsewhere. After a failure all go last, so a node that is down holds up no other.
  void note_answer(const Batch& batch, const std::vector<Presence>& found) {
    const bool is_from_cluster = std::ranges::count(found, Presence::unknown) > 0;
    surely_free_.reset();
    perhaps_free_.clear();
    for (std::size_t i = batch.size(); i-- > 0;) {
      const Presence presence = i < found.size() ? found[i] : Presence::unknown;
      if (presence == Presence::absent && i == 0) surely_free_ = batch[i];
      if (presence == Presence::absent && i > 0) perhaps_free_.push_back(batch[i]);
      const bool may_be_elsewhere =
          presence == Presence::unknown || (presence == Presence::absent && !is_from_cluster);
      const bool goes_first = may_be_elsewhere && i > 0 && !found.empty();
      goes_first ? order_.push_front(batch[i]) : order_.push_back(batch[i]);
    }
  }

  // The survey's first name comes first if it was absent, because it cannot be on another server.
  // The rest come in random order, so that rivals try different ones.
  std::optional<std::size_t> take_free() noexcept {
    if (surely_free_ || perhaps_free_.empty()) return std::exchange(surely_free_, std::nullopt);
    return take_random(perhaps_free_);
  }

 private:
  static constexpr std::size_t batch_size = 100;

  const std::size_t names_;
  std::deque<std::size_t> order_;
  std::optional<std::size_t> surely_free_;
  Batch perhaps_free_;
};

}  // namespace REDISLOCK_NAMESPACE::detail
