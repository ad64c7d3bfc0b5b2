#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "redislock/detail/backend.hpp"
#include "redislock/detail/event_queue.hpp"
#include "redislock/detail/terms.hpp"
#include "redislock/stats.hpp"

namespace redislock::detail {

// Puts the key in front of a failure's message.
inline Failure about(std::string_view key, Failure failure) {
  if (failure) failure.message = "lock " + quote(key) + ": " + failure.message;
  return failure;
}

inline Failure registry_closed() { return {Errc::closed, "the registry is closed"}; }

class Activity;

// What one registry's acquisitions, holds and releases share. They may outlive the registry, so
// this does not own the client. Its constant members are safe anywhere; the rest need a Section.
class Session final : public Notices::Listener {
 public:
  enum class State { open, draining, closed };

  Session(Backend& backend, std::string key_prefix, Options options)
      : runtime(*backend.runtime),
        store(*backend.store),
        settings(options),
        prefix(std::move(key_prefix)),
        events(std::make_shared<EventQueue>(std::move(options.on_event))) {}

  // With a value that has never been used.
  std::shared_ptr<const Claim> make_claim(const std::string& key, Access access) {
    return std::make_shared<Claim>(
        Claim{key, prefix.size(), client_id + '#' + std::to_string(++serial_), access});
  }

  Call call(Call::Op op, std::shared_ptr<const Claim> claim) const {
    return {.op = op,
            .claim = std::move(claim),
            .timeout = settings.io_timeout,
            .notify_spring = settings.notify_spring};
  }

  Failure silence() const { return outage(store.name() + ": no answer in time", Effect::unknown); }

  void emit(Event::Kind kind, const Claim& claim, Span waited, Span held, const Failure& failure) {
    if (!events->wants(kind)) return;
    hear({kind, claim.key, claim.value, waited, held,
          failure ? make_error_code(failure.code) : std::error_code(),
          about(claim.key, failure).message});
  }
  void hear(const Event& event) override {
    if (events->wants(event.kind) && !events->push(runtime, event)) ++stats.events_dropped;
  }
  // Without `inline` here, every file that includes this would compile it and the vtable.
  inline void key_removed(std::string_view key) override;

  State state() const noexcept { return state_; }
  // Moves on to a later state, and tells each activity.
  void enter(State state);

  Runtime& runtime;
  Store& store;
  const Settings settings;
  const std::string prefix;
  const std::string client_id = make_client_id();
  const std::shared_ptr<EventQueue> events;

  Stats stats;
  std::size_t unfinished_holds = 0;  // not unlocked yet, though perhaps lost
  std::size_t unflushed_releases = 0;
  std::condition_variable quieter;  // signalled when one of those two reaches zero

 private:
  friend class Activity;
  std::vector<std::shared_ptr<Activity>> snapshot() const;

  State state_ = State::open;
  std::uint64_t serial_ = 0;
  std::list<Activity*> activities_;
};

// A state machine that its session can reach while it is enlisted. Used inside a Section.
class Activity : public std::enable_shared_from_this<Activity> {
 public:
  Activity(const Activity&) = delete;
  Activity& operator=(const Activity&) = delete;
  virtual ~Activity() { delist(); }

  virtual void on_session_state(Session::State state) = 0;
  virtual void on_key_removed(std::string_view /*key*/) {}

 protected:
  explicit Activity(std::shared_ptr<Session> session) noexcept : session_(std::move(session)) {}

  void enlist() {
    position_ = session_->activities_.insert(session_->activities_.end(), this);
    enlisted_ = true;
  }
  void delist() noexcept {
    if (std::exchange(enlisted_, false)) session_->activities_.erase(position_);
  }
  Time now() const noexcept { return session_->runtime.now(); }

  const std::shared_ptr<Session> session_;

 private:
  std::list<Activity*>::iterator position_;
  bool enlisted_ = false;
};

inline std::vector<std::shared_ptr<Activity>> Session::snapshot() const {
  std::vector<std::shared_ptr<Activity>> all;
  all.reserve(activities_.size());
  for (Activity* activity : activities_) all.push_back(activity->shared_from_this());
  return all;
}

inline void Session::key_removed(std::string_view key) {
  for (const auto& activity : snapshot()) activity->on_key_removed(key);
}

inline void Session::enter(State state) {
  if (state <= state_) return;
  state_ = state;
  for (const auto& activity : snapshot()) activity->on_session_state(state);
}

}  // namespace redislock::detail
