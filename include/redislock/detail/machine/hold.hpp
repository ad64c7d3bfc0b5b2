#pragma once

#include <algorithm>
#include <atomic>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <utility>

#include "redislock/detail/machine/bounded_call.hpp"
#include "redislock/detail/machine/hold_note.hpp"
#include "redislock/detail/machine/lost_hold_notice.hpp"
#include "redislock/detail/machine/time_slice.hpp"

namespace REDISLOCK_NAMESPACE::detail {

// One grant of one name, from the grant to the unlock: its lease clock, its renewal and its loss.
// Every kind of lock holds through this. Used under the ClientLock, except where it says otherwise.
//
//   From   Event                                                       To
//   held   its deadline passes, the store denies it, or close()        lost
//   held   an unlock or detach()                                       over
//   lost   an unlock                                                   over
class Hold final : public RetryingCall, private LocalQueue::Holder {
 public:
  using Done = std::function<void(Failure)>;
  using Unlocked = std::function<void(UnlockStatus)>;

  // The queue must live until unlock() or detach(). The hold is in no event or statistic before
  // announce() is called.
  static std::shared_ptr<Hold> start(std::shared_ptr<RegistryState> registry, LocalQueue& queue,
                                     const Terms& terms, Grant grant, Time now, Span waited) {
    auto hold =
        std::make_shared<Hold>(std::move(registry), queue, terms, std::move(grant), now, waited);
    hold->begin();
    hold->registry_->open_holds.push_back(hold->open_);
    queue.add(*hold);
    hold->plan_renewal(hold->grant_.sent);
    // The grant may come from a server that was replaced while the answer was on its way.
    if (hold->grant_.sent < hold->registry_->last_doubt) hold->ask_for_confirmation(now);
    return hold;
  }

  Hold(std::shared_ptr<RegistryState> registry, LocalQueue& queue, const Terms& terms, Grant grant,
       Time now, Span waited)
      : RetryingCall(std::move(registry), terms.lease / 16),
        queue_(queue),
        terms_(terms),
        grant_(std::move(grant)),
        open_(now),
        waited_(waited),
        longest_lease_(terms.lease),
        lease_end_(grant_.deadline),
        deadline_(grant_.deadline),
        token_(grant_.token),
        note_(terms.label),
        expiry_timer_(runtime()),
        waiter_timer_(runtime()) {}

  // ---- Safe anywhere ----

  const Terms& terms() const noexcept { return terms_; }
  bool belongs_to(const Runtime& client) const noexcept { return &client == &runtime(); }
  bool belongs_to(const RegistryState& registry) const noexcept {
    return &registry == registry_.get();
  }
  // It is in the past once the hold is lost or over.
  Time deadline() const noexcept { return deadline_.load(); }
  // Zero until a token has been fetched. It never changes after that.
  std::uint64_t token() const noexcept { return token_.load(); }

  // ---- Under the ClientLock ----

  // A downgrade replaces the claim. The claim of a hold that no thread owns is safe anywhere.
  const Claim& claim() const noexcept { return *grant_.claim; }

  // Requires that check() has just returned true.
  void announce() {
    assert(!announced_ && state_ == State::held);
    announced_ = true;
    ++registry_->stats.acquired;
    ++registry_->stats.held;
    emit(Event::Kind::acquired, {});
  }

  // The same for a caller that has not waited as long as the acquisition has.
  void announce(Span waited) {
    waited_ = waited;
    announce();
  }

  // Whether the lock is still held. Once this is false it stays false.
  bool check() { return check_at(now()); }

  // Why an operation on the hold fails, if it does.
  Failure failure() {
    if (check()) return {};
    if (state_ == State::lost) return about(claim().key().text, {Errc::lost, loss_});
    return about(claim().key().text, {Errc::not_owner, "it has been unlocked"});
  }

  // `signal` is stopped, on a worker thread, if the hold is lost.
  void set_loss_signal(std::stop_source signal) noexcept { loss_signal_ = std::move(signal); }

