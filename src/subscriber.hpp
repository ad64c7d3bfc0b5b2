#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "connection.hpp"
#include "redislock/detail/store.hpp"

namespace redislock::detail {

// One server's wake-ups, on a connection that opens with the first listener and is then kept up.
// Whenever messages may have been missed, it wakes everyone concerned. Used inside a Section.
class Subscriber : public std::enable_shared_from_this<Subscriber> {
 public:
  enum class Kind {
    own,      // the client's wake channel, kept for good
    sharded,  // its wake channel for one Cluster slot
    spring,   // heard only by waiters behind a foreign holder
  };

  Subscriber(Site& site, Endpoint endpoint);

  bool is_confirmed(const std::string& channel) const;
  // Wakes `waiter`, for as long as it waits, when `payload` is published and when the subscription
  // is confirmed. Returns false if it was listening already.
  bool listen(const std::string& channel, Kind kind, const std::string& payload,
              const std::shared_ptr<Waiter>& waiter, Span timeout);
  // Wakes everyone, so that they listen wherever they belong now.
  void wake_all();

 private:
  enum class State { pending, confirmed, refused };
  struct Topic {
    Kind kind{};
    State state = State::pending;
    int idle_ticks = 0;
    std::unordered_map<std::string, std::vector<std::weak_ptr<Waiter>>> listeners{};
  };
  using Topics = std::map<std::string, Topic, std::less<>>;

  void connect(Span delay);
  void on_closed();
  bool on_push(const Reply& reply);
  void subscribe(const std::string& channel, Kind kind);
  void on_subscribed(const std::string& channel, const Reply& reply);
  void unsubscribe(const std::string& channel, Kind kind);
  void tick();
  void warn_of_polling(const std::string& why);
  void wake(const Topic& topic);
  void wake(const std::vector<std::weak_ptr<Waiter>>& waiters, Kind kind);

  Site& site_;
  const Endpoint endpoint_;
  Span timeout_{};
  Topics topics_;
  std::deque<std::string> leaving_;  // sharded channels with an unanswered SUNSUBSCRIBE
  std::shared_ptr<Connection> connection_;
  int fruitless_connections_ = 0;
  Backoff backoff_{millis(1'000)};
  Timer timer_;
};

}  // namespace redislock::detail
