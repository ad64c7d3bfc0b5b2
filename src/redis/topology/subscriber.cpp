#include "redis/topology/subscriber.hpp"

#include <utility>

namespace REDISLOCK_NAMESPACE::detail {
namespace {

constexpr Span tick_interval = millis(1'000);
constexpr int ticks_until_unsubscribe = 3;
constexpr int ticks_until_retry = 30;  // of a refused channel, because an ACL may have been mended
constexpr int most_fruitless_connections = 3;
constexpr Span shortest_test_interval = millis(500);
constexpr std::string_view test_payload = "test";      // no waiter's value, which always has a '#'
constexpr std::string_view grant_suffix = " granted";  // follows the value in a hand-over's message
constexpr std::string_view ask_suffix = " ask";        // and in one that only wants a sign of life

}  // namespace

void Subscriber::Listener::stop() noexcept {
  if (topic_) std::exchange(topic_, nullptr)->listeners.erase(position_);
}

Subscriber::Subscriber(ConnectionContext& context, Endpoint endpoint,
                       std::function<Connection&(Span)> commands)
    : context_(context),
      endpoint_(std::move(endpoint)),
      commands_(std::move(commands)),
      tick_timer_(context.loop),
      test_timer_(context.loop) {}

Subscriber::Reception Subscriber::reception(std::string_view channel) const {
  if (failed_last_test_ || fruitless_connections_ > 0) return Reception::broken;
  const auto found = topics_.find(channel);
  if (found == topics_.end() || found->second->state == State::pending) return Reception::not_yet;
  return found->second->state == State::confirmed ? Reception::working : Reception::broken;
}

bool Subscriber::listen(Listener& listener, const std::string& channel, Kind kind,
                        std::string_view payload, Waiter& waiter, Span timeout) {
  context_.loop.assert_locked();
  timeout_ = timeout;
  std::shared_ptr<Topic>& topic = topics_[channel];
  if (!topic) {
    topic = std::make_shared<Topic>(Topic{kind});
    if (!connection_) {
      connect({});
      tick_timer_.set(context_.loop.now() + tick_interval, [this] { tick(); });
    } else if (!connection_->closed()) {
      subscribe(channel, kind);
    }
  }
  if (listener.topic_ == topic && listener.position_->first == payload) return false;
  listener.stop();
  listener.topic_ = topic;
  listener.position_ = topic->listeners.emplace(payload, &waiter);
  return true;
}

// ---- The connection ----

void Subscriber::connect(Span delay) {
  leaving_.clear();
  Connection::Hooks hooks;
  hooks.on_closed = [weak = weak_from_this()](const Failure& /*failure*/) {
    if (const auto self = weak.lock()) self->on_closed();
  };
  hooks.on_push = [this](const Reply& reply) { return on_push(reply); };
  connection_ =
      std::make_shared<Connection>(context_, endpoint_, timeout_, std::move(hooks), delay);
  for (const auto& [channel, topic] : topics_) {
    if (topic->state != State::refused) subscribe(channel, topic->kind);
  }
}

void Subscriber::reconnect() {
  if (connection_ && connection_->was_ready()) connection_->close(outage("it is being replaced"));
}

void Subscriber::on_closed() {
  bool was_confirmed = false, was_pending = false;
  for (auto& [channel, topic] : topics_) {
    was_pending |= topic->state == State::pending;
    if (topic->state != State::confirmed) continue;
    was_confirmed = true;
    topic->state = State::pending;
    wake(*topic);
  }
  // Some proxies hang up on a command that they do not know.
  if (connection_->was_ready() && was_pending && !was_confirmed &&
      ++fruitless_connections_ > most_fruitless_connections) {
    warn_of_polling(endpoint_.address() + " drops connections that subscribe");
    reconnect_backoff_.set_ceiling(millis(60'000));
  }
  test_.running = false;
  test_timer_.cancel();
  connect(reconnect_backoff_.next());
}

// ---- Channels ----

void Subscriber::subscribe(const std::string& channel, Kind kind) {
  connection_->send({kind == Kind::sharded ? "SSUBSCRIBE" : "SUBSCRIBE", channel}, timeout_,
                    [this, channel](const Reply& reply, const Failure& failure) {
                      if (!failure) on_subscribed(channel, reply);
                    });
}

void Subscriber::on_subscribed(const std::string& channel, const Reply& reply) {
  const auto found = topics_.find(channel);
  if (found == topics_.end()) return;
  Topic& topic = *found->second;
  const std::string_view code = reply.error_code();
  if (code == "MOVED" || code == "ASK" || (reply.is_error() && failure_of(reply, {}).transient)) {
    topics_.erase(found);  // its waiters listen again after their next attempt
  } else if (reply.is_error()) {
    topic.state = State::refused;
    if (topic.kind != Kind::spring) warn_of_polling(failure_of(reply, endpoint_.address()).message);
  } else if (reply[1].text != channel) {
    connection_->close(outage("its answers are out of step"));
  } else {
    topic.state = State::confirmed;
    fruitless_connections_ = 0;
    reconnect_backoff_ = Backoff(millis(1'000));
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
    if (topic != topics_.end()) on_message(*topic->second, reply[2].text);
    return true;
  }
  if (what != "sunsubscribe" || (!leaving_.empty() && leaving_.front() == channel)) return false;
  // The server has ended a subscription by itself, because the slot has moved to another server.
  if (topic != topics_.end()) {
    wake(*topic->second);
    topics_.erase(topic);
  }
  return true;
}

void Subscriber::on_message(Topic& topic, std::string_view payload) {
  const bool is_turn = topic.kind != Kind::spring;
  if (is_turn && payload == test_payload) {
    test_.arrived = true;
    if (test_.running && test_.counted) end_test(true);
    return;
  }
  auto reason = is_turn ? Waiter::Reason::turn : Waiter::Reason::recheck;
  if (is_turn && payload.ends_with(grant_suffix)) {
    payload.remove_suffix(grant_suffix.size());
    if (trusts_handovers_) reason = Waiter::Reason::grant;
  } else if (is_turn && payload.ends_with(ask_suffix)) {
    payload.remove_suffix(ask_suffix.size());
    reason = Waiter::Reason::recheck;
    called_on_ = payload;
  } else if (payload == called_on_) {
    reason = Waiter::Reason::recheck;  // the same call, repeated for version 1.0
    called_on_.clear();
  }
  // Many waiters listen for one key on Spring's channel. Waking the first is enough, because its
  // request gives turns to all who fit.
  const auto first = topic.listeners.lower_bound(payload);
  if (first != topic.listeners.end() && first->first == payload) {
    first->second->wake(reason);
  } else if (is_turn) {
    ++unheard_turns_;
  }
}

// Forgets the channels that nobody needs, and finds a connection that was cut silently.
void Subscriber::tick() {
  tick_timer_.set(context_.loop.now() + tick_interval, [this] { tick(); });
  for (auto at = topics_.begin(); at != topics_.end();) {
    Topic& topic = *at->second;
    const bool refused = topic.state == State::refused;
    const bool needed = !refused && (topic.kind == Kind::own || !topic.listeners.empty());
    topic.idle_ticks = needed ? 0 : topic.idle_ticks + 1;
    if (topic.idle_ticks < (refused ? ticks_until_retry : ticks_until_unsubscribe)) {
      if (failed_last_test_ && needed) verify(at->first);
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

void Subscriber::wake_all() {
  for (const auto& [channel, topic] : topics_) wake(*topic);
}

void Subscriber::wake(const Topic& topic) {
  for (const auto& [payload, waiter] : topic.listeners) waiter->wake(Waiter::Reason::recheck);
}

// ---- Testing that messages arrive ----

void Subscriber::verify(const std::string& channel) {
  const auto found = topics_.find(channel);
  const Time now = context_.loop.now();
  if (test_.running || now < test_.next || found == topics_.end()) return;
  const Topic& topic = *found->second;
  if (topic.state != State::confirmed || topic.kind == Kind::spring) return;
  test_ = {.running = true, .number = test_.number + 1, .next = now + shortest_test_interval};
  commands_(timeout_).send(
      {topic.kind == Kind::sharded ? "SPUBLISH" : "PUBLISH", channel, test_payload}, timeout_,
      [weak = weak_from_this(), number = test_.number](const Reply& reply, const Failure& failure) {
        const auto self = weak.lock();
        if (self && self->test_.running && self->test_.number == number) {
          self->on_test_published(reply, failure);
        }
      });
}

void Subscriber::on_test_published(const Reply& reply, const Failure& failure) {
  if (failure || reply.is_error()) {  // nothing was published, so the test shows nothing
    test_.running = false;
    return;
  }
  test_.counted = reply.integer > 0;
  if (!test_.counted || test_.arrived) return end_test(test_.counted);
  test_timer_.set(after(context_.loop.now(), timeout_), [this] { end_test(false); });
}

void Subscriber::end_test(bool passed) {
  test_.running = false;
  test_timer_.cancel();
  failed_last_test_ = !passed;
  if (passed) return test_backoff_.reset();
  test_.next = context_.loop.now() + test_backoff_.next(shortest_test_interval);
  warn_of_polling("messages from " + endpoint_.address() +
                  " do not arrive, so it subscribes again");
  reconnect();
}

void Subscriber::warn_of_polling(const std::string& why) {
  context_.events.warn_once("pubsub",
                            "waiters get no wake-ups, so they poll for their turn: " + why);
}

}  // namespace REDISLOCK_NAMESPACE::detail
