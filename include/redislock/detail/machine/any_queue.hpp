#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "redislock/detail/machine/acquisition.hpp"
#include "redislock/detail/machine/survey_order.hpp"

namespace REDISLOCK_NAMESPACE::detail {

// The names of which a caller wants one.
struct Alternatives {
  const void* identity = nullptr;  // the same for callers that have the same names
  std::size_t size = 0;
  std::function<Target(std::size_t)> target{};  // works while any of those callers has not ended
};

// Keeps one registry's callers for one set of alternative names in arrival order, and finds names
// for them. It exists while it has a caller. Used under the ClientLock.
//
// It has four ways to get a name:
//
//   ask     One caller tries one name, and does not wait. Each new caller brings one ask for a
//           random name. A caller asks for one name at a time, so it never keeps a second from a
//           rival.
//   look    An inspection shows whether a name is worth asking for.
//   stand   A *standby* waits in the queue of a name that is held, for whichever caller is first
//           when it is granted. A name has at most one, and it outlasts the caller that it began
//           for.
//   survey  One request shows which of many names are free. It finds those that no message
//           announces: the holder has crashed, or this queue has no standby there.
//
// Looks must be earned, by an ask or a look that found a holder and no sign of a waiter. So a lone
// caller soon stands by for every name, while each member of a crowd stands by for a few, and
// leaves the rest to the others. A *sweep* looks at all names that are left. It begins when nothing
// has been granted for a while, or when a caller's wait ends. A caller is told "busy" only after a
// *round*, which covers every name, that began at the end of its wait.
class AnyQueue final : public Machine {
 public:
  // It must live until `done` has run, which is never inside join() or cancel().
  struct Caller {
    Caller(Runtime& runtime, Terms wanted) : terms(std::move(wanted)), timer(runtime) {}

    const Terms terms;
    Time started{};
    Acquirer::Done done;
    bool is_cancelled = false;
    // The queue sets the rest.
    AnyQueue* queue = nullptr;  // null once the result is decided
    std::uint64_t arrival = 0;
    Deadline deadline;
    Time needs_round{};  // from when; `never` once it has had one
    Timer timer;
    std::shared_ptr<Acquisition> ask;
  };

  static void join(const std::shared_ptr<RegistryState>& registry, const Alternatives& names,
                   Caller& caller) {
    AnyQueue*& queue = registry->any_queues[names.identity];
    if (queue == nullptr) {
      const auto made = std::make_shared<AnyQueue>(registry, names);
      made->join_registry();
      made->begin_round();
      queue = made.get();
    }
    queue->add(caller);
  }

  static void cancel(Caller& caller) {
    caller.is_cancelled = true;
    if (const auto ask = caller.ask) return ask->cancel();
    if (caller.queue != nullptr) caller.queue->conclude(caller, {});
  }

  AnyQueue(std::shared_ptr<RegistryState> registry, Alternatives alternatives)
      : Machine(std::move(registry)),
        alternatives_(std::move(alternatives)),
        names_(alternatives_.size),
        pace_(names_.size(), registry_->settings.retry_interval),
        survey_order_(names_.size()),
        sweep_timer_(runtime()),
        survey_timer_(runtime()) {}

 private:
  using Result = Acquirer::Result;
  using Callers = std::map<std::uint64_t, Caller*>;  // by arrival
  using List = std::vector<std::size_t>;             // of positions in `names_`

  struct Name {
    // It is not owned, because its completion owns this queue.
    std::weak_ptr<Acquisition> standby;
    bool is_listed = false;    // it is in one of the lists, or an ask or a look is under way
    bool has_failed = false;   // its standby did, and nothing has gone well for it since
    bool is_ours = false;      // a standby's turn came, so the next ask need not give way
    bool seemed_free = false;  // to a survey, and it has been tried for that
  };

  static constexpr std::size_t looks_earned = 2, looks_earned_in_sweep = 8, most_per_task = 64;
  static constexpr std::size_t enough_standbys = 3;  // for each caller
  static constexpr Span time_before_sweep = millis(750), time_for_round = millis(100);

  // ---- Callers ----

  void add(Caller& caller) {
    ++callers_;
    if (!is_in_crowd() || standbys_ < standbys_in_crowd()) ++blind_asks_;
    caller.queue = this;
    caller.arrival = ++arrivals_;
    caller.deadline = Deadline::from(caller.started, caller.terms, registry_->settings);
    // Request::deadline leaves no time for a round after the wait.
    caller.needs_round = caller.deadline.wait_ends;
    if (const Time last = caller.deadline.last_moment; last != never) {
      caller.needs_round = std::clamp(last - time_for_round, Time(), caller.needs_round);
    }
    make_idle(caller);
  }

