#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "redislock/detail/hold.hpp"

namespace redislock::detail {

// One name that a caller wants.
struct Target {
  Line* line = nullptr;  // outlives the acquisition and its hold
  const std::string* key = nullptr;
  Access access{};
  std::string previous{};  // set: take over the detached hold with this value
};

// Gets one name: waits in the line, asks the store, sleeps until it is woken, and gives up cleanly.
// Blocking and async calls of every kind run through this. Used inside a Section.
class Acquisition final : public Activity, private Line::Place {
 public:
  // A hold, a failure, or neither when the lock stayed busy or the wait was cancelled.
  using Done = std::function<void(std::shared_ptr<Hold>, Failure)>;

  Acquisition(std::shared_ptr<Session> session, const Target& target, const Terms& terms,
              Time started, Time deadline, Done done)
      : Activity(std::move(session)),
        line_(*target.line),
        previous_(target.previous),
        terms_(terms),
        done_(std::move(done)),
        claim_(session_->make_claim(*target.key, target.access)),
        started_(started),
        deadline_(deadline),
        last_call_(std::max(deadline, after(started_, session_->settings.io_timeout))),
        timer_(session_->runtime),
        backoff_(std::min(terms.lease / 16, millis(250))) {}

  // May complete before it returns. The caller keeps the acquisition alive until it completes.
  void start(bool cancelled) {
    if (session_->state() != Session::State::open) {
      return conclude(Event::Kind::failed, registry_closed());
    }
    if (cancelled) return conclude(Event::Kind::cancelled, {});
    enlist();
    ++session_->stats.waiting;
    if (previous_.empty()) {
      line_.join(*this);
    } else {
      line_.admit(*this);
    }
    if (!admitted_) review();
  }

  void cancel() {
    if (done_) give_up(Event::Kind::cancelled);
  }

  void on_session_state(Session::State /*state*/) override {
    if (done_) give_up(Event::Kind::failed, registry_closed());
  }

 private:
  Access access() const noexcept override { return claim_->access; }

  void on_admitted(bool back_to_back) override {
    admitted_ = true;
    // Only a writer waits out a gap: a reader would be overtaken by those admitted with it.
    if (back_to_back && access().exclusive() && !waiter_) {
      const Time now = this->now();
      next_attempt_ = after(now, std::min(line_.gap_owed(now), (deadline_ - now) / 2));
      if (next_attempt_ > now) {
        // The key is free, so it is asked for even if this timer is late.
        return timer_.set(next_attempt_, [this, self = shared_from_this()] { ask(); });
      }
    }
    ask();
  }

  void on_behind_readers() override {
    if (access().exclusive() && !waiter_ && now() < deadline_) ask();
  }

  void on_news() override {
    if (next_attempt_ == never) review();
  }

  bool accepts_handoff() const noexcept override {
    return access().exclusive() && !terms_.fence && !waiter_ &&
           session_->settings.is_standard(terms_);
  }

  void on_handoff(const Grant& grant) override { succeed(grant); }

  void ask() {
    if (session_->state() != Session::State::open) return;  // on_session_state follows
    ask_again_ = asking_;
    if (asking_) return;
    const Time sent = now();
    if (!waiter_ && (sent < deadline_ || !admitted_)) make_waiter();
    Call call = session_->call(previous_.empty() ? Call::Op::acquire : Call::Op::adopt, claim_);
    call.lease = terms_.lease;
    call.waiter = waiter_;
    call.queue_only = !admitted_;
    call.fence = terms_.fence;
    call.previous = previous_;
    asking_ = true;
    next_attempt_ = never;
    line_.note_asking(sent);
    session_->store.submit(std::move(call),
                           [this, self = shared_from_this(), sent](Outcome outcome) {
                             receive(sent, std::move(outcome));
                           });
    // A request on its way is always given until last_call_.
    review_at(admitted_ ? last_call_ : deadline_);
  }

  void make_waiter() {
    const Span interval = session_->settings.retry_interval;
    waiter_ = std::make_shared<Waiter>(
        Waiter{.wake = [this] { ask(); }, .patience = interval + interval / 2 + 2 * turn_length});
  }

