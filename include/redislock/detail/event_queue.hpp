#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdio>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <utility>

#include "redislock/detail/runtime.hpp"
#include "redislock/event.hpp"

namespace redislock::detail {

// Delivers one registry's events in order, on a worker thread. Thread-safe.
class EventQueue : public std::enable_shared_from_this<EventQueue> {
 public:
  using Handler = std::function<void(const Event&)>;
  static constexpr std::size_t capacity = 16'384;

  explicit EventQueue(Handler handler)
      : wants_all_(handler != nullptr),
        handler_(std::make_shared<Handler>(handler ? std::move(handler) : print)) {}

  bool wants(Event::Kind kind) const noexcept {
    return wants_all_ || kind == Event::Kind::lost || kind == Event::Kind::warning;
  }

  // Inside a Section. False if the queue is full.
  bool push(Runtime& runtime, Event event) {
    const std::lock_guard lock(mutex_);
    if (!handler_) return true;
    if (events_.size() >= capacity) return false;
    events_.push_back(std::move(event));
    if (!std::exchange(delivering_, true)) {
      runtime.post(Lane::chores, [self = shared_from_this()] { self->deliver(); });
    }
    return true;
  }

  // Outside a Section. Waits until what is queued has been delivered, unless the handler itself is
  // calling. After that no call of the handler begins, because what it refers to may be gone.
  // Returns how many events were left.
  std::size_t close(Clock::time_point limit) {
    std::shared_ptr<Handler> handler;  // destroyed outside the mutex
    std::unique_lock lock(mutex_);
    if (deliverer_ != std::this_thread::get_id()) {
      idle_.wait_until(lock, limit, [this] { return !delivering_; });
    }
    handler.swap(handler_);
    return std::exchange(events_, {}).size();
  }

 private:
  static void print(const Event& event) {
    const std::string line = "redislock: " + event.message + "\n";
    std::fputs(line.c_str(), stderr);
  }

  void deliver() {
    std::unique_lock lock(mutex_);
    deliverer_ = std::this_thread::get_id();
    while (!events_.empty()) {
      const Event event = std::move(events_.front());
      events_.pop_front();
      std::shared_ptr<Handler> handler = handler_;
      lock.unlock();
      try {
        (*handler)(event);
      } catch (...) {
        print({.message = "on_event threw an exception"});
      }
      handler.reset();
      lock.lock();
    }
    deliverer_ = {};
    delivering_ = false;
    idle_.notify_all();
  }

  const bool wants_all_;
  std::mutex mutex_;
  std::condition_variable idle_;
  std::shared_ptr<Handler> handler_;
  std::list<Event> events_;
  bool delivering_ = false;
  std::thread::id deliverer_;
};

}  // namespace redislock::detail
