#pragma once

#include <algorithm>
#include <chrono>
#include <memory>
#include <string_view>
#include <utility>

#include "redislock/detail/recipe/job_attempt.hpp"
#include "redislock/every.hpp"

namespace REDISLOCK_NAMESPACE::detail {

// An Every, checked. Its times count from the Unix epoch.
struct Periods {
  explicit Periods(const Every& every)
      : length(
            millis(to_millis(std::min(checked_positive(every.period, "period"), longest_lease)))),
        offset(millis(to_millis(every.offset.get() % length))) {}

  // When the period ends that `time` is in.
  Span end_of(Span time) const noexcept {
    const Span into = (time - offset) % length;
    return time - into + (into < Span::zero() ? Span::zero() : length);
  }
  // A caller that comes no more than this before a period is taken to mean that period.
  Span earliness() const noexcept { return std::min<Span>(length / 4, std::chrono::minutes(1)); }

  Span length, offset;
};

// One call of run_once() with Every. It is a JobAttempt whose mark lasts until the end of a period.
// That end is read from the store's clock and kept by it, so no client's clock can shift it. Used
// under the ClientLock.
//
//   It is                 Until                        Then it
//   asking                it gets the lock             reads the clock
//   asking                it finds a mark              ends, or reads the mark if it may be early
//   reading the clock     the store answers            ends with the hold
//   reading the mark      the store answers            ends, or sleeps if the mark ends soon
//   sleeping              the mark has ended           asks again
class PeriodicAttempt final : public Machine, public Acquirer {
 public:
  PeriodicAttempt(std::shared_ptr<RegistryState> registry, Target target, Terms terms,
                  Periods periods)
      : Machine(std::move(registry)),
        target_(std::move(target)),
        terms_(std::move(terms)),
        periods_(periods),
        timer_(runtime()) {}

  void start(Done done) override {
    join_registry();
    done_ = std::move(done);
    started_ = now();
    last_moment_ = terms_.last_moment(started_);
    wait_ends_ = std::min(after(started_, terms_.wait), last_moment_);
    ask();
  }

  void cancel() override {
    is_cancelled_ = true;
    if (attempt_) return std::shared_ptr(attempt_)->cancel();
    if (done_) give_up({});
  }
  std::shared_ptr<const LockKey> awaited() const override { return target_.key; }

  // These two are safe anywhere once the attempt has completed. The second requires a hold.
  bool was_done_before() const noexcept { return was_done_before_; }
  Span period_end() const noexcept { return periods_.end_of(clock_); }

  // Ends the hold that this attempt got. If the period is over by now, the mark is gone at once.
  void succeed(Hold& hold, Hold::Unlocked done) const {
    const Span end = std::max(period_end(), clock_ + terms_.min_hold);
    hold.unlock_leaving_mark({}, std::move(done), end);
  }

 private:
  void on_phase(RegistryState::Phase /*phase*/) override {
    if (!attempt_ && !registry_->admits(terms_)) give_up(registry_closed());
  }

  void ask() {
    Terms terms = terms_;
    if (wait_ends_ != never) terms.wait = wait_ends_ - now();
    const auto attempt = attempt_ =
        std::make_shared<JobAttempt>(registry_, target_, terms, periods_.length);
    if (is_cancelled_) attempt->cancel();
    attempt->start([this](Result result) {
      // The attempt is still running, so it must outlive this call.
      runtime().defer([ended = attempt_] {});
      const bool found_mark = std::exchange(attempt_, nullptr)->was_done_before();
      holds_ = std::move(result.holds);
      if (!holds_.empty()) return read_clock();
      if (!found_mark) return give_up(std::move(result.failure));
      now() < patience_ends() ? read_mark() : end_as_done_before();
    });
  }

  // It asks as the holder, so that on a quorum only the members that have granted the lock answer.
  // The others may be so far behind that they still count the last period.
  void read_clock() {
    send(holds_[0].claim().value(), op::Renew{.reads_clock = true}, [this](const Outcome& outcome) {
      const bool has_time = now() < wait_ends_;
      if (!holds_[0].check() || (!outcome.held && !outcome.failure)) {
        if (!has_time)
          return give_up(about(target_.key->text, {Errc::lost, "lost before the job began"}));
        std::exchange(holds_, {})[0].unlock(nullptr, true);
        return ask();
      }
      if (outcome.failure.transient && has_time) return read_clock();
      if (outcome.failure) return give_up(outcome.failure);
      clock_ = outcome.clock;
      finish({std::exchange(holds_, {})});
    });
  }

  // A mark that ends by this time does not stop the caller.
  Time patience_ends() const noexcept {
    return std::min(after(started_, periods_.earliness()), wait_ends_);
  }

  void read_mark() {
    send("", op::Inspect{.with_waiters = false}, [this](const Outcome& outcome) {
      if (outcome.failure && (!outcome.failure.transient || now() >= wait_ends_)) {
        return give_up(outcome.failure);
      }
      Span left{};
      if (outcome.info && outcome.info->finished) {
        left = outcome.info->ttl ? Duration(*outcome.info->ttl).get() : forever;
        if (after(now(), left) >= patience_ends()) return end_as_done_before();
      }
      // A key is gone only once its last millisecond has passed.
      timer_.set(now() + left + millis(1), [this] { ask(); });
    });
  }

  template <class OnOutcome>
  void send(std::string_view value, Call::Step step, OnOutcome on_outcome) {
    BoundedCall::run(
        registry_, registry_->call(target_.key, std::move(step), value),
        [this, self = shared_from_this(), on_outcome](const Outcome& outcome) {
          if (done_) on_outcome(outcome);
        },
        last_moment_);
  }

  void end_as_done_before() {
    was_done_before_ = true;
    finish({});
  }
  void give_up(Failure failure) {
    if (!holds_.empty()) std::exchange(holds_, {})[0].unlock(nullptr, true);
    finish({.failure = std::move(failure)});
  }
  void finish(Result result) {
    timer_.cancel();
    leave_registry();
    std::exchange(done_, nullptr)(std::move(result));
  }

  const Target target_;
  const Terms terms_;
  const Periods periods_;
  Done done_;  // set from the start to the end
  Time started_{}, wait_ends_{}, last_moment_{};
  std::shared_ptr<JobAttempt> attempt_;  // set while it is asking
  Holds holds_;                          // set while it is reading the clock
  Timer timer_;
  Span clock_{};  // the store's, under the lock
  bool is_cancelled_ = false, was_done_before_ = false;
};

}  // namespace REDISLOCK_NAMESPACE::detail
