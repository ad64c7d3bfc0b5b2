#pragma once

#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

#include "redislock/detail/base/time.hpp"

namespace REDISLOCK_NAMESPACE::detail {

using Task = std::function<void()>;

// A binary heap of pending timers, earliest first. Each entry knows its position, so it can be
// removed in logarithmic time, and adding one allocates nothing. Not thread-safe.
class TimerHeap {
 public:
  struct Entry {
    Time time{};
    Task task{};  // set while the entry is in the heap
    std::size_t position = 0;
  };

  Time next_time() const noexcept { return heap_.empty() ? never : heap_.front()->time; }
  Entry* first() const noexcept { return heap_.empty() ? nullptr : heap_.front(); }

  void add(Entry& entry) {
    heap_.push_back(&entry);
    settle(entry, heap_.size() - 1);
  }

  // Returns the entry's task.
  Task remove(Entry& entry) noexcept {
    Entry& last = *heap_.back();
    heap_.pop_back();
    if (&last != &entry) settle(last, entry.position);
    return std::exchange(entry.task, nullptr);
  }

 private:
  // Puts `entry` into the free position, or as far above or below it as the order requires.
  void settle(Entry& entry, std::size_t position) noexcept {
    const auto place = [this](Entry& placed, std::size_t at) {
      heap_[at] = &placed;
      return std::exchange(placed.position, at);
    };
    while (position > 0 && entry.time < heap_[(position - 1) / 2]->time) {
      position = place(*heap_[(position - 1) / 2], position);
    }
    for (std::size_t child = 0; (child = 2 * position + 1) < heap_.size();) {
      if (child + 1 < heap_.size() && heap_[child + 1]->time < heap_[child]->time) ++child;
      if (heap_[child]->time >= entry.time) break;
      position = place(*heap_[child], position);
    }
    place(entry, position);
  }

  std::vector<Entry*> heap_;
};

}  // namespace REDISLOCK_NAMESPACE::detail