  // Files a caller that is not asking, by how much time it has left.
  void make_idle(Caller& caller) {
    if (caller.is_cancelled) return conclude(caller, {});
    if (!registry_->admits(caller.terms)) return fail(caller, registry_closed());
    const Time time = now();
    const bool has_time = time < caller.needs_round;
    const Time until =
        has_time ? std::min(caller.needs_round, caller.deadline.wait_ends) : answer_by(caller);
    if (time >= until) {
      const bool was_answered =
          has_time || (until == caller.deadline.last_moment &&
                       last_answer_ > std::max(caller.needs_round, caller.started));
      return fail(caller, failure_ || was_answered ? failure_ : registry_->silence());
    }
    (has_time ? waiting_ : overdue_).emplace(caller.arrival, &caller);
    caller.timer.set(until, [this, &caller] {
      take(caller);
      make_idle(caller);
    });
    plan_step();
  }

  // A round takes longer the more names there are, so it has time for as long as answers come.
  Time answer_by(const Caller& caller) const noexcept {
    const Span timeout = registry_->settings.io_timeout;
    Deadline limits = caller.deadline;
    limits.allow_answer_until(last_answer_ > limits.wait_ends
                                  ? after(last_answer_, timeout)
                                  : after(limits.wait_ends, timeout / 2));
    limits.allow_for_setup(*registry_);
    return limits.answer_by;
  }

  Caller* first_idle() const noexcept {
    if (waiting_.empty()) return overdue_.empty() ? nullptr : overdue_.begin()->second;
    const bool is_overdue = !overdue_.empty() && overdue_.begin()->first < waiting_.begin()->first;
    return (is_overdue ? overdue_ : waiting_).begin()->second;
  }

  void take(Caller& caller) noexcept {
    waiting_.erase(caller.arrival);
    overdue_.erase(caller.arrival);
    caller.timer.cancel();
  }

  void grant(Caller& caller, std::size_t name, Result result) {
    result.holds[0].announce(now() - caller.started);
    conclude(caller, std::move(result));
    set_failed(name, false);
    is_sweeping_ = false;
    sweep_timer_.cancel();
    looks_for_sweep_ = looks_earned;
    // A holder that has crashed may have had many names.
    if (std::exchange(names_[name].seemed_free, false)) earned_tries_ += 2;
    const bool has_too_many = is_in_crowd() && standbys_ > standbys_in_crowd();
    list(name, first_idle() != nullptr && !has_too_many ? held_ : unknown_);
  }

  void fail(Caller& caller, Failure failure) { conclude(caller, {{}, std::move(failure)}); }

  // The callers keep the names' local queues alive, so the last one ends after all the standbys.
  void conclude(Caller& caller, Result result) {
    take(caller);
    caller.queue = nullptr;
    if (--callers_ == 0) dissolve();
    runtime().defer(
        [this, self = shared_from_this(), &caller, result = std::move(result)]() mutable {
          give_back_spares();
          std::exchange(caller.done, nullptr)(std::move(result));
        });
    plan_step();
  }

  void dissolve() {
    registry_->any_queues.erase(alternatives_.identity);
    sweep_timer_.cancel();
    survey_timer_.cancel();
    leave_registry();
    for (const Name& name : names_) {
      if (const auto standby = name.standby.lock())
        runtime().defer([standby] { standby->cancel(); });
    }
  }

  // ---- Deciding what to do next ----

  void on_phase(RegistryState::Phase /*phase*/) override {
    for (const Callers& idle : {waiting_, overdue_}) {
      for (const auto& [arrival, caller] : idle) {
        if (!registry_->admits(caller->terms)) fail(*caller, registry_closed());
      }
    }
  }

  // A local queue may be in the middle of a change when an acquisition completes, so the next step
  // must not run from inside that completion.
  void plan_step() {
    if (callers_ == 0 || std::exchange(is_step_planned_, true)) return;
    runtime().defer([this, self = shared_from_this()] {
      is_step_planned_ = false;
      give_back_spares();
      for (std::size_t steps = 0; steps < most_per_task; ++steps) {
        if (step()) continue;
        plan_sweep();
        return plan_survey();
      }
      plan_step();
    });
  }

