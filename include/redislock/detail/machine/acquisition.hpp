#pragma once

#include <algorithm>
#include <cassert>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "redislock/detail/machine/deadline.hpp"
#include "redislock/detail/machine/holds.hpp"
#include "redislock/detail/machine/standby_pace.hpp"
#include "redislock/detail/machine/target.hpp"

namespace REDISLOCK_NAMESPACE::detail {

// Gets one name: waits in the local queue, asks the store, sleeps until it is woken, and gives up
// cleanly. Blocking and async calls of every kind run through this. Used under the ClientLock.
//
// Whether the local queue has admitted it, and whether it has asked to be in the store's queue,
// make up its phase. Any phase leads to `ended`, by a grant, a failure, the deadline or cancel().
//
//   From             Event                                        To
//   created          cancel()                                     cancelled
//   created          start(), unless it takes a kept grant        waiting_locally
//   waiting_locally  a writer is next behind local readers        keeping_place
//   waiting_locally  the local queue admits it                    asking
//   keeping_place    the local queue admits it                    queued
//   asking           it sends a request and has time to wait      queued
class Acquisition final : public RetryingCall,
                          public Acquirer,
                          private LocalQueue::Member,
                          private Waiter {
 public:
  // A caller that wants several names runs acquisitions whose result it may discard. Those are in
  // no event or statistic, and neither are their holds before Hold::announce().
  enum class Role {
    ordinary,
    tentative,    // discardable; it asks once and does not wait
    alternative,  // discardable; it waits as an ordinary one does
  };

  Acquisition(std::shared_ptr<RegistryState> registry, Target target, const Terms& terms,
              Role role = Role::ordinary)
      : RetryingCall(std::move(registry), std::min(terms.lease / 16, millis(250))),
        queue_(*target.queue),
        target_(std::move(target)),
        terms_(terms),
        role_(role),
        deadline_timer_(runtime()) {}

  void start(Done done) override {
    const Time time = now();
    start(time, Deadline::from(time, terms_, registry_->settings), std::move(done));
  }

  // `found_busy`: the caller has used some of its time waiting for another name.
  void start(Time time, Deadline deadline, Done done, bool found_busy = false) {
    assert(phase_ == Phase::created || phase_ == Phase::cancelled);
    started_ = time;
    deadline_ = deadline;
    done_ = std::move(done);
    if (!is_registry_open()) return conclude(Event::Kind::failed, registry_closed());
    if (phase_ == Phase::cancelled) return conclude(Event::Kind::cancelled, {});
    if (take_kept_grant(time)) return;
    const bool waits_locally = !adopts() && !queue_.has_room(access());
    if (found_busy || waits_locally) seen_ = Seen::somebody_ahead;
    if (waits_locally && role_ == Role::tentative) return conclude(Event::Kind::busy, {});
    if (time >= deadline.last_moment && !waits_locally) {
      return found_busy ? conclude(Event::Kind::busy, {})
                        : conclude(Event::Kind::failed, outage("the call's deadline has passed"));
    }
    begin();
    phase_ = Phase::waiting_locally;
    if (role_ == Role::ordinary) ++registry_->stats.waiting;
    adopts() ? queue_.admit(*this, Admission::at_once) : queue_.join(*this);
    if (is_waiting_locally()) check_deadline(time);
  }

  // Replaces the usual times of its polls. Call it before start().
  void set_pace(StandbyPace pace) noexcept { pace_ = pace; }

  void cancel() override { cancel_as(Event::Kind::cancelled); }
  void cancel_as(Event::Kind kind) {
    if (phase_ == Phase::created) phase_ = Phase::cancelled;
    if (is_active()) give_up(kind);
  }

  std::shared_ptr<const LockKey> awaited() const override { return target_.key; }

  // Whether it has seen that somebody else has the lock, or is ahead of it.
  bool found_busy() const noexcept { return seen_ != Seen::nothing; }
  // Whether its last refusal was because the lock was kept for a waiter.
  bool found_reserved() const noexcept { return found_reserved_; }

 private:
  using Queueing = op::Acquire::Queueing;
  enum class Phase { created, cancelled, waiting_locally, keeping_place, asking, queued, ended };
  enum class Seen { nothing, somebody_ahead, refusal };  // the most that it knows of other holders

  bool is_waiting_locally() const noexcept {
    return phase_ == Phase::waiting_locally || phase_ == Phase::keeping_place;
  }
  bool is_admitted() const noexcept { return phase_ == Phase::asking || phase_ == Phase::queued; }
  bool is_active() const noexcept { return is_waiting_locally() || is_admitted(); }
  bool waits_in_store() const noexcept {
    return phase_ == Phase::keeping_place || phase_ == Phase::queued;
  }

  // A waiter that is not the first for its name asks only to keep its queue entry alive.
  static constexpr Span first_refresh = millis(5'000), last_refresh = millis(30'000);

  // "Busy" rests on a request that was sent at most this long before the end of the wait.
  static constexpr Span answer_life = millis(150);

  // It is made when it is first needed, because that costs a system call and a hold within a time
  // slice needs none.
  const std::shared_ptr<const Claim>& claim() {
    if (!claim_) claim_ = registry_->make_claim(target_.key, access(), terms_.label);
    return claim_;
  }
  bool adopts() const noexcept { return !target_.previous.empty(); }
  bool is_registry_open() const noexcept { return registry_->admits(terms_); }
  bool polls_for_its_name() const noexcept {
    return !is_admitted() || queue_.is_first_to_ask(*this);
  }

  void on_phase(RegistryState::Phase /*phase*/) override {
    if (!is_registry_open()) give_up(Event::Kind::failed, registry_closed());
  }

  // ---- The local queue ----

  Access access() const noexcept override { return target_.access; }

  void on_admitted(Admission how) override {
    assert(is_waiting_locally());
    phase_ = phase_ == Phase::keeping_place ? Phase::queued : Phase::asking;
    if (how == Admission::in_group) return ask_soon();
    if (how == Admission::after_holder && !waits_in_store()) {
      // Clients that only poll, as Spring does, need the key to stay free for a moment now and
      // then.
      const Time time = now();
      const Span gap = std::min(queue_.gap.owed(time), (deadline_.wait_ends - time) / 2);
      if (gap > Span::zero()) {
        // The key is free, so it is asked for even if the wait has ended by the time this fires.
        deadline_timer_.cancel();
        return send_at(time + gap);
      }
    }
    ask();
  }

  void on_behind_readers() override {
    assert(is_waiting_locally());
    if (access().exclusive() && !waits_in_store() && now() < deadline_.wait_ends) ask_soon();
  }

  void poll_by(Time time) override {
    assert(is_admitted());
    budget_.join(registry_->budgets.polls);
    if (next_send() != never && time < next_send()) send_at(time);
  }

  void on_verdict() override {
    pin();
    runtime().defer([this] {
      unpin();
      if (is_waiting_locally()) check_deadline(now(), true);
    });
  }

  bool has_place_in_store() const noexcept override { return waits_in_store(); }

  bool needs_this_name() const noexcept override { return role_ == Role::ordinary; }

  Time waiting_since() const noexcept override { return started_; }

  bool accepts_used_grant() const noexcept override {
    return access().exclusive() && !waits_in_store() && !adopts() && is_registry_open() &&
           registry_->settings.allows(Shortcut::receive_in_slice, terms_);
  }

  void on_used_grant(const Grant& grant) override {
    assert(phase_ == Phase::waiting_locally);
    stop_waiting();
    succeed(grant, now());
  }

  bool take_kept_grant(Time time) {
    queue_.returns.note_call(time);
    if (registry_->time_slices.empty()) return false;
    const bool accepts =
        role_ == Role::ordinary && time < deadline_.last_moment && accepts_used_grant();
    std::optional<Grant> grant = TimeSlice::take(*registry_, queue_, *target_.key, accepts, time);
    if (grant) succeed(std::move(*grant), time);
    return grant.has_value();
  }

  // ---- Asking the store ----

  void wake(Reason reason) override {
    assert(waits_in_store() || phase_ == Phase::ended);
    wake_up_ = std::max(wake_up_, std::optional(reason));
    ask_soon();
  }

  // If a newer request is in flight or has failed, this does nothing: the member will grant the
  // same value to the next request that reaches it.
  void amend_refusal(Outcome&& refusal) override {
    assert(waits_in_store());
    if (!request_.was_refused) return;
    const Time time = now();
    refusal.retry_after = std::min(refusal.retry_after, std::max(next_send(), time) - time);
    on_refusal(request_.sent, time, refusal);
  }

  void ask_soon() {
    if (std::exchange(ask_planned_, true)) return;
    pin();
    runtime().defer([this] {
      unpin();
      ask_planned_ = false;
      if (is_active()) ask();
    });
  }

  void on_due() override { ask(); }

  void ask() {
    assert(is_active());
    if (!is_registry_open()) return;  // on_phase() follows
    if (in_flight()) {
      if (!wake_up_) wake_up_ = Reason::recheck;
      return;
    }
    if (wake_up_ == Reason::grant && enter_handed_lock()) return;
    send();
    plan_deadline_check(request_.sent);
  }

  HandoverOffer make_offer() const noexcept {
    const Settings& settings = registry_->settings;
    const bool offers = is_admitted() && access().exclusive() && role_ == Role::ordinary &&
                        settings.allows(Shortcut::direct_handover, terms_);
    return offers ? HandoverOffer{terms_.lease, settings.retry_interval} : HandoverOffer();
  }

  // The message says that a release stored this waiter's value, but not when: it may have been
  // delayed for any time. The release did come after the request that made the offer, so the lease
  // is counted from when that was sent. If a renewal would be due by now, the waiter asks instead.
  bool enter_handed_lock() {
    const Time time = now();
    const Time lease_ends = terms_.deadline(offered_at_, offer_.lease);
    if (time >= std::min(after(offered_at_, offer_.lease / 3), lease_ends)) return false;
    // Nor does it say whether others wait. They probably do if the last release found any.
    const bool others_wait =
        target_.key->waiters_seen + registry_->settings.local_handoff > started_;
    enter({claim(), offered_at_, time, lease_ends, 0, false, others_wait});
    return true;
  }

  // A job must not run under the value of an unanswered request. A late copy of that request could
  // store the value again after the job, and a late copy of the job's release would then record its
  // success a second time. So the acquisition releases that value and takes a new one. It asks
  // again only once the release is answered, or its own former value could make the lock busy.
  bool must_change_value() const noexcept {
    return terms_.stops_at_mark && effect_ == Effect::unknown;
  }

  Call make_call(Time time) override {
    queue_.health.note_sent(time);
    request_ = {.sent = time,
                .keeps_place_only = !is_admitted(),
                .has_turn = std::exchange(wake_up_, std::nullopt) >= Reason::turn,
                .follows_own_release = target_.key->releases_in_flight > 0};
    if (must_change_value()) {
      return registry_->call(claim(), op::Release{.leaves_queue = may_be_queued,
                                                  .is_reported = false,
                                                  .precedes_acquire = true});
    }
    auto note = HoldNote::first(terms_);
    if (adopts()) {
      return registry_->call(claim(), op::Adopt{terms_.lease, terms_.fence, target_.previous},
                             std::move(note));
    }
    op::Acquire step{
        .lease = terms_.lease, .fence = terms_.fence, .stops_at_mark = terms_.stops_at_mark};
    if (!waits_in_store() && role_ != Role::tentative &&
        (time < deadline_.wait_ends || !is_admitted())) {
      phase_ = is_admitted() ? Phase::queued : Phase::keeping_place;
      offer_ = make_offer();
      offered_at_ = time;
    }
    if (waits_in_store()) {
      step.queueing = is_admitted() ? Queueing::join : Queueing::keep_place;
      step.waiter = {shared_from_this(), static_cast<Waiter*>(this)};
      step.next_attempt_in = poll_pause_ = next_poll_pause(time);
      step.offer = offer_;
      step.has_turn = request_.has_turn;
    } else if (!access().exclusive() || time < deadline_.wait_ends) {
      // If readers and permits ignored the queue, they could starve a writer or a heavy waiter.
      step.queueing = Queueing::give_way;
    }
    return registry_->call(claim(), std::move(step), std::move(note));
  }

  Span next_poll_pause(Time time) const noexcept {
    if (pace_) return pace_->longest_pause();
    const Span refresh = polls_for_its_name()
                             ? Span::zero()
                             : std::clamp(time - started_, first_refresh, last_refresh);
    return std::max({registry_->settings.retry_interval, refresh, budget_.shortest_pause()});
  }

  void on_outcome(Time sent, Outcome& outcome) override {
    if (phase_ == Phase::ended) {
      // The release that was sent on giving up may have overtaken this request.
      effect_ = outcome.held ? Effect::partial : outcome.failure.effect;
      if (effect_ != Effect::none) give_back();
      return;
    }
    if (must_change_value() && !outcome.failure) {
      queue_.health.note_abandoned();
      retire_value();
      return ask();
    }
    const Time received = now();
    const Time lease_ends = terms_.deadline(sent, terms_.lease);
    if (outcome.held && received >= lease_ends) {
      outcome.failure =
          outage(registry_->store.name() + ": the grant arrived after its lease", Effect::partial);
    }
    effect_ = std::max(effect_, outcome.failure.effect);
    request_.was_refused = !outcome.failure && !outcome.held;
    if (outcome.failure) return on_failure(received, outcome.failure);

    if (request_.keeps_place_only && queue_.is_anyone_asking()) {
      queue_.health.note_place_kept();
    } else {
      queue_.health.note_answer(sent, received);
    }
    if (!request_.keeps_place_only || !queue_.health.has_request_in_flight())
      queue_.announce_verdict();
    if (!outcome.held) return on_refusal(sent, received, outcome);
    if (!is_registry_open()) {
      effect_ = std::max(effect_, Effect::partial);
      return give_up(Event::Kind::failed, registry_closed());
    }
    enter({claim_, sent, received, lease_ends, outcome.token, outcome.may_be_queued,
           outcome.others_wait});
  }

  void enter(Grant grant) {
    assert(is_admitted());
    const Time time = grant.received;
    grant.stray = effect_ == Effect::unknown;
    grant.may_be_queued |= grant.stray;
    grant.offer = offer_;
    queue_.stop_asking(*this, after(time, registry_->settings.retry_interval));
    const bool was_woken = request_.has_turn || wake_up_ >= Reason::turn;
    if ((seen_ == Seen::refusal && !was_woken) || first_failure_) queue_.pass_on_grant(time);
    stop_waiting();
    succeed(std::move(grant), time);
  }

  void on_refusal(Time sent, Time time, const Outcome& outcome) {
    seen_ = Seen::refusal;
    found_reserved_ = outcome.is_reserved;
    queue_.gap.end_run();
    if (outcome.retire) {
      effect_ = std::max(effect_, Effect::partial);
      retire_value();
    }
    if (outcome.marked) return give_up(Event::Kind::busy, {}, sent);
    // The request may have overtaken this registry's own release, on another connection. A caller
    // that has just unlocked must not be told that the lock is busy because of that.
    if (request_.follows_own_release && !waits_in_store() && time < deadline_.answer_by) {
      deadline_timer_.set(deadline_.last_moment, [this] { check_deadline(now()); });
      return send_after_backoff();
    }
    if (!waits_in_store()) return give_up(Event::Kind::busy);
    if (time >= deadline_.wait_ends) return check_deadline(time);
    backoff_.reset();
    if ((wake_up_ && !ask_planned_) || outcome.ask_again) return ask();
    if (pace_) {
      budget_.leave();
      return send_at(pace_->next_poll(time, outcome));
    }
    join_budget();
    Span pause = poll_pause_;
    if (polls_for_its_name()) {
      const Span wanted = std::min(registry_->settings.retry_interval, outcome.retry_after);
      pause = std::min(pause, std::max(wanted, budget_.shortest_pause()));
    }
    // Waiters that arrived together would otherwise use the budget up in bursts.
    Time next = after(time, pause > registry_->settings.retry_interval ? jitter(pause) : pause);
    // Request::deadline leaves no time to ask once more after the wait.
    if (sent < deadline_.last_moment - answer_life)
      next = std::min(next, deadline_.last_moment - answer_life / 2);
    send_at(next);
    plan_deadline_check(time);
  }

  void on_failure(Time time, const Failure& failure) {
    if (failure.waited_for_start) {
      deadline_.allow_for_setup(*registry_);
      queue_.health.note_abandoned();
      return ask();
    }
    const bool has_time = deadline_.wait_ends != never && time < deadline_.wait_ends;
    const bool retries = failure.transient || (failure.never_reached && has_time);
    if (!retries) {
      queue_.health.note_abandoned();
      return give_up(Event::Kind::failed, failure);
    }
    // The first failure may only be an idle connection that the server had dropped.
    const bool is_first = !first_failure_;
    if (is_first) first_failure_ = failure;
    if (is_first && time < deadline_.answer_by) {
      queue_.health.note_abandoned();
      return ask();
    }
    queue_.health.note_outage(failure);
    queue_.announce_verdict();
    if (role_ == Role::tentative) return give_up(Event::Kind::failed, failure);
    join_budget();
    send_after_backoff();
    check_deadline(time);
  }

  void join_budget() noexcept {
    RepeatBudgets& budgets = registry_->budgets;
    budget_.join(polls_for_its_name() ? budgets.polls : budgets.refreshes);
  }

  // ---- Deadlines ----

  // When a wait without a timeout fails, if the outage goes on. A restart's grace has a known end,
  // so it does not count.
  Time outage_ends_wait() const noexcept {
    const Failure* outage = queue_.health.outage();
    return after(std::max({started_, queue_.health.silent_since(),
                           outage != nullptr ? outage->grants_resume : Time()}),
                 registry_->settings.outage_limit);
  }

  void plan_deadline_check(Time time, bool had_verdict = false) {
    Time next = in_flight() && is_admitted() ? deadline_.answer_by : deadline_.wait_ends;
    // Nobody tells the waiters of an outage, because there may be very many. Each looks for itself,
    // at the earliest time at which an outage could end its wait.
    if (next == never && (!is_admitted() || queue_.health.outage() != nullptr)) {
      next = outage_ends_wait();
      if (next == never || (next <= time && queue_.health.outage() == nullptr)) {
        next = after(time, std::max(registry_->settings.outage_limit, millis(250)));
        if (queue_.health.silent_since() != never && !had_verdict) queue_.await_verdict(*this);
      }
    }
    deadline_timer_.set(next, [this] { check_deadline(now()); });
  }

  // Gives up if the time has come. `had_verdict`: the store has answered since the wait ended.
  void check_deadline(Time time, bool had_verdict = false) {
    assert(is_active());
    const Failure* outage = queue_.health.outage();
    if (time < deadline_.wait_ends) {
      const bool bore_enough =
          deadline_.wait_ends == never && outage != nullptr && time >= outage_ends_wait();
      return bore_enough ? give_up(Event::Kind::failed, *outage)
                         : plan_deadline_check(time, had_verdict);
    }
    if (!is_admitted()) {
      // A grant that is only being kept does not make the lock busy.
      queue_.stop_keeping();
      if (!is_active() || is_admitted()) return;
      if (queue_.is_held()) return give_up(Event::Kind::busy);
    }
    const bool is_outdated =
        outage == nullptr && found_busy() && queue_.is_anyone_asking() &&
        queue_.health.last_answered() < std::max(started_, deadline_.wait_ends) - answer_life;
    if (is_outdated && time < deadline_.last_moment) return ask_once_more(time);
    if (is_outdated && time >= after(queue_.health.silent_since(), answer_life / 3)) {
      return give_up(Event::Kind::failed, registry_->silence());
    }
    // "Busy" is said only when it is known. While a request is on its way, that means waiting.
    const bool undecided =
        is_admitted() ? in_flight() || ask_planned_
                      : queue_.health.has_request_in_flight() && outage == nullptr && !had_verdict;
    if (undecided && outage == nullptr && seen_ != Seen::refusal) {
      deadline_.allow_for_setup(*registry_);
    }
    if (undecided && time < deadline_.answer_by) {
      if (!is_admitted()) queue_.await_verdict(*this);
      return deadline_timer_.set(deadline_.answer_by, [this] { check_deadline(now()); });
    }
    if (outage != nullptr) return give_up(Event::Kind::failed, *outage);
    const Span long_silence = found_busy() ? registry_->settings.io_timeout / 2 : Span::zero();
    if (undecided && time >= after(queue_.health.silent_since(), long_silence)) {
      return give_up(Event::Kind::failed, first_failure_ ? first_failure_ : registry_->silence());
    }
    give_up(Event::Kind::busy);
  }

  // The wait is over, but the lock may have come free unannounced since the last answer.
  void ask_once_more(Time time) {
    const Time asked =
        std::min(queue_.health.silent_since(), std::max(started_, deadline_.wait_ends));
    deadline_.allow_answer_until(after(asked, registry_->settings.io_timeout / 2));
    if (seen_ != Seen::refusal) deadline_.allow_for_setup(*registry_);
    if (time >= deadline_.answer_by) {
      return give_up(Event::Kind::failed, first_failure_ ? first_failure_ : registry_->silence());
    }
    deadline_timer_.set(deadline_.answer_by, [this] { check_deadline(now()); });
    if (is_admitted()) return in_flight() ? void() : send();
    queue_.await_verdict(*this);
    queue_.poll_first(time);
  }

  // ---- The end ----

  void succeed(Grant grant, Time time) {
    phase_ = Phase::ended;
    auto hold = Hold::start(registry_, queue_, terms_, std::move(grant), time, time - started_);
    if (role_ == Role::ordinary) hold->announce();
    std::exchange(done_, nullptr)({Holds(std::move(hold))});
  }

  // Takes the failure by value, because leaving the queue may clear the queue's copy.
  void give_up(Event::Kind kind, Failure failure = {}, Time marked_after = {}) {
    assert(is_active());
    const bool was_admitted = is_admitted();
    const Time next_poll = next_send() != never ? next_send() : now();
    stop_waiting();
    if (in_flight()) queue_.health.note_abandoned();
    if (in_flight() || effect_ != Effect::none || may_be_queued) give_back();
    phase_ = Phase::ended;
    if (was_admitted) {
      queue_.stop_asking(*this, next_poll);
      queue_.leave(access(), nullptr);
    } else {
      queue_.withdraw(*this);
    }
    conclude(kind, std::move(failure), marked_after);
  }

  // Removes whatever this acquisition's requests may have left in the store.
  void give_back() {
    Release::run(registry_, {.claim = claim(),
                             .lease = terms_.lease,
                             .leaves_queue = may_be_queued,
                             .offer = offer_,
                             .sweep = std::exchange(effect_, Effect::none) == Effect::unknown});
  }

  // Gives the present value back, so that the next request has a new one. Requires that the store
  // has no HandoverOffer for this value, or a hand-over to it would be taken for one to the next.
  void retire_value() {
    give_back();
    claim_ = nullptr;
  }

  void stop_waiting() {
    is_waiting = false;
    store_state = nullptr;
    ListHook<LocalQueue::Overdue>::unlink();
    deadline_timer_.cancel();
    if (role_ == Role::ordinary) --registry_->stats.waiting;
    end();
  }

  void conclude(Event::Kind kind, Failure failure, Time marked_after = {}) {
    phase_ = Phase::ended;
    if (role_ == Role::ordinary)
      registry_->note_unacquired(kind, *claim(), now() - started_, failure);
    std::exchange(done_, nullptr)({{}, about(target_.key->text, std::move(failure)), marked_after});
  }

  LocalQueue& queue_;
  Target target_;
  const Terms terms_;
  const Role role_;
  Phase phase_ = Phase::created;
  Done done_;
  std::shared_ptr<const Claim> claim_;
  Time started_{};
  Deadline deadline_;
  Timer deadline_timer_;
  Span poll_pause_{};             // what the last request told the store
  Effect effect_ = Effect::none;  // what the requests may have left in the store
  Failure first_failure_;
  std::optional<StandbyPace> pace_;
  HandoverOffer offer_;
  Time offered_at_{};
  Seen seen_ = Seen::nothing;
  // The strongest since the last request was sent. It makes a refusal of that request stale.
  std::optional<Reason> wake_up_;
  bool found_reserved_ = false;
  bool ask_planned_ = false;  // by ask_soon()
  struct {
    Time sent{};
    bool keeps_place_only = false, has_turn = false, follows_own_release = false;
    bool was_refused = false;
  } request_;  // the last one
};

}  // namespace REDISLOCK_NAMESPACE::detail
