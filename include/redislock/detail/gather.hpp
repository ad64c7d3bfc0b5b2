#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "redislock/detail/acquisition.hpp"

namespace redislock::detail {

using Holds = std::vector<std::shared_ptr<Hold>>;

// Unlocks one or more holds, and reports the worst of their outcomes. Inside a Section.
inline void unlock_all(const Holds& holds, std::function<void(UnlockStatus)> done,
                       bool unused = false) {
  if (holds.size() == 1) return holds.front()->unlock(std::move(done), unused);
  struct Tally {
    std::size_t left;
    std::function<void(UnlockStatus)> done;
    UnlockStatus worst = UnlockStatus::released;
  };
  const auto tally = std::make_shared<Tally>(Tally{holds.size(), std::move(done)});
  const auto count = [tally](UnlockStatus status) {
    if (status != UnlockStatus::released && tally->worst != UnlockStatus::lost) {
      tally->worst = status;
    }
    if (--tally->left == 0) std::exchange(tally->done, nullptr)(tally->worst);
  };
  for (const auto& hold : holds) hold->unlock(count, unused);
}

// Acquires one or more names in the given order under one deadline: all of them, or none. Used
// inside a Section, except for its construction.
class Gather : public std::enable_shared_from_this<Gather> {
 public:
  struct Result {
    Holds holds{};  // empty when not acquired
    Failure failure{};
  };
  using Done = std::function<void(Result)>;

  Gather(std::shared_ptr<Session> session, std::vector<Target> targets, const Terms& terms)
      : session_(std::move(session)), targets_(std::move(targets)), terms_(terms) {}

  // May complete before it returns.
  void start(Done done) {
    done_ = std::move(done);
    const Time now = session_->runtime.now();
    deadline_ = after(now, terms_.wait);
    acquire_next(now);
  }

  // Before start() too.
  void cancel() {
    cancelled_ = true;
    if (const auto current = current_) current->cancel();
  }

 private:
  void acquire_next(Time now) {
    const auto next = std::make_shared<Acquisition>(
        session_, targets_[holds_.size()], terms_, now, deadline_,
        [self = shared_from_this()](std::shared_ptr<Hold> hold, Failure failure) {
          self->receive(std::move(hold), std::move(failure));
        });
    current_ = next;
    next->start(cancelled_);
  }

  void receive(std::shared_ptr<Hold> hold, Failure failure) {
    current_ = nullptr;
    if (!hold) return give_back(std::move(failure));
    holds_.push_back(std::move(hold));
    if (targets_.size() == 1) return finish({});
    // A line may be in the middle of moving, so it must not be joined or left from here.
    session_->runtime.defer([self = shared_from_this()] { self->proceed(); });
  }

  void proceed() {
    if (holds_.size() < targets_.size()) return acquire_next(session_->runtime.now());
    for (const auto& hold : holds_) {
      if (!hold->check()) return give_back(hold->failure());
    }
    finish({});
  }

  void give_back(Failure failure) {
    if (holds_.empty()) return finish(std::move(failure));
    // An earlier name that was lost while a later one was waited for is worth another round.
    const bool again = failure.code == Errc::lost && session_->runtime.now() < deadline_;
    session_->runtime.defer([self = shared_from_this(), failure = std::move(failure), again] {
      // During an outage the releases would only make the caller wait a second time.
      const bool awaited = !failure.transient;
      unlock_all(
          std::exchange(self->holds_, {}),
          [self, failure, again, awaited](UnlockStatus /*status*/) {
            if (!awaited) return;
            self->session_->runtime.defer([self, failure, again] {
              again ? self->acquire_next(self->session_->runtime.now()) : self->finish(failure);
            });
          },
          true);
      if (!awaited) self->finish(failure);
    });
  }

  void finish(Failure failure) {
    std::exchange(done_, nullptr)({std::exchange(holds_, {}), std::move(failure)});
  }

  const std::shared_ptr<Session> session_;
  const std::vector<Target> targets_;
  const Terms terms_;
  Done done_;
  Time deadline_{};
  std::shared_ptr<Acquisition> current_;
  Holds holds_;
  bool cancelled_ = false;
};

}  // namespace redislock::detail
