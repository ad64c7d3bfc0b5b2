#include "sim/thread.hpp"

#include <algorithm>
#include <bit>
#include <set>
#include <utility>

#include "redislock/detail/machine/any_acquisition.hpp"
#include "redislock/detail/machine/bounded_call.hpp"
#include "redislock/detail/machine/multi_acquisition.hpp"

namespace redislock::sim {

using detail::Failure;

Thread::Thread(Host& host, Ledger& ledger, const Scenario& scenario, Registry& registry,
               Workload workload)
    : host_(host),
      ledger_(ledger),
      scenario_(scenario),
      registry_(registry),
      workload_(workload),
      random_(host.world.random.split()),
      timer_(registry.state->runtime) {
  then(workload == Workload::hot ? 1us : random_.scale(1us, 100ms), &Thread::ask);
}

template <class... Args>
void Thread::trace(fmt::format_string<Args...> format, Args&&... args) {
  if (!host_.world.traces()) return;
  host_.world.trace("client {} {}: {}", host_.client, name_of(workload_, workload_names),
                    fmt::format(format, std::forward<Args>(args)...));
}

void Thread::then(Span delay, Step step) {
  next_ = step;
  timer_.set(host_.now() + std::max<Span>(delay, 1us), [this] { (this->*next_)(); });
}

void Thread::hurry() {
  if (timer_.time() != never) then({}, next_);
}

detail::Hold::Done Thread::on_answer(Step step) {
  return [this, step](const Failure& failure) {
    note(failure);
    then({}, step);
  };
}

// A fault explains an outage or a loss, and nothing else.
void Thread::note(const Failure& failure) {
  if (!failure) return;
  trace("fails: {}", failure.message);
  if (failure.code != Errc::unavailable && failure.code != Errc::lost) {
    ledger_.report("unexpected_error", failure.message);
  } else if (called_in_ == Ledger::Phase::settled) {
    ledger_.report("recovery", failure.message);
  }
}

// ---- Acquiring ----

// Null if the call wants several names. It may then hold one for a while before it returns.
SliceRules* Thread::slice_rules() const {
  if (plan_.need == Need::all || plan_.need == Need::any) return nullptr;
  return &registry_.slice_rules[static_cast<std::size_t>(std::countr_zero(plan_.names))];
}

// A quorum keeps no order among writers, and readers and permits have no slices.
bool Thread::is_owed_its_turn() const noexcept {
  return called_in_ == Ledger::Phase::settled && scenario_.layout != Layout::quorum &&
         workload_ != Workload::shared && workload_ != Workload::pool;
}

void Thread::rest() {
  holds_ = {};
  witnesses_.clear();
  then(time_to_rest(), &Thread::ask);
}

void Thread::ask() {
  has_ended_ = ledger_.phase == Ledger::Phase::over;
  if (has_ended_) return;
  ++calls_;
  called_ = host_.world.now();
  called_in_ = ledger_.phase;
  plan_ = make_plan();
  trace("asks");
  reach(Ledger::Step::ask);
  machine_ = make_machine();
  if (workload_ != Workload::hot && !is_calm() && random_.one_in(8)) {
    then(random_.scale(1us, scenario_.lease), &Thread::cancel);
  }
  called_by_own_clock_ = host_.now();
  if (SliceRules* rules = slice_rules()) rules->note_call(called_by_own_clock_);
  is_starting_call_ = true;
  machine_->start([this](detail::Acquirer::Result result) { on_result(std::move(result)); });
  is_starting_call_ = false;
}

void Thread::cancel() {
  trace("cancels");
  machine_->cancel();
}

std::shared_ptr<detail::Acquirer> Thread::make_machine() {
  const auto first_in = [this](chaos::NameSet names) {
    return registry_.target(static_cast<std::size_t>(std::countr_zero(names)), plan_.access);
  };
  if (plan_.need == Need::job) {
    job_ = std::make_shared<detail::JobAttempt>(registry_.state, first_in(plan_.names), plan_.terms,
                                                is_calm() ? Span() : scenario_.remember);
    return job_;
  }
  if (plan_.need == Need::one) {
    detail::Target target = first_in(plan_.names);
    if (plan_.adopts()) target.previous = ledger_.tickets[plan_.ticket].value;
    return std::make_shared<detail::Acquisition>(registry_.state, std::move(target), plan_.terms);
  }
  std::vector<detail::Target> targets;
  for (chaos::NameSet left = plan_.names; left != 0; left &= left - 1) {
    targets.push_back(first_in(left));
  }
  if (plan_.need == Need::any) {
    // Threads that want the same names share a queue, which an address identifies.
    static std::set<chaos::NameSet> identities;
    detail::Alternatives names{&*identities.insert(plan_.names).first, targets.size(),
                               [targets](std::size_t index) { return targets[index]; }};
    return std::make_shared<detail::AnyAcquisition>(registry_.state, std::move(names), plan_.terms);
  }
  return std::make_shared<detail::MultiAcquisition>(registry_.state, std::move(targets),
                                                    plan_.terms);
}

void Thread::on_result(detail::Acquirer::Result result) {
  note(result.failure);
  if (SliceRules* rules = slice_rules()) {
    rules->note_end_of_call(called_by_own_clock_);
    const bool begins = !result.holds.empty() && rules->check(result.holds[0], is_starting_call_);
    if (begins && is_owed_its_turn()) rules->check_turn(called_by_own_clock_);
  }
  if (host_.has_missed(plan_.terms.return_by)) ledger_.report("deadline", "a call ends too late");
  if (result.holds.empty()) {
    const bool is_skipped = !result.failure && plan_.need == Need::job && job_->was_done_before();
    if (!result.failure) trace("is told: {}", is_skipped ? "done before" : "busy");
    if (is_skipped) {
      if (called_ > ledger_.job_done_until) {
        ledger_.report("stale_success", "a call is told of a success that was forgotten before it");
      }
      if (called_ >= ledger_.older_success_shows_until) {
        ledger_.history.skips.push_back(
            {ledger_.first_name(workload_), recorded(called_), recorded(host_.world.now())});
      }
    }
    // A thread that asked again at once could fail without end.
    return then(time_to_rest() + (result.failure ? scenario_.retry_interval : 0s), &Thread::ask);
  }
  holds_ = std::move(result.holds);
  const chaos::Role role = workload_ == Workload::leader ? chaos::Role::leader
                           : plan_.access.exclusive()    ? chaos::Role::exclusive
                           : plan_.access.permits > 0    ? chaos::Role::permit
                                                         : chaos::Role::reader;
  for (const auto& hold : holds_.all()) {
    witnesses_.emplace_back(host_, ledger_, *hold,
                            chaos::Hold{.name = registry_.name_of(*hold),
                                        .role = role,
                                        .weight = plan_.access.weight,
                                        .choices = plan_.names});
    if (is_calm() && scenario_.layout == Layout::quorum) {
      ledger_.held_values.emplace(hold->claim().value());
    }
    trace("holds {} as {}", hold->claim().key().text, hold->claim().value());
  }
  ++ledger_.acquisitions;
  reach(Ledger::Step::enter);
  if (plan_.adopts()) {
    Ledger::Ticket& ticket = ledger_.tickets[plan_.ticket];
    if (std::exchange(ticket.was_adopted, true) && !ticket.is_in_snapshot) {
      ledger_.report("single_use", ticket.value + " is adopted again");
    }
  }
  const bool is_brief = workload_ == Workload::hot && !random_.one_in(500);
  then({}, is_brief ? &Thread::unlock : &Thread::enter);
}

// ---- Holding ----

void Thread::enter() {
  if (!is_calm()) use_hold_meanwhile(holds_[0]);
  if (plan_.access.exclusive() && random_.one_in(4)) {
    return holds_[0].fence(on_answer(&Thread::work));
  }
  work();
}

// Other threads may use the hold at the same time, so nothing waits for these calls.
void Thread::use_hold_meanwhile(detail::Hold& hold) {
  const auto ignore = [](const auto& /*result*/) {};
  if (random_.one_in(8)) {
    hold.renew(detail::millis(detail::to_millis(random_.scale(10ms, scenario_.lease))), ignore);
  }
  if (random_.one_in(32)) hold.set_label(std::make_shared<std::string>("another label"), ignore);
  if (random_.one_in(32)) {
    detail::RegistryState& state = *registry_.state;
    const auto nobody =
        std::make_shared<detail::Claim>(hold.claim().shared_key(), plan_.access, "");
    const detail::op::Inspect step{.detail = detail::op::Inspect::Detail::all};
    detail::BoundedCall::run(registry_.state, state.call(nobody, step), ignore);
  }
}

// It uses the counter whether or not the hold is still valid: only the token protects that.
void Thread::work() {
  if (const std::uint64_t token = holds_[0].token()) {
    counter_ = ledger_.read_counter(witnesses_[0].record(), token);
  }
  then(time_to_work(), &Thread::finish_work);
}

void Thread::finish_work() {
  chaos::Hold& record = witnesses_[0].record();
  if (record.token != 0) ledger_.write_counter(record, counter_ + 1);
  const bool unlocks = plan_.ending == &Thread::unlock;
  reach(unlocks ? Ledger::Step::unlock : Ledger::Step::other_ending);
  (this->*plan_.ending)();
}

// ---- Giving the lock up ----

void Thread::end_witnesses() {
  for (Witness& witness : witnesses_) {
    if (witness.end()) continue;
    ++ledger_.holds_lost;
    trace("has lost a hold");
    if (called_in_ == Ledger::Phase::settled) ledger_.report("recovery", "a hold was lost");
  }
}

void Thread::unlock() {
  trace("unlocks");
  end_witnesses();
  // With confirm_unlock turned off, a thread goes on before the answer.
  const bool waits = registry_.state->settings.confirm_unlock;
  const auto on_unlocked = [this](UnlockStatus status) {
    trace("has unlocked: {}", to_string(status));
    if (--unlocks_pending_ == 0) return_from_unlock();
  };
  if (SliceRules* rules = slice_rules()) {
    rules->note_unlock();
    // A shared key keeps the value of its first holder until the last one has left.
    const detail::Claim& claim = holds_[0].claim();
    if (called_in_ == Ledger::Phase::settled && claim.access().exclusive()) {
      rules->expect_release(claim.value());
    }
  }
  unlocks_pending_ = waits ? holds_.size() + 1 : 1;
  for (const auto& hold : holds_.all()) {
    hold->unlock(waits ? detail::Hold::Unlocked(on_unlocked) : nullptr);
  }
  if (--unlocks_pending_ == 0) return_from_unlock();
}

void Thread::return_from_unlock() {
  registry_.note_return(holds_[0]);
  rest();
}

void Thread::downgrade() {
  trace("downgrades");
  end_witnesses();
  holds_[0].downgrade([this, called = recorded(host_.world.now())](const Failure& failure) {
    note(failure);
    witnesses_.clear();
    if (!failure) {
      witnesses_.emplace_back(host_, ledger_, holds_[0],
                              chaos::Hold{.name = registry_.name_of(holds_[0]),
                                          .role = chaos::Role::reader,
                                          .downgraded = called});
    }
    then(time_to_work(), &Thread::unlock);
  });
}

// What run_once() does after a job that has succeeded. It throws if the status is `lost`.
void Thread::finish_job() {
  if (is_calm()) return unlock();
  trace("has done the job");
  end_witnesses();
  witnesses_[0].record().succeeded = recorded(host_.world.now());
  ledger_.job_done_until = std::max(ledger_.job_done_until, host_.world.now());
  job_->succeed(holds_[0], [this](UnlockStatus status) {
    trace("has unlocked: {}", to_string(status));
    chaos::Hold& record = witnesses_[0].record();
    record.remembered =
        status == UnlockStatus::released && record.succeeded > ledger_.successes_excused_until;
    if (status == UnlockStatus::lost) record.succeeded = {};
    then({}, &Thread::rest);
  });
}

// What Lease::detach() does.
void Thread::detach() {
  if (is_calm() || !holds_[0].check()) return unlock();
  trace("detaches");
  end_witnesses();
  holds_[0].detach();
  holds_[0].prepare_ticket([this](const Failure& failure) {
    note(failure);
    if (failure) {
      holds_[0].discard_ticket();
    } else {
      ledger_.tickets.push_back({std::string(holds_[0].ticket_claim().value()), plan_.access});
    }
    then({}, &Thread::rest);
  });
}

}  // namespace redislock::sim