  // This and fence() fail at `give_up_at`, if that comes before io_timeout has passed.
  void renew(Span lease, Done done, Time give_up_at = never) {
    if (!check()) return done(failure());
    longest_lease_ = std::max(longest_lease_, lease);
    const Time sent = now();
    const auto note = note_if_due(sent, lease);
    ask_store(
        op::Renew{lease}, note, std::move(done),
        [this, sent, lease, note](const Outcome& /*outcome*/) { extend(sent, lease, note); },
        give_up_at);
  }

  void set_label(Label label, Done done) {
    if (!check()) return done(failure());
    note_.set_label(std::move(label));
    send_note(std::move(done));
  }

  // Says which lock the holder's thread is waiting for, or null. If the store does not hear of it
  // now, it does with the next renewal.
  void set_awaited(std::shared_ptr<const LockKey> key) {
    if (check() && note_.set_awaited(std::move(key))) send_note([](const Failure&) {});
  }

  // Turns a write hold into a read hold. The reader has a new value, so that no delayed request of
  // the writer can remove a key in which there are readers. If the store's answer is missing, other
  // readers may be inside already, so the write hold counts as lost.
  void downgrade(Done done) {
    if (!check()) return done(failure());
    assert(claim().access().exclusive());
    reader_claim_ = registry_->make_claim(claim().shared_key(), shared_access);
    const op::Adopt step{.previous = std::string(claim().value()), .downgrades = true};
    auto note = note_.was_sent() ? make_note(now(), {}) : nullptr;
    BoundedCall::run(registry_, registry_->call(reader_claim_, step, std::move(note)),
                     [this, self = shared_from_this(), done = std::move(done)](Outcome&& outcome) {
                       if (outcome.failure.code == Errc::unsupported) {
                         reader_claim_ = nullptr;
                         return done(std::move(outcome.failure));
                       }
                       if (check()) conclude_downgrade(outcome);
                       done(failure());
                     });
  }

  // Fetches the fencing token, unless the hold has one.
  void fence(Done done, Time give_up_at = never) {
    if (!check() || token() != 0) return done(failure());
    ask_store(
        op::Fence{}, nullptr, std::move(done),
        [this](const Outcome& outcome) {
          if (token() == 0) token_ = outcome.token;
        },
        give_up_at);
  }

  void raise_min_hold(Span span) noexcept { min_hold_ = std::max(min_hold_, span); }

  // Ends the hold and lets the local queue move on. `done` may be empty, and follows within
  // io_timeout. A hold that its caller never received is `unused`, and is not kept for its
  // min_hold.
  void unlock(Unlocked done, bool unused = false) {
    const Time time = now();
    const bool held = check_at(time);
    finish(time);
    if (held && pass_on_in_slice(time)) return done ? done(UnlockStatus::released) : void();
    Release::Order order = release_order();
    if (held && !unused) order.keep_until = after(open_.started, min_hold_);
    release(std::move(order), std::move(done));
    // The next waiter's request travels right behind the release.
    queue_.leave(claim().access(), this);
  }

  // The same, but for `span` the key stays, with a mark that waiters can stop at. `done` follows
  // within the lease. The local queue moves on only after it, and must live until then. If
  // `mark_ends` is set, the key stays until the store's clock shows that instead.
  void unlock_leaving_mark(Span span, Unlocked done, Span mark_ends = {}) {
    if (!check()) return unlock(std::move(done));
    const Time time = now();
    finish(time);
    Release::Order order = release_order();
    order.keep_until = std::max(after(open_.started, terms_.min_hold), after(time, span));
    order.leaves_mark = true;
    order.await_answer_until = lease_end_;
    order.mark_ends = mark_ends;
    release(std::move(order), [this, done = std::move(done)](UnlockStatus status) {
      done(status);
      queue_.leave(claim().access(), this);
    });
  }

  // Ends a hold that check() has just confirmed, and leaves the lock held for somebody to adopt.
  void detach() {
    assert(state_ == State::held);
    finish(now());
    emit(Event::Kind::detached, held_for_);
    queue_.leave(claim().access(), this);
  }