  // Does one thing. Returns false if there is nothing to do until an answer or a caller comes.
  bool step() {
    Caller* caller = first_idle();
    if (caller == nullptr) return false;
    blind_asks_ = std::min(blind_asks_, waiting_.size() + overdue_.size());
    if (!registry_->admits(caller->terms)) {
      fail(*caller, registry_closed());
    } else if (!free_.empty()) {
      ask(*caller, take_random(free_));
    } else if (earned_tries_ > 0) {
      try_name(survey_order_.take_free());
    } else if (should_stand_by()) {
      stand_by(take_random(held_), waiting_.begin()->second->terms);
    } else if (!unknown_.empty() && blind_asks_ + earned_looks_ > 0) {
      explore(*caller, take_random(unknown_));
    } else if (unanswered_looks_ > 0) {
      return false;
    } else if (!unknown_.empty() && is_sweeping()) {
      earned_looks_ = 1;
    } else {
      earned_looks_ = 0;
      return unknown_.empty() && unanswered_asks_ == 0 && end_round();
    }
    return true;
  }

  // Standbys come last, unless few names seem to be free. Then others who look should soon see that
  // the held ones have a waiter.
  bool should_stand_by() const noexcept {
    const bool may_explore =
        !unknown_.empty() && (blind_asks_ + earned_looks_ > 0 || is_sweeping());
    const bool is_searching = may_explore || unanswered_looks_ > 0;
    return !waiting_.empty() && held_.size() > (is_searching ? waiting_.size() + 2 : 0);
  }

  // Whether it may leave most names to other registries. Surveys find any that all of them miss.
  bool is_in_crowd() const noexcept { return has_rivals_ && pace_.is_slower_than_asked(); }

  // One behind each of the registry's holds, and one for each caller. More would only lengthen the
  // queues, and each costs a request to begin and another to end.
  std::size_t standbys_in_crowd() const noexcept {
    return static_cast<std::size_t>(registry_->stats.held) + callers_;
  }

  bool is_sweeping() const noexcept { return is_sweeping_ || !overdue_.empty(); }

  void plan_sweep() {
    if (waiting_.empty() || sweep_timer_.time() != never || (unknown_.empty() && failed_.empty()))
      return;
    // On a server that is slow already, grants are late anyway, and sweeps would make that worse.
    sweep_timer_.set(after(now(), time_before_sweep + 8 * round_trip_), [this] {
      // Pauses between grants are usual in a crowd, so there it widens its search step by step.
      if (is_in_crowd() && failed_names_ == 0) {
        earned_looks_ += looks_for_sweep_;
        looks_for_sweep_ = std::min(2 * looks_for_sweep_, names_.size());
      } else {
        is_sweeping_ = true;
      }
      move_all(failed_, unknown_);
      plan_step();
    });
  }

  void begin_round() {
    round_began_ = now();
    failure_ = {};
    held_.clear();
    failed_.clear();
    unknown_.resize(names_.size());
    std::iota(unknown_.begin(), unknown_.end(), std::size_t{0});
    for (Name& name : names_) name.is_listed = true;
  }

  // No name is left to try. Returns whether that had consequences.
  bool end_round() {
    is_sweeping_ = false;
    const bool all_failed = failure_ && failed_names_ == names_.size();
    if (overdue_.empty() && !all_failed) return false;
    std::vector<Caller*> ended;
    for (const auto& [arrival, caller] : overdue_) {
      if (std::max(caller->needs_round, caller->started) <= round_began_) ended.push_back(caller);
    }
    for (Caller* caller : std::exchange(ended, {})) {
      take(*caller);
      caller->needs_round = never;
      make_idle(*caller);
    }
    for (auto at = waiting_.begin(); all_failed && at != waiting_.end(); ++at) {
      if (!bears_failure(*at->second)) ended.push_back(at->second);
    }
    for (Caller* caller : ended) fail(*caller, failure_);
    if (overdue_.empty()) return false;
    begin_round();
    return true;
  }

  // The rules by which an Acquisition goes on waiting.
  bool bears_failure(const Caller& caller) const noexcept {
    if (caller.deadline.wait_ends != never) return failure_.transient || failure_.never_reached;
    return failure_.transient && now() < after(caller.started, registry_->settings.outage_limit);
  }

  // ---- Asks and looks ----

