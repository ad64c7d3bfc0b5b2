#include "subscriber.hpp"

#include <algorithm>
#include <utility>

namespace redislock::detail {
namespace {

constexpr Span tick_interval = millis(1'000);
constexpr int ticks_until_unsubscribe = 3;
constexpr int ticks_until_retry = 30;  // of a refused channel: an ACL may have been mended

bool listens(const std::weak_ptr<Waiter>& known, Subscriber::Kind kind) {
  const auto waiter = known.lock();
  return waiter && waiter->wake && (kind != Subscriber::Kind::spring || waiter->behind_foreigner);
}

}  // namespace

Subscriber::Subscriber(Site& site, Endpoint endpoint)
    : site_(site), endpoint_(std::move(endpoint)), timer_(site.reactor) {}

bool Subscriber::is_confirmed(const std::string& channel) const {
  const auto found = topics_.find(channel);
  return found != topics_.end() && found->second.state == State::confirmed;
}

bool Subscriber::listen(const std::string& channel, Kind kind, const std::string& payload,
                        const std::shared_ptr<Waiter>& waiter, Span timeout) {
  timeout_ = timeout;
  const auto [topic, is_new] = topics_.try_emplace(channel, Topic{kind});
  if (!connection_) {
    connect({});
    timer_.set(site_.reactor.now() + tick_interval, [this] { tick(); });
  } else if (is_new && !connection_->closed()) {
    subscribe(channel, kind);
  }
  auto& waiters = topic->second.listeners[payload];
  std::erase_if(waiters, [](const auto& known) { return known.expired(); });
  const auto is_it = [&waiter](const auto& known) { return known.lock() == waiter; };
  if (std::any_of(waiters.begin(), waiters.end(), is_it)) return false;
  waiters.push_back(waiter);
  return true;
}

void Subscriber::connect(Span delay) {
  leaving_.clear();
  connection_ =
      Connection::open(site_, endpoint_, Connection::Peer::data, delay, timeout_,
                       {.on_closed =
                            [weak = weak_from_this()](const Failure& /*failure*/) {
                              if (const auto self = weak.lock()) self->on_closed();
                            },
                        .on_push = [this](const Reply& reply) { return on_push(reply); }});
  for (const auto& [channel, topic] : topics_) {
    if (topic.state != State::refused) subscribe(channel, topic.kind);
  }
}

void Subscriber::on_closed() {
  // Some proxies hang up on a command that they do not know.
  if (connection_->was_ready() && !topics_.empty() && ++fruitless_connections_ > 3) {
    warn_of_polling(endpoint_.label() + " drops connections that subscribe");
  }
  for (auto& [channel, topic] : topics_) {
    if (topic.state != State::confirmed) continue;
    topic.state = State::pending;
    wake(topic);
  }
  connect(backoff_.next());
}

void Subscriber::subscribe(const std::string& channel, Kind kind) {
  connection_->send({kind == Kind::sharded ? "SSUBSCRIBE" : "SUBSCRIBE", channel}, timeout_,
                    [this, channel](const Reply& reply, const Failure& failure) {
                      if (!failure) on_subscribed(channel, reply);
                    });
}

void Subscriber::on_subscribed(const std::string& channel, const Reply& reply) {
  const auto found = topics_.find(channel);
  if (found == topics_.end()) return;
  Topic& topic = found->second;
  const std::string_view code = reply.error_code();
  if (code == "MOVED" || code == "ASK" || (reply.is_error() && failure_of(reply, {}).transient)) {
    topics_.erase(found);  // its waiters listen anew after their next attempt
  } else if (reply.is_error()) {
    topic.state = State::refused;
    if (topic.kind != Kind::spring) warn_of_polling(failure_of(reply, endpoint_.label()).message);
  } else if (reply[1].text != channel) {
    connection_->close(outage("its answers are out of step"));
  } else {
    topic.state = State::confirmed;
    fruitless_connections_ = 0;
    backoff_.reset();
    wake(topic);
  }
}

void Subscriber::unsubscribe(const std::string& channel, Kind kind) {
  if (kind == Kind::sharded) leaving_.push_back(channel);
  connection_->send({kind == Kind::sharded ? "SUNSUBSCRIBE" : "UNSUBSCRIBE", channel}, timeout_,
                    [this, kind](const Reply& /*reply*/, const Failure& failure) {
                      if (!failure && kind == Kind::sharded) leaving_.pop_front();
                    });
}

bool Subscriber::on_push(const Reply& reply) {
  const std::string& what = reply[0].text;
  const std::string& channel = reply[1].text;
  const auto topic = topics_.find(channel);
  if (what == "message" || what == "smessage") {
    if (topic == topics_.end()) return true;
    const auto waiters = topic->second.listeners.find(reply[2].text);
    if (waiters != topic->second.listeners.end()) wake(waiters->second, topic->second.kind);
    return true;
  }
  if (what != "sunsubscribe" || (!leaving_.empty() && leaving_.front() == channel)) return false;
  // Unasked for: the slot has moved to another server.
  if (topic != topics_.end()) {
    wake(topic->second);
    topics_.erase(topic);
  }
  return true;
}

// Forgets waiters that have finished and channels that nobody needs, and finds a silent cut.
void Subscriber::tick() {
  timer_.set(site_.reactor.now() + tick_interval, [this] { tick(); });
  for (auto at = topics_.begin(); at != topics_.end();) {
    Topic& topic = at->second;
    std::erase_if(topic.listeners, [&topic](const auto& entry) {
      return std::none_of(entry.second.begin(), entry.second.end(),
                          [&topic](const auto& known) { return listens(known, topic.kind); });
    });
    const bool refused = topic.state == State::refused;
    const bool needed = !refused && (topic.kind == Kind::own || !topic.listeners.empty());
    topic.idle_ticks = needed ? 0 : topic.idle_ticks + 1;
    if (topic.idle_ticks < (refused ? ticks_until_retry : ticks_until_unsubscribe)) {
      ++at;
      continue;
    }
    if (!refused) unsubscribe(at->first, topic.kind);
    at = topics_.erase(at);
  }
  if (connection_->was_ready() && connection_->unanswered() == 0) {
    connection_->send({"PING"}, timeout_, [](const Reply&, const Failure&) {});
  }
}

void Subscriber::warn_of_polling(const std::string& why) {
  site_.notices.warn_once("pubsub",
                          "waiters get no wake-ups, so they poll and keep no order: " + why);
}

void Subscriber::wake_all() {
  for (const auto& [channel, topic] : topics_) wake(topic);
}

void Subscriber::wake(const Topic& topic) {
  for (const auto& [payload, waiters] : topic.listeners) wake(waiters, topic.kind);
}

// Later, because a waiter's next attempt changes the listeners.
void Subscriber::wake(const std::vector<std::weak_ptr<Waiter>>& waiters, Kind kind) {
  for (const auto& known : waiters) {
    site_.reactor.defer([known, kind] {
      if (listens(known, kind)) known.lock()->wake();
    });
  }
}

}  // namespace redislock::detail
