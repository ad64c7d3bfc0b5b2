#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "redislock/event.hpp"

namespace redislock::detail {

// Carries news from a client's store to the registries that share it. Used inside a Section.
class Notices {
 public:
  class Listener {
   public:
    virtual void hear(const Event& event) = 0;
    virtual void key_removed(std::string_view key) = 0;

   protected:
    ~Listener() = default;
  };

  void add(Listener& listener) { listeners_.push_back(&listener); }
  void remove(Listener& listener) noexcept { std::erase(listeners_, &listener); }

  void announce(const Event& event) const {
    for (Listener* listener : listeners_) listener->hear(event);
  }
  void key_removed(std::string_view key) const {
    for (Listener* listener : listeners_) listener->key_removed(key);
  }

  // `topic` is a literal. Each is warned of once, however many servers and connections share it.
  void warn_once(std::string_view topic, std::string message) {
    if (std::find(warned_.begin(), warned_.end(), topic) != warned_.end()) return;
    warned_.push_back(topic);
    announce({.kind = Event::Kind::warning, .message = std::move(message)});
  }

 private:
  std::vector<Listener*> listeners_;
  std::vector<std::string_view> warned_;
};

}  // namespace redislock::detail
