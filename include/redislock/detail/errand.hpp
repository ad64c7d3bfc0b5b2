#pragma once

#include <memory>
#include <utility>

#include "redislock/detail/backoff.hpp"
#include "redislock/detail/session.hpp"

namespace redislock::detail {

// One call that a user waits for, sent again through transient failures for io_timeout. Used inside
// a Section.
class Errand : public std::enable_shared_from_this<Errand> {
 public:
  static void run(std::shared_ptr<Session> session, Call call, Store::Done done) {
    const auto errand =
        std::make_shared<Errand>(std::move(session), std::move(call), std::move(done));
    errand->send();
  }

  Errand(std::shared_ptr<Session> session, Call call, Store::Done done)
      : session_(std::move(session)),
        call_(std::move(call)),
        done_(std::move(done)),
        limit_(after(session_->runtime.now(), call_.timeout)),
        timer_(session_->runtime) {}

 private:
  void send() {
    // A scan takes as long as the database is large; the store bounds each of its pages.
    if (call_.op != Call::Op::scan) {
      timer_.set(limit_, [self = shared_from_this()] {
        self->finish({self->last_failure_ ? self->last_failure_ : self->session_->silence()});
      });
    }
    session_->store.submit(
        call_, [self = shared_from_this()](Outcome outcome) { self->receive(std::move(outcome)); });
  }

  void receive(Outcome outcome) {
    if (!done_) return;
    if (!outcome.failure.transient) return finish(std::move(outcome));
    const Time retry = after(session_->runtime.now(), backoff_.next());
    if (retry >= limit_) return finish(std::move(outcome));
    last_failure_ = std::move(outcome.failure);
    timer_.set(retry, [self = shared_from_this()] { self->send(); });
  }

  void finish(Outcome outcome) {
    timer_.cancel();
    outcome.failure = about(call_.claim->key, std::move(outcome.failure));
    std::exchange(done_, nullptr)(std::move(outcome));
  }

  const std::shared_ptr<Session> session_;
  const Call call_;
  Store::Done done_;
  const Time limit_;
  Timer timer_;
  Backoff backoff_{millis(100)};
  Failure last_failure_;
};

}  // namespace redislock::detail
