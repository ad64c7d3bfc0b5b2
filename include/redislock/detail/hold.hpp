#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <utility>

#include "redislock/detail/errand.hpp"
#include "redislock/detail/line.hpp"
#include "redislock/detail/release.hpp"

namespace redislock::detail {

// One grant of one name, from the grant to the unlock: its lease clock, its renewal and its loss.
// Every kind of lock holds through this. Used inside a Section, except where it says otherwise.
class Hold final : public Activity {
 public:
  using Done = std::function<void(Failure)>;

  // The line must outlive the hold's end.
  static std::shared_ptr<Hold> start(std::shared_ptr<Session> session, Line& line,
                                     const Terms& terms, Grant grant, Span waited) {
    auto hold = std::make_shared<Hold>(std::move(session), line, terms, std::move(grant), waited);
    hold->begin();
    return hold;
  }

  Hold(std::shared_ptr<Session> session, Line& line, const Terms& terms, Grant grant, Span waited)
      : Activity(std::move(session)),
        line_(line),
        terms_(terms),
        grant_(std::move(grant)),
        started_(now()),
        waited_(waited),
        longest_lease_(terms.lease),
        deadline_(grant_.deadline),
        token_(grant_.token),
        timer_(session_->runtime),
        backoff_(terms.lease / 16) {}

  // Anywhere.
  const Claim& claim() const noexcept { return *grant_.claim; }
  const Terms& terms() const noexcept { return terms_; }
  // In the past once the hold is lost or over.
  Time deadline() const noexcept { return deadline_.load(); }

  // Whether it is still held. Once this is false it stays false.
  bool check() {
    if (state_ == State::held && now() >= deadline()) lose("its lease ran out");
    return state_ == State::held;
  }

  // Why an operation on it fails, if it does.
  Failure failure() {
    if (check()) return {};
    if (state_ == State::lost) return about(claim().key, {Errc::lost, loss_});
    return about(claim().key, {Errc::not_owner, "it has been unlocked"});
  }

  // `alarm` is stopped, on a worker thread, if the hold is lost.
  void set_alarm(std::stop_source alarm) noexcept { alarm_ = std::move(alarm); }

  void renew(Span lease, Done done) {
    if (!check()) return done(failure());
    longest_lease_ = std::max(longest_lease_, lease);
    Errand::run(session_, renewal(lease),
                [this, self = shared_from_this(), sent = now(), lease,
                 done = std::move(done)](const Outcome& outcome) {
                  if (confirms(outcome)) extend(sent, lease);
                  done(check() ? outcome.failure : failure());
                });
  }

  // On success token() is set, and never changes again.
  void fence(Done done) {
    if (!check() || token() != 0) return done(failure());
    Errand::run(session_, session_->call(Call::Op::fence, grant_.claim),
                [this, self = shared_from_this(), done = std::move(done)](const Outcome& outcome) {
                  if (confirms(outcome) && token() == 0) token_ = outcome.token;
                  done(check() ? outcome.failure : failure());
                });
  }
  std::uint64_t token() const noexcept { return token_.load(); }  // anywhere

  // Ends the hold and lets the line move on; `done` follows within io_timeout. Call this or
  // detach() exactly once. A hold whose owner was never told of it is `unused`.
  void unlock(std::function<void(UnlockStatus)> done, bool unused = false) {
    const bool held = check();
    const Time deadline = this->deadline();
    const Span held_for = now() - started_;
    end();
    if (held && hand_off(deadline, held_for)) return done(UnlockStatus::released);
    Release::start(
        session_,
        {.claim = grant_.claim,
         .lease = longest_lease_,
         .keep_until = held && !unused ? after(started_, terms_.min_hold) : Time{},
         .sweep = grant_.stray},
        [this, self = shared_from_this(), held, held_for, deadline, done = std::move(done)](
            UnlockStatus status, const Failure& failure) {
          done(held ? conclude(status, failure, deadline, held_for) : UnlockStatus::lost);
        });
    // The next waiter's request travels right behind the release.
    line_.leave(true);
  }

  // Ends a hold that check() has just confirmed, leaving its value in the store.
  void detach() {
    end();
    emit(Event::Kind::detached, now() - started_);
    line_.leave(true);
  }

  // The key stays, because the holder may still be inside.
  void on_session_state(Session::State state) override {
    if (state == Session::State::closed && check()) lose("its registry was closed");
  }
  void on_key_removed(std::string_view key) override {
    if (key == claim().key && check()) lose(taken_away);
  }

 private:
  enum class State { held, lost, over };
  static constexpr const char* taken_away = "its key is gone or has another owner";

  void begin() {
    enlist();
    ++session_->stats.acquired;
    ++session_->stats.held;
    ++session_->unfinished_holds;
    emit(Event::Kind::acquired, {});
    plan_renewal(grant_.sent);
  }