  void explore(Caller& caller, std::size_t name) {
    const Target target = alternatives_.target(name);
    const bool has_standby = !names_[name].standby.expired();
    if (has_standby ? target.queue->is_held() : !target.queue->has_room(target.access)) {
      return held_.push_back(name);
    }
    const bool is_blind = blind_asks_ > 0;
    --(is_blind ? blind_asks_ : earned_looks_);
    if (is_blind && !has_standby) return ask(caller, name);
    ++unanswered_looks_;
    registry_->store.submit(
        registry_->call(target.key, op::Inspect{}),
        [this, self = shared_from_this(), name, key = target.key, sent = now()](Outcome&& outcome) {
          if (!outcome.failure) round_trip_ = now() - sent;
          outcome.failure = about(key->text, outcome.failure);
          on_look(name, outcome);
        });
  }

  void on_look(std::size_t name, const Outcome& outcome) {
    --unanswered_looks_;
    plan_step();
    const bool has_waiters = outcome.info && outcome.info->waiters > 0;
    has_rivals_ |= has_waiters;
    if (outcome.failure || outcome.held) {
      const std::size_t earned = has_waiters ? 0 : has_rivals_ ? 1 : looks_earned;
      earned_looks_ += is_sweeping() ? looks_earned_in_sweep : earned;
    }
    if (outcome.failure) return note_failure(name, outcome.failure);
    last_answer_ = now();
    if (outcome.held) set_failed(name, false);
    (outcome.held ? held_ : free_).push_back(name);
  }

  void ask(Caller& caller, std::size_t name) {
    // The standby has not noticed that the name is free, and would be ahead in the local queue.
    if (const auto standby = names_[name].standby.lock()) standby->cancel();
    take(caller);
    ++unanswered_asks_;
    const Time wait_ends =
        std::exchange(names_[name].is_ours, false) ? now() : caller.deadline.wait_ends;
    const auto acquisition = std::make_shared<Acquisition>(
        registry_, alternatives_.target(name), caller.terms, Acquisition::Role::tentative);
    caller.ask = acquisition;
    acquisition->start(now(), {wait_ends, answer_by(caller), caller.deadline.last_moment},
                       [this, &caller, name](Result result) {
                         --unanswered_asks_;
                         if (!std::exchange(caller.ask, nullptr)->found_reserved()) earn_by(result);
                         on_ask(caller, name, std::move(result));
                       });
  }

  void on_ask(Caller& caller, std::size_t name, Result result) {
    if (!result.failure && !caller.is_cancelled) last_answer_ = now();
    if (!result.holds.empty()) {
      names_[name].is_listed = false;
      grant(caller, name, std::move(result));
      if (first_idle() != nullptr) return;
      // Nobody needs a standby now, and by the time that somebody does, these may be free.
      earned_looks_ = 0;
      return move_all(held_, unknown_);
    }
    if (caller.is_cancelled || !registry_->admits(caller.terms)) {
      unknown_.push_back(name);
    } else if (result.failure) {
      note_failure(name, result.failure);
    } else {
      held_.push_back(name);
    }
    make_idle(caller);
  }

  // A failure that lasts is no reason to think that other names have been taken.
  void earn_by(const Result& asked) noexcept {
    if (asked.failure && !asked.failure.transient) {
      ++blind_asks_;
    } else if (asked.holds.empty() && !is_in_crowd() && standbys_ < enough_standbys * callers_) {
      earned_looks_ += looks_earned;
    }
  }

  // A standby knows which failures are worth waiting through, so the name gets one first.
  void note_failure(std::size_t name, const Failure& failure) {
    failure_ = failure;
    (names_[name].has_failed ? failed_ : held_).push_back(name);
  }

  // ---- Surveys ----

  void plan_survey() {
    if (waiting_.empty() || !pace_.is_slower_than_asked() || std::exchange(is_surveying_, true))
      return;
    survey_timer_.set(after(now(), survey_order_.pause(registry_->settings.retry_interval)),
                      [this] { survey(); });
  }

  // A failure is left to the standbys, which meet it too.
  void survey() {
    SurveyOrder::Batch batch = survey_order_.next_batch();
    op::Survey step;
    for (const std::size_t name : batch) step.keys.push_back(alternatives_.target(name).key);
    const auto first = step.keys.front();
    registry_->store.submit(
        registry_->call(first, std::move(step)),
        [this, self = shared_from_this(), batch = std::move(batch)](Outcome&& outcome) {
          is_surveying_ = false;
          survey_order_.note_answer(batch, outcome);
          // A name that seems free may be reserved for a waiter, or be on another shard of a proxy.
          // So only one is tried, and more must be earned by a grant.
          earned_tries_ = 1;
          plan_step();
        });
  }