  // Gives a detached hold the value that belongs in its ticket. That needs the store only if a
  // stray acquire may still land, or a queue entry may be left. Either could bring the old value
  // back, and the ticket would work twice.
  void prepare_ticket(Done done) {
    assert(state_ == State::over);
    ticket_claim_ = grant_.claim;
    if (!grant_.may_be_queued) return done({});
    replace_ticket_value(release_order(), std::move(done));
  }
  // These two follow prepare_ticket(). The first is safe anywhere.
  const Claim& ticket_claim() const noexcept { return *ticket_claim_; }
  void discard_ticket() {
    Release::run(registry_,
                 {.claim = ticket_claim_, .lease = longest_lease_, .sweep = grant_.may_be_queued});
  }

 private:
  enum class State { held, lost, over };

  // The key stays, because the holder may still be inside.
  void on_phase(RegistryState::Phase phase) override {
    if (phase == RegistryState::Phase::closed && check()) lose("its registry was closed");
  }

  bool is_lost() const noexcept { return state_ == State::lost; }

  bool check_at(Time time) {
    runtime().assert_locked();
    if (state_ == State::held && time >= deadline()) {
      lose(doubt_.confirm_by < lease_end_ ? doubt_.reason : "its lease ran out");
    }
    return state_ == State::held;
  }

  void finish(Time time) {
    assert(state_ != State::over);
    held_for_ = time - open_.started;
    if (is_lost() && announced_) --registry_->stats.lost_not_unlocked;
    stop_clock(State::over);
    waiter_timer_.cancel();
    withdraw_notice();
    open_.unlink();
    if (registry_->open_holds.empty()) registry_->quieter.notify_all();
  }

  Release::Order release_order() const { return Release::order_for(grant_, longest_lease_); }

  void release(Release::Order order, Unlocked done) {
    order.has_note = note_.was_sent();
    unlocked_ = std::move(done);
    pin();
    Release::run(registry_, std::move(order), [this](UnlockStatus status, const Failure& failure) {
      unpin();
      status = loss_.empty() ? conclude(status, failure) : UnlockStatus::lost;
      if (unlocked_) std::exchange(unlocked_, nullptr)(status);
    });
    if (!reader_claim_) return;
    // A downgrade may have taken effect, or may still do so.
    Release::run(registry_, {.claim = reader_claim_,
                             .lease = longest_lease_,
                             .sweep = true,
                             .has_note = note_.was_sent()});
  }

  void stop_clock(State next) {
    if (std::exchange(state_, next) != State::held) return;
    if (announced_) --registry_->stats.held;
    deadline_ = Time{};
    expiry_timer_.cancel();
    end();
  }

  void lose(const char* reason) {
    assert(state_ == State::held);
    stop_clock(State::lost);
    if (announced_) ++registry_->stats.lost_not_unlocked;
    ++registry_->losses;
    report_loss(reason, now() - open_.started);
  }

  void report_loss(const char* reason, Span held_for) {
    loss_ = std::string("lost, because ") + reason;
    if (renewal_failure_) loss_ += " (renewal failed: " + renewal_failure_.message + ")";
    if (announced_) ++registry_->stats.lost;
    emit(Event::Kind::lost, held_for, {Errc::lost, loss_});
    if (!loss_signal_.stop_possible()) return;
    runtime().post(WorkerKind::loss_signal,
                   [signal = loss_signal_, promised = std::make_shared<CallbackGate::Pass>(
                                               registry_->callbacks)]() mutable {
                     // The token is stopped even if close() has stopped waiting for it, because a
                     // holder that is still inside must learn of the loss.
                     CallbackGate::Pass pass = std::move(*promised);
                     static_cast<void>(pass.start());
                     signal.request_stop();
                   });
  }

  void conclude_downgrade(const Outcome& outcome) {
    if (outcome.failure) {
      renewal_failure_ = outcome.failure;
      return lose("its downgrade was not confirmed");
    }
    if (!outcome.held) return lose(taken_away);
    if (grant_.may_be_queued) retire(release_order());
    grant_.stray = grant_.may_be_queued = false;
    grant_.claim = std::exchange(reader_claim_, nullptr);
    queue_.downgrade();
  }