  void end() noexcept {
    stop_clock(State::over);
    if (--session_->unfinished_holds == 0) session_->quieter.notify_all();
  }

  void stop_clock(State next) noexcept {
    if (std::exchange(state_, next) == State::held) --session_->stats.held;
    deadline_ = Time{};
    delist();
    timer_.cancel();
  }

  void lose(const char* reason) {
    stop_clock(State::lost);
    report_loss(reason, now() - started_);
  }

  void report_loss(const char* reason, Span held_for) {
    loss_ = std::string("lost, because ") + reason;
    if (renewal_failure_) loss_ += " (renewal failed: " + renewal_failure_.message + ")";
    ++session_->stats.lost;
    emit(Event::Kind::lost, held_for, {Errc::lost, loss_});
    if (alarm_.stop_possible()) {
      session_->runtime.post(Lane::alarms, [alarm = alarm_]() mutable { alarm.request_stop(); });
    }
  }

  bool hand_off(Time deadline, Span held_for) {
    const Settings& settings = session_->settings;
    const bool may = claim().access.exclusive() && settings.is_standard(terms_) &&
                     longest_lease_ == terms_.lease &&
                     now() < after(grant_.received, settings.local_handoff) && line_.can_hand_off();
    if (!may) return false;
    emit(Event::Kind::released, held_for);
    Grant next = grant_;
    next.deadline = deadline;
    next.token = 0;
    line_.hand_off(next);
    return true;
  }

  // Reports how a hold ended that was valid when it was unlocked.
  UnlockStatus conclude(UnlockStatus status, const Failure& failure, Time deadline, Span held_for) {
    // The key may simply have expired while the release was on its way.
    if (status == UnlockStatus::lost && now() >= deadline) status = UnlockStatus::released;
    if (status == UnlockStatus::lost) {
      report_loss(taken_away, held_for);
    } else {
      emit(status == UnlockStatus::released ? Event::Kind::released : Event::Kind::unknown,
           held_for, failure);
    }
    return status;
  }

  Call renewal(Span lease) const {
    Call call = session_->call(Call::Op::renew, grant_.claim);
    call.lease = lease;
    return call;
  }

  // Whether the store says that it is still held, and says so in time.
  bool confirms(const Outcome& outcome) {
    if (!check() || outcome.failure) return false;
    if (!outcome.yes) lose(taken_away);
    return outcome.yes;
  }

  void extend(Time sent, Span lease) {
    deadline_ = std::max(deadline(), terms_.deadline(sent, lease));
  }

  void plan_renewal(Time last) {
    // Times on a common grid let many holds share one write to the socket.
    const Span grid = std::min(terms_.lease / 30, millis(100));
    const Time due = after(last, terms_.lease / 3);
    renew_at(due - due.time_since_epoch() % grid);
  }

  // The one timer serves the next renewal and the deadline, whichever comes first.
  void renew_at(Time time) {
    const bool renews = terms_.auto_renew && time < after(started_, terms_.max_hold);
    next_renewal_ = renews ? time : never;
    timer_.set(std::min(next_renewal_, deadline()), [this, self = shared_from_this()] { tick(); });
  }

  void tick() {
    if (!check()) return;
    const Time sent = now();
    if (sent < next_renewal_) return renew_at(next_renewal_);
    renew_at(never);
    session_->store.submit(renewal(terms_.lease),
                           [this, self = shared_from_this(), sent](Outcome outcome) {
                             receive_renewal(sent, std::move(outcome));
                           });
  }

  void receive_renewal(Time sent, Outcome outcome) {
    if (confirms(outcome)) {
      renewal_failure_ = {};
      backoff_.reset();
      extend(sent, terms_.lease);
      plan_renewal(sent);
    } else if (state_ == State::held) {
      if (!renewal_failure_) emit(Event::Kind::renew_failed, now() - started_, outcome.failure);
      renewal_failure_ = std::move(outcome.failure);
      renew_at(after(now(), backoff_.next()));
    }
  }

  void emit(Event::Kind kind, Span held_for, const Failure& failure = {}) const {
    session_->emit(kind, claim(), waited_, held_for, failure);
  }

  Line& line_;
  const Terms terms_;
  const Grant grant_;
  const Time started_;
  const Span waited_;
  Span longest_lease_;  // that the store may have been asked for
  State state_ = State::held;
  std::atomic<Time> deadline_;
  std::atomic<std::uint64_t> token_;
  Time next_renewal_ = never;
  Timer timer_;
  Backoff backoff_;
  Failure renewal_failure_;
  std::string loss_;
  std::stop_source alarm_{std::nostopstate};
};

}  // namespace redislock::detail