  void try_name(std::optional<std::size_t> name) {
    if (!name) return void(earned_tries_ = 0);
    LocalQueue& queue = *alternatives_.target(*name).queue;
    if (queue.is_held()) return;
    --earned_tries_;
    names_[*name].seemed_free = true;
    if (queue.is_anyone_asking()) return queue.poll_first(now());
    if (std::erase(unknown_, *name) > 0) free_.push_back(*name);
  }

  // ---- Standbys ----

  void stand_by(std::size_t name, Terms terms) {
    names_[name].is_listed = false;
    if (!names_[name].standby.expired()) return;
    terms.outlasts_drain = true;  // it ends with the last caller
    const auto standby = std::make_shared<Acquisition>(registry_, alternatives_.target(name), terms,
                                                       Acquisition::Role::alternative);
    standby->set_pace(pace_);
    names_[name].standby = standby;
    ++standbys_;
    standby->start(now(), {never, never}, [this, self = shared_from_this(), name](Result result) {
      names_[name].standby.reset();
      --standbys_;
      on_standby_end(name, std::move(result));
      plan_step();
    });
  }

  void on_standby_end(std::size_t name, Result result) {
    if (result.failure) {
      failure_ = std::move(result.failure);
      set_failed(name, true);
      return list(name, failed_);
    }
    if (result.holds.empty()) return;
    Caller* caller = first_idle();
    if (caller != nullptr && registry_->admits(caller->terms) &&
        serves(result.holds[0].terms(), caller->terms)) {
      return grant(*caller, name, std::move(result));
    }
    spares_.emplace_back(name, result.holds.all().front());
  }

  static bool serves(Terms granted, const Terms& wanted) {
    granted.wait = wanted.wait;
    granted.return_by = wanted.return_by;
    granted.outlasts_drain = wanted.outlasts_drain;
    if (granted.label && wanted.label && *granted.label == *wanted.label)
      granted.label = wanted.label;
    return granted == wanted;
  }

  // If a caller wants the name on other terms, its ask travels right behind the release.
  void give_back_spares() {
    for (const auto& [name, hold] : std::exchange(spares_, {})) {
      hold->unlock(nullptr, true);
      names_[name].is_ours = first_idle() != nullptr && !names_[name].is_listed;
      list(name, names_[name].is_ours ? free_ : unknown_);
    }
  }

  // ---- The lists ----

  void list(std::size_t name, List& into) {
    if (!std::exchange(names_[name].is_listed, true)) into.push_back(name);
  }
  void set_failed(std::size_t name, bool has_failed) noexcept {
    if (std::exchange(names_[name].has_failed, has_failed) == has_failed) return;
    has_failed ? ++failed_names_ : --failed_names_;
  }
  static void move_all(List& from, List& into) {
    into.insert(into.end(), from.begin(), from.end());
    from.clear();
  }

  const Alternatives alternatives_;
  std::vector<Name> names_;
  const StandbyPace pace_;
  SurveyOrder survey_order_;
  List unknown_, free_, held_, failed_;
  // Grants to standbys that no caller can use.
  std::vector<std::pair<std::size_t, std::shared_ptr<Hold>>> spares_;
  Callers waiting_, overdue_;  // those that are not asking, by whether they need a round
  std::size_t callers_ = 0, standbys_ = 0, failed_names_ = 0;
  std::size_t blind_asks_ = 0, earned_looks_ = 0, earned_tries_ = 0;  // that may still be sent
  std::size_t looks_for_sweep_ = looks_earned;                        // for the next one in a crowd
  std::size_t unanswered_asks_ = 0, unanswered_looks_ = 0;
  std::uint64_t arrivals_ = 0;
  Time round_began_{}, last_answer_{};
  Span round_trip_{};  // of the last look
  Failure failure_;    // the last of this round
  Timer sweep_timer_, survey_timer_;
  bool has_rivals_ = false;  // a look has found a waiter
  bool is_sweeping_ = false, is_step_planned_ = false;
  bool is_surveying_ = false;  // a survey is planned or unanswered
};

}  // namespace REDISLOCK_NAMESPACE::detail