  // `former` releases the present value. If a late acquire brought that back, a stray copy of this
  // request would bring the new one back too, which is then replaced in its turn.
  void replace_ticket_value(const Release::Order& former, Done done) {
    ticket_claim_ = registry_->make_claim(claim().shared_key(), claim().access());
    const op::Adopt step{.lease = std::max(lease_end_ - now(), millis(1)),
                         .previous = std::string(former.claim->value())};
    BoundedCall::run(
        registry_, registry_->call(ticket_claim_, step),
        [this, self = shared_from_this(), former, done = std::move(done)](Outcome&& outcome) {
          retire(former);
          if (outcome.held && outcome.has_stray_copy) {
            return replace_ticket_value(
                {.claim = ticket_claim_, .lease = longest_lease_, .sweep = true}, done);
          }
          if (outcome.held || outcome.failure) return done(std::move(outcome.failure));
          done(about(claim().key().text, {Errc::lost, std::string("lost, because ") + taken_away}));
        });
  }

  // Removes what a former value may have left in the store, once the hold has another.
  void retire(Release::Order former) {
    former.is_replaced = true;
    Release::run(registry_, std::move(former));
  }

  // Leaves the rest of the lease to another hold of this registry, if that is possible. That hold
  // gets the same value, so it would inherit a note.
  bool pass_on_in_slice(Time time) {
    if (!claim().access().exclusive() || !queue_.has_admitted_only_one() || note_.was_sent() ||
        is_in_doubt() || longest_lease_ != terms_.lease || min_hold_ > Span::zero() ||
        !registry_->settings.allows(Shortcut::pass_on_in_slice, terms_)) {
      return false;
    }
    grant_.deadline = lease_end_;
    grant_.token = 0;
    if (!TimeSlice::goes_on(*registry_, queue_, grant_, time)) return false;
    emit(Event::Kind::released, held_for_);
    TimeSlice::pass_on(registry_, queue_, *this, grant_, time);
    return true;
  }

  // Reports the end of a hold that was valid when it was unlocked.
  UnlockStatus conclude(UnlockStatus status, const Failure& failure) {
    // The key may have been lost during the hold, or have expired while the release was on its way.
    if (status == UnlockStatus::lost && now() >= lease_end_) status = UnlockStatus::unknown;
    if (status == UnlockStatus::lost) {
      report_loss(taken_away, held_for_);
    } else {
      emit(status == UnlockStatus::released ? Event::Kind::released : Event::Kind::unknown,
           held_for_, failure);
    }
    return status;
  }

  // Runs a step for a waiting user. `on_confirmed` runs only if the hold is confirmed in time.
  template <class F>
  void ask_store(Call::Step step, std::shared_ptr<const Note> note, Done done, F on_confirmed,
                 Time give_up_at = never) {
    BoundedCall::run(
        registry_, registry_->call(grant_.claim, std::move(step), std::move(note)),
        [this, self = shared_from_this(), asked = claim().access(), done = std::move(done),
         on_confirmed = std::move(on_confirmed)](Outcome&& outcome) {
          if (confirms(outcome, asked)) on_confirmed(outcome);
          done(check() ? std::move(outcome.failure) : failure());
        },
        give_up_at);
  }

  // Whether the store says that the lock is still held, and says so before the lease has ended.
  // `asked` is the access that the hold had when it sent the request.
  bool confirms(Outcome& outcome, Access asked) {
    if (!check() || outcome.failure) return false;
    if (outcome.held) return true;
    if (reader_claim_ || asked != claim().access()) {
      outcome.failure = outage("a downgrade overtook the request");
    } else {
      lose(taken_away);
    }
    return false;
  }

  void extend(Time sent, Span lease, const std::shared_ptr<const Note>& note) {
    lease_end_ = std::max(lease_end_, terms_.deadline(sent, lease));
    deadline_ = std::min(lease_end_, doubt_.confirm_by);
    if (note) note_.confirm(sent, *note);
  }

