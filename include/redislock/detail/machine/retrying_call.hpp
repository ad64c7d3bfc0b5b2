#pragma once

#include <algorithm>
#include <memory>
#include <utility>

#include "redislock/detail/base/backoff.hpp"
#include "redislock/detail/machine/registry_state.hpp"

namespace REDISLOCK_NAMESPACE::detail {

// The one way in which a state machine sends a call to the store and sends it again. It keeps at
// most one request in flight, keeps the machine alive until that is answered, and spaces repeats by
// a back-off within the client's budget. A derived class says what to send, and decides from each
// outcome whether to send again. Used under the ClientLock.
class RetryingCall : public Machine {
 protected:
  RetryingCall(std::shared_ptr<RegistryState> registry, Span longest_backoff) noexcept
      : Machine(std::move(registry)), backoff_(longest_backoff), resend_timer_(runtime()) {}

  void begin() { join_registry(); }
  void end() {
    stop_sending();
    leave_registry();
  }

  void send() {
    assert(!in_flight_);
    pin();
    resend_timer_.cancel();
    in_flight_ = true;
    sent_ = now();
    registry_->store.submit(make_call(sent_), [this](Outcome&& outcome) {
      unpin();
      in_flight_ = false;
      on_outcome(sent_, outcome);
    });
  }
  void send_at(Time time) {
    resend_timer_.set(time, [this] { on_due(); });
  }
  // The budget stretches the pause, but not beyond `longest`.
  void send_after_backoff(Span longest = forever) {
    send_at(after(now(), backoff_.next(std::min(budget_.shortest_pause(), longest))));
  }
  void stop_sending() noexcept {
    resend_timer_.cancel();
    budget_.leave();
  }

  bool in_flight() const noexcept { return in_flight_; }
  Time next_send() const noexcept { return resend_timer_.time(); }

  Backoff backoff_;
  RepeatBudget::Share budget_;

 private:
  virtual Call make_call(Time now) = 0;
  virtual void on_outcome(Time sent, Outcome& outcome) = 0;
  // The time given to send_at() has come.
  virtual void on_due() { send(); }

  Timer resend_timer_;
  Time sent_{};
  bool in_flight_ = false;
};

}  // namespace REDISLOCK_NAMESPACE::detail
