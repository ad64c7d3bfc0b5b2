#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "redislock/detail/machine/acquisition.hpp"

namespace REDISLOCK_NAMESPACE::detail {

// Acquires several names under one deadline: all of them, or none. It works in rounds:
//
//   1. It waits for the first name that it lacks. Meanwhile it looks which later names are free.
//   2. It asks, at once and without waiting, for the free names that directly follow.
//   3. It keeps those that it got up to the first refusal, and gives the others back.
//
// So free names cost two round trips, however many there are. It waits for a name only while it
// holds none that comes later, so callers that give their names in the same order cannot deadlock.
class MultiAcquisition final : public Operation, public Acquirer {
 public:
  MultiAcquisition(std::shared_ptr<RegistryState> registry, std::vector<Target> targets,
                   const Terms& terms)
      : Operation(registry->runtime),
        registry_(std::move(registry)),
        targets_(std::move(targets)),
        terms_(terms),
        look_ahead_(targets_.size()),
        timer_(runtime()) {}

  void start(Done done) override {
    pin();
    done_ = std::move(done);
    deadline_ = Deadline::from(now(), terms_, registry_->settings);
    begin_round();
  }

  void cancel() override {
    cancelled_ = true;
    for (const auto& acquisition : asking_) {
      runtime().defer([acquisition] { acquisition->cancel(); });
    }
    if (after_timeout_ != nullptr) wait_for_store(now(), after_timeout_);
  }

  std::shared_ptr<const LockKey> awaited() const override {
    return held_.size() < targets_.size() ? targets_[held_.size()].key : nullptr;
  }
  Holds::View held_so_far() const override { return held_; }

 private:
  using Step = void (MultiAcquisition::*)();

  // What step 1 has found out. A late answer changes only the Look of its own round.
  struct Look {
    std::size_t unanswered = 0;
    std::size_t first_taken = 0;  // the index of the first name that is not known to be free
  };

  // A local queue may be in the middle of a change when an acquisition completes, so the next step
  // must not run from inside that completion.
  void then(Step step) {
    runtime().defer([this, self = shared_from_this(), step] { (this->*step)(); });
  }

  void begin_round() {
    if (held_.size() == targets_.size()) return verify();
    const std::size_t first = held_.size();
    ask(first, first + 1, Acquisition::Role::ordinary, &MultiAcquisition::after_first);
    look_at(first + 1, std::min(first + 1 + look_ahead_, targets_.size()));
  }

  void look_at(std::size_t begin, std::size_t end) {
    // Looking at one name saves nothing, and the names of a ticket are known to be held.
    if (end - begin == 1) end = begin;
    look_ = std::make_shared<Look>(Look{0, end});
    if (!targets_.front().previous.empty()) return;
    look_->unanswered = end - begin;
    for (std::size_t i = begin; i < end; ++i) {
      runtime().defer([this, self = shared_from_this(), look = look_, i] {
        registry_->store.submit(registry_->call(targets_[i].key, op::Inspect{}),
                                [this, self, look, i](Outcome&& outcome) {
                                  if (outcome.held || outcome.failure)
                                    look->first_taken = std::min(look->first_taken, i);
                                  if (--look->unanswered == 0 && look == look_) {
                                    stop_waiting_for_store(&MultiAcquisition::ask_for_free_names);
                                  }
                                });
      });
    }
  }

  // Asks for the names in [begin, end), and runs `next` once `results_` has all their outcomes.
  void ask(std::size_t begin, std::size_t end, Acquisition::Role role, Step next) {
    deadline_.allow_for_setup(*registry_);
    asking_.clear();
    results_.assign(end - begin, {});
    unanswered_ = end - begin;
    next_step_ = next;
    for (std::size_t i = 0; i < end - begin; ++i) {
      runtime().defer([this, begin, i, role] {
        const auto acquisition =
            std::make_shared<Acquisition>(registry_, targets_[begin + i], terms_, role);
        asking_.push_back(acquisition);
        if (cancelled_) acquisition->cancel();
        acquisition->start(
            now(), deadline_,
            [this, i](Result result) {
              results_[i] = std::move(result);
              if (--unanswered_ == 0) then(next_step_);
            },
            found_busy_);
      });
    }
  }