  // ---- When the store may have forgotten the key ----

  bool is_in_doubt() const noexcept { return doubt_.since > Time(); }

  void on_doubt(const KeysInDoubt& keys) override {
    if (!keys.includes(claim().key().text)) return;
    if (keys.confirm_by < deadline()) {
      deadline_ = doubt_.confirm_by = keys.confirm_by;
      doubt_.reason = keys.reason;
      ++registry_->losses;
    }
    if (check()) ask_for_confirmation(registry_->last_doubt);
  }

  // The question is a renewal, which never writes a key that is missing.
  void ask_for_confirmation(Time time) {
    doubt_.since = time;
    in_flight() ? watch_expiry() : send_at(time);
  }

  // ---- Callers of the same registry that wait behind it ----

  static constexpr Span check_interval = millis(1'000), longest_interval = millis(10'000);

  // Callers that wait behind this hold send the store nothing, so only these checks show that a
  // hung holder keeps them waiting. Most holds end within a second, and cost only a timer.
  void on_waiters() override {
    if (state_ == State::over || waiter_timer_.time() != never) return;
    waiters_since_ = now();
    // A check may send a note, and a hold with a note ends its time slice.
    const Span first_check = std::max(check_interval, registry_->settings.local_handoff);
    waiter_timer_.set(after(waiters_since_, first_check), [this] { check_waiters(); });
  }

  void check_waiters() {
    const std::size_t count = queue_.unseen_waiters();
    if (check() && note_.set_local_waiters(count)) send_note([](const Failure&) {});
    if (!queue_.has_waiters()) return withdraw_notice();
    const Time time = now();
    // A holder that has only just lost its lock gets until the next check to unlock.
    const bool stays_lost = std::exchange(was_lost_, is_lost());
    if (stays_lost) show_notice();
    const Span wait = time - waiters_since_;
    const Span long_wait = std::clamp(terms_.lease, millis(3'000), millis(10'000));
    const bool is_long = wait >= long_wait && queue_.first_waiter_needs_this_name();
    if ((stays_lost || is_long) && !std::exchange(has_warned_, true)) warn_of_waiters();
    waiter_timer_.set(time + std::clamp(wait / 64, check_interval, longest_interval),
                      [this] { check_waiters(); });
  }

  void show_notice() {
    const LockKey& key = claim().key();
    if (notice_ || key.prefix().empty()) return;  // list() needs a prefix
    notice_ = std::make_unique<LostHoldNotice>(registry_, queue_, key, note_.label(), open_.started,
                                               terms_.lease);
  }
  void withdraw_notice() {
    if (notice_) std::exchange(notice_, nullptr)->withdraw();
  }

