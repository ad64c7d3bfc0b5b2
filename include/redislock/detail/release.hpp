#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <utility>

#include "redislock/detail/backoff.hpp"
#include "redislock/detail/session.hpp"
#include "redislock/unlock_status.hpp"

namespace redislock::detail {

// Takes one value out of the store, trying until that is confirmed or the lease is over. The value
// must never be acquired again, since a copy of this release may land at any time. Used inside a
// Section.
class Release final : public Activity {
 public:
  struct Order {
    std::shared_ptr<const Claim> claim;
    Span lease{};
    std::shared_ptr<Waiter> waiter{};  // leaves the queue too
    Time keep_until{};                 // the key stays until then
    bool sweep = false;  // an unanswered acquire may still land: repeat for the whole lease
  };
  // Within io_timeout: `released`, `unknown`, or `lost` if the value was surely gone before.
  using Done = std::function<void(UnlockStatus, const Failure&)>;

  static void start(std::shared_ptr<Session> session, Order order, Done done = nullptr) {
    const auto release =
        std::make_shared<Release>(std::move(session), std::move(order), std::move(done));
    release->begin();
  }

  Release(std::shared_ptr<Session> session, Order order, Done done)
      : Activity(std::move(session)),
        order_(std::move(order)),
        done_(std::move(done)),
        started_(now()),
        retry_(session_->runtime),
        patience_(session_->runtime),
        backoff_(std::min(order_.lease / 16, millis(1'000))) {}

  // Closing sends what is pending once more, without the pause.
  void on_session_state(Session::State state) override {
    if (state != Session::State::closed || retry_.time() == never) return;
    set_flushed(false);
    retry_.take()();
  }

 private:
  void begin() {
    enlist();
    ++session_->stats.pending_releases;
    set_flushed(false);
    if (done_) {
      patience_.set(
          after(started_, session_->settings.io_timeout), [this, self = shared_from_this()] {
            report(UnlockStatus::unknown, last_failure_ ? last_failure_ : session_->silence());
          });
    }
    send();
  }

  void send() {
    Call call = session_->call(Call::Op::release, order_.claim);
    call.waiter = order_.waiter;
    if (order_.keep_until > started_) call.keep = std::max(order_.keep_until - now(), Span::zero());
    session_->store.submit(std::move(call), [this, self = shared_from_this()](Outcome outcome) {
      receive(std::move(outcome));
    });
  }

  void receive(Outcome outcome) {
    const bool answered = !outcome.failure;
    if (answered) {
      report(outcome.yes || may_have_run_ ? UnlockStatus::released : UnlockStatus::lost, {});
    } else {
      may_have_run_ |= outcome.failure.effect != Effect::none;
      last_failure_ = std::move(outcome.failure);
    }
    if (answered || !last_failure_.transient) {
      report(UnlockStatus::unknown, last_failure_);
      set_flushed(true);
    }
    if ((answered && !order_.sweep) || (!done_ && now() >= after(started_, order_.lease))) {
      set_flushed(true);
      --session_->stats.pending_releases;
      return delist();
    }
    retry_.set(after(now(), backoff_.next()), [this, self = shared_from_this()] { send(); });
  }

  void report(UnlockStatus status, const Failure& failure) {
    patience_.cancel();
    if (done_) std::exchange(done_, nullptr)(status, failure);
  }

  void set_flushed(bool flushed) noexcept {
    if (std::exchange(flushed_, flushed) == flushed) return;
    if (!flushed) {
      ++session_->unflushed_releases;
    } else if (--session_->unflushed_releases == 0) {
      session_->quieter.notify_all();
    }
  }

  const Order order_;
  Done done_;
  const Time started_;
  Timer retry_, patience_;
  Backoff backoff_;
  Failure last_failure_;
  bool may_have_run_ = false;
  bool flushed_ = true;
};

}  // namespace redislock::detail