  void after_first() {
    found_busy_ |= asking_.front()->found_busy();
    Result& result = results_.front();
    if (result.holds.empty()) return give_back(std::move(result.failure));
    held_.push_back(result.holds.all().front());
    if (look_->unanswered == 0) return ask_for_free_names();
    deadline_.allow_for_setup(*registry_);
    wait_for_store(cancelled_ ? now() : deadline_.answer_by, &MultiAcquisition::begin_round);
  }

  void ask_for_free_names() {
    const std::size_t free_names = look_->first_taken - held_.size();
    // Looking further than twice the last progress would make many busy names cost their square.
    look_ahead_ = 2 * free_names + 8;
    if (free_names == 0) return begin_round();
    ask(held_.size(), look_->first_taken, Acquisition::Role::tentative,
        &MultiAcquisition::after_free_names);
  }

  void after_free_names() {
    bool in_order = true;
    for (const Result& result : results_) {
      const bool granted = !result.holds.empty() && result.holds[0].check();
      in_order = in_order && granted;
      if (in_order) {
        result.holds[0].announce();
        held_.push_back(result.holds.all().front());
      } else if (!result.holds.empty()) {
        runtime().defer([hold = result.holds.all().front()] { hold->unlock(nullptr, true); });
      }
    }
    // The next round asks for a name that was refused or failed, and reports the reason.
    then(&MultiAcquisition::begin_round);
  }

  void verify() {
    for (const auto& hold : held_) {
      if (!hold->check()) return give_back(hold->failure());
    }
    finish({Holds(std::move(held_))});
  }

  void give_back(Failure failure) {
    look_ = nullptr;
    failure_ = std::move(failure);
    if (held_.empty()) return after_give_back();
    // The caller waits for the releases, so that the names are free when it returns, but not beyond
    // its deadline. During an outage they would only make it wait a second time.
    wait_for_store(failure_.transient ? now() : deadline_.answer_by,
                   &MultiAcquisition::after_give_back);
    Holds(std::exchange(held_, {}))
        .for_each<UnlockStatus>(
            runtime(), [](Hold& hold, Hold::Unlocked done) { hold.unlock(std::move(done), true); },
            [this, self = shared_from_this(), round = ++give_backs_](UnlockStatus /*status*/) {
              if (round == give_backs_ && !look_) {
                stop_waiting_for_store(&MultiAcquisition::after_give_back);
              }
            });
  }

  // Runs `after_timeout` at `limit`, unless stop_waiting_for_store() is called before.
  void wait_for_store(Time limit, Step after_timeout) {
    after_timeout_ = after_timeout;
    timer_.set(limit, [this] { stop_waiting_for_store(after_timeout_); });
  }

  void stop_waiting_for_store(Step next) {
    timer_.cancel();
    if (std::exchange(after_timeout_, nullptr) != nullptr) then(next);
  }

  void after_give_back() {
    // A name that was lost while a later one was waited for is worth another try.
    if (failure_.code == Errc::lost && now() < deadline_.wait_ends) return begin_round();
    finish({{}, std::move(failure_)});
  }

  void finish(Result result) {
    asking_.clear();
    results_.clear();
    unpin();
    std::exchange(done_, nullptr)(std::move(result));
  }

  const std::shared_ptr<RegistryState> registry_;
  const std::vector<Target> targets_;
  const Terms terms_;
  Done done_;
  Deadline deadline_;
  std::vector<std::shared_ptr<Hold>> held_;  // one for each of the first targets
  std::size_t look_ahead_;
  std::shared_ptr<Look> look_;  // null while names are being given back
  // The acquisitions of the present step.
  std::vector<std::shared_ptr<Acquisition>> asking_;
  std::vector<Result> results_;
  std::size_t unanswered_ = 0;
  Step next_step_ = nullptr;
  Step after_timeout_ = nullptr;  // set while it waits for a look or for releases
  Timer timer_;
  std::size_t give_backs_ = 0;
  Failure failure_;
  bool cancelled_ = false, found_busy_ = false;
};

}  // namespace REDISLOCK_NAMESPACE::detail