  void warn_of_waiters() {
    if (terms_.notice > Span::zero() && !is_lost()) return;  // a leader's term is meant to last
    const Span age = now() - open_.started;
    std::string text =
        "callers of this registry are waiting behind its hold " + std::string(claim().value());
    if (note_.label()) text += " (" + quote(*note_.label()) + ")";
    text += ", which began " + std::to_string(age / millis(1'000)) + " s ago";
    text += is_lost() ? " and is lost, but has not been unlocked"
                      : "; its holder may hang, or be waiting for itself";
    emit(Event::Kind::warning, age, {Errc::unavailable, std::move(text)});
  }

  // ---- The note ----

  // `lease` is what the request with the note asks for.
  std::shared_ptr<const Note> make_note(Time time, Span lease) {
    return note_.make(time - open_.started, std::max({lease, terms_.lease, deadline() - time}));
  }
  std::shared_ptr<const Note> note_if_due(Time time, Span lease) {
    return note_.is_due(after(time, lease)) ? make_note(time, lease) : nullptr;
  }
  void send_note(Done done) {
    ask_store(op::Renew{}, make_note(now(), {}), std::move(done), [](const Outcome&) {});
  }

  // ---- Automatic renewal ----

  bool renews_at(Time time) const noexcept {
    return terms_.auto_renew && time < after(open_.started, terms_.max_hold);
  }

  void plan_renewal(Time last) {
    // Times on a common grid let many holds share one write to the socket.
    const Span grid = std::min(terms_.lease / 30, millis(100));
    Time due = after(last, terms_.lease / 3);
    due -= due.time_since_epoch() % grid;
    if (!renews_at(due)) return watch_expiry();
    // The renewal comes before the deadline, so a hold that ends soon needs only this one timer.
    expiry_timer_.cancel();
    send_at(due);
  }

  void watch_expiry() {
    expiry_timer_.set(deadline(), [this] {
      if (check()) watch_expiry();
    });
  }

  void on_due() override {
    if (!check()) return;
    watch_expiry();
    send();
  }

  Call make_call(Time time) override {
    // A hold that does not renew itself asks only to end a doubt, and gains no time from that.
    const Span gain = !is_in_doubt() || renews_at(time) ? terms_.lease : Span::zero();
    // A server that was restored from a snapshot may have the key with an earlier end.
    const Span lease =
        is_in_doubt() ? std::max(gain, lease_to_rely_on(lease_end_ - time + terms_.notice)) : gain;
    // All holds may be asking at once, and a note would triple the server's work. It can wait.
    renewal_ = {claim().access(), gain, is_in_doubt() ? nullptr : note_if_due(time, lease)};
    return registry_->call(grant_.claim, op::Renew{lease}, renewal_.note);
  }

  void on_outcome(Time sent, Outcome& outcome) override {
    if (confirms(outcome, renewal_.access)) {
      renewal_failure_ = {};
      backoff_.reset();
      budget_.leave();
      if (sent >= doubt_.since) doubt_ = {};
      extend(sent, renewal_.gain, std::exchange(renewal_.note, nullptr));
      is_in_doubt() ? send() : plan_renewal(sent);
    } else if (state_ == State::held) {
      if (!renewal_failure_)
        emit(Event::Kind::renew_failed, now() - open_.started, outcome.failure);
      renewal_failure_ = std::move(outcome.failure);
      budget_.join(registry_->budgets.renewals);
      send_after_backoff(terms_.lease / 16);
      if (!renews_at(next_send()) && !is_in_doubt()) stop_sending();
    }
  }

  void emit(Event::Kind kind, Span held_for, const Failure& failure = {}) const {
    if (announced_) registry_->emit(kind, claim(), note_.label(), waited_, held_for, failure);
  }

  LocalQueue& queue_;
  const Terms terms_;
  Span min_hold_ = terms_.min_hold;
  Grant grant_;
  RegistryState::OpenHold open_;
  Span waited_;
  Span longest_lease_;  // that the store may have been asked for
  State state_ = State::held;
  bool announced_ = false;
  Time lease_end_;
  std::atomic<Time> deadline_;  // the earlier of `lease_end_` and the doubt's limit
  // Set from the news that the store may have forgotten the key until the store confirms the hold.
  struct Doubt {
    Time since{}, confirm_by = never;
    const char* reason = "";
  } doubt_;
  std::atomic<std::uint64_t> token_;
  HoldNote note_;
  Timer expiry_timer_;
  struct {
    Access access;
    Span gain{};
    std::shared_ptr<const Note> note;
  } renewal_;                                  // what the last automatic renewal was sent with
  std::shared_ptr<const Claim> reader_claim_;  // of a downgrade, until it is confirmed
  Failure renewal_failure_;
  std::string loss_;  // why it was lost
  std::stop_source loss_signal_{std::nostopstate};
  // These are for the checks on its waiters.
  Timer waiter_timer_;
  Time waiters_since_{};
  bool was_lost_ = false, has_warned_ = false;
  std::unique_ptr<LostHoldNotice> notice_;
  // These are set when the hold ends.
  Span held_for_{};
  Unlocked unlocked_;
  std::shared_ptr<const Claim> ticket_claim_;
};

}  // namespace REDISLOCK_NAMESPACE::detail