  void receive(Time sent, Outcome outcome) {
    asking_ = false;
    if (!done_) {  // our release may have overtaken this request
      effect_ = outcome.yes ? Effect::partial : outcome.failure.effect;
      if (effect_ != Effect::none) give_back();
      return;
    }
    const auto self = shared_from_this();
    const Time received = now();
    const Time deadline = terms_.deadline(sent, terms_.lease);
    if (outcome.yes && received >= deadline) {
      outcome.failure =
          outage(session_->store.name() + ": the grant arrived after its lease", Effect::partial);
    }
    effect_ = std::max(effect_, outcome.failure.effect);
    if (outcome.failure) return receive_failure(outcome.failure);

    backoff_.reset();
    if (outcome.yes) {
      line_.note_answer(received, true);
      return succeed({claim_, sent, received, deadline, outcome.token, effect_ == Effect::unknown});
    }
    if (outcome.retire) {
      effect_ = std::max(effect_, Effect::partial);
      give_back();
      claim_ = session_->make_claim(claim_->key, access());
    }
    const Span pause = std::min(session_->settings.retry_interval, outcome.retry_after);
    next_attempt_ = ask_again_ ? received : after(received, pause);
    admitted_ ? line_.note_answer(received, false) : line_.note_place_kept(received);
    review();
  }

  void receive_failure(const Failure& failure) {
    if (!failure.transient) {
      line_.note_abandoned();
      return give_up(Event::Kind::failed, failure);
    }
    // The first failure may only be an idle connection that the server had dropped.
    if (!std::exchange(failed_before_, true) && now() < last_call_) {
      first_failure_ = failure;
      line_.note_abandoned();
      return ask();
    }
    next_attempt_ = after(now(), backoff_.next());
    line_.note_outage(failure);
    review();
  }

  // Decides what the passing of time means: ask again, wait on, or give up.
  void review() {
    if (!done_) return;
    const Time now = this->now();
    if (now >= deadline_) return review_overdue(now);
    Time limit = deadline_;
    if (deadline_ == never && line_.outage() != nullptr) {
      limit = after(std::max(started_, line_.silent_since()), session_->settings.outage_limit);
      if (now >= limit) return give_up(Event::Kind::failed, *line_.outage());
    }
    if (now >= next_attempt_) return ask();
    review_at(std::min(next_attempt_, limit));
  }

  // "Busy" is said only when it is known. While a request is on its way, that means waiting for it.
  void review_overdue(Time now) {
    if (!admitted_ && line_.is_held()) return give_up(Event::Kind::busy);
    const bool undecided = admitted_ ? asking_ : line_.is_asking() && line_.outage() == nullptr;
    if (undecided && now < last_call_) {
      line_.want_news();
      return review_at(last_call_);
    }
    if (line_.outage() != nullptr) return give_up(Event::Kind::failed, *line_.outage());
    if (undecided && now >= after(line_.silent_since(), session_->settings.io_timeout / 2)) {
      return give_up(Event::Kind::failed, first_failure_ ? first_failure_ : session_->silence());
    }
    give_up(Event::Kind::busy);
  }

  void review_at(Time time) {
    if (time == never) return timer_.cancel();
    timer_.set(time, [this, self = shared_from_this()] { review(); });
  }

  void succeed(Grant grant) {
    const auto self = shared_from_this();
    stop();
    auto hold = Hold::start(session_, line_, terms_, std::move(grant), now() - started_);
    std::exchange(done_, nullptr)(std::move(hold), {});
  }

  // Takes the failure by value, because leaving may clear the line's copy.
  void give_up(Event::Kind kind, Failure failure = {}) {
    const auto self = shared_from_this();
    stop();
    if (asking_) line_.note_abandoned();
    if (asking_ || effect_ != Effect::none || (waiter_ && waiter_->may_be_queued)) give_back();
    if (admitted_) {
      line_.leave(false);
    } else {
      line_.withdraw(*this);
    }
    conclude(kind, std::move(failure));
  }

  void give_back() {
    Release::start(session_, {.claim = claim_,
                              .lease = terms_.lease,
                              .waiter = waiter_,
                              .sweep = std::exchange(effect_, Effect::none) == Effect::unknown});
  }

  void stop() noexcept {
    if (waiter_) waiter_->wake = nullptr;
    timer_.cancel();
    delist();
    --session_->stats.waiting;
  }

  void conclude(Event::Kind kind, Failure failure) {
    if (kind == Event::Kind::busy) ++session_->stats.busy;
    if (kind == Event::Kind::failed) ++session_->stats.failed;
    session_->emit(kind, *claim_, now() - started_, {}, failure);
    std::exchange(done_, nullptr)(nullptr, about(claim_->key, std::move(failure)));
  }

  Line& line_;
  const std::string previous_;
  const Terms terms_;
  Done done_;
  std::shared_ptr<const Claim> claim_;
  std::shared_ptr<Waiter> waiter_;
  const Time started_, deadline_;
  const Time last_call_;  // the deadline, or the end of the first attempt's io_timeout if later
  Time next_attempt_ = never;
  Timer timer_;
  Backoff backoff_;
  Effect effect_ = Effect::none;  // what our requests may have left in the store
  Failure first_failure_;
  bool admitted_ = false;
  bool asking_ = false;
  bool ask_again_ = false;  // woken while asking, so a refusal may be stale
  bool failed_before_ = false;
};

}  // namespace redislock::detail
