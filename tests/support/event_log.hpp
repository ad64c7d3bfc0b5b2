#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <mutex>
#include <redislock/redislock.hpp>
#include <vector>

#include "support/eventually.hpp"

namespace redislock::testing {

// Collects a registry's events:  LockRegistry registry{url, "app", {.on_event = log.handler()}};
// Thread-safe. The handler may outlive the log.
class EventLog {
 public:
  std::function<void(const Event&)> handler() const {
    return [state = state_](const Event& event) {
      const std::lock_guard lock{state->mutex};
      state->events.push_back(event);
    };
  }

  std::vector<Event> all() const {
    const std::lock_guard lock{state_->mutex};
    return state_->events;
  }

  std::vector<Event> of(Event::Kind kind) const {
    std::vector<Event> events = all();
    std::erase_if(events, [&](const Event& event) { return event.kind != kind; });
    return events;
  }

  std::size_t count(Event::Kind kind) const {
    const std::lock_guard lock{state_->mutex};
    return static_cast<std::size_t>(
        std::count_if(state_->events.begin(), state_->events.end(),
                      [&](const Event& event) { return event.kind == kind; }));
  }

  // Events arrive on the library's threads, some time after the call that caused them.
  [[nodiscard]] bool wait_for(Event::Kind kind, std::size_t at_least = 1) const {
    return eventually([&] { return count(kind) >= at_least; });
  }

 private:
  struct State {
    std::mutex mutex;
    std::vector<Event> events;
  };
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace redislock::testing
