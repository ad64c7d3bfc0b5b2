#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "redislock/detail/runtime/client_events.hpp"
#include "redislock/detail/runtime/runtime.hpp"
#include "redislock/detail/store/in_memory_lock.hpp"

namespace REDISLOCK_NAMESPACE::detail {

// The rules of the Lua scripts, on a map. Waiters here cannot die unnoticed, so entries and turns
// never lapse.
class InMemoryStore final : public Store {
 public:
  InMemoryStore(Runtime& runtime, ClientEvents& events) noexcept
      : runtime_(runtime), events_(events) {}

  void submit(Call call, Done done) override {
    runtime_.assert_locked();
    Outcome outcome = failing_ ? Outcome{simulated_failure()} : run(call);
    runtime_.defer([done = std::move(done), outcome = std::move(outcome)]() mutable {
      done(std::move(outcome));
    });
  }

  void diagnose(const Call& /*probe*/, Diagnosed done) override {
    ServerReport report{.address = name()};
    report.against_restart = report.against_failover =
        report.against_eviction = {true, "the locks are in this process"};
    if (failing_) report.unreachable = simulated_failure().error();
    runtime_.defer([done = std::move(done), report] { done({report}, {}); });
  }

  std::string name() const override { return "memory://"; }

  // These two are for MemoryStore.
  void lose(std::string_view key) {
    events_.doubt(
        {[key](std::string_view held) { return held == key; }, runtime_.now(), "its key is gone"});
    const auto found = locks_.find(key);
    if (found == locks_.end()) return;
    found->second.clear_holders();
    found->second.give_turns();
  }

  void fail(std::optional<Errc> code) {
    failing_ = code;
    for (const auto& [key, lock] : locks_) {
      for (const Queued& queued : lock.with_turn) queued.waiter->wake(Waiter::Reason::recheck);
      for (const Queued& queued : lock.queue) queued.waiter->wake(Waiter::Reason::recheck);
    }
  }

 private:
  using Lock = InMemoryLock;
  using Queued = Lock::Queued;
  using Locks = std::map<std::string, Lock, std::less<>>;

  Failure simulated_failure() const {
    return {failing_.value_or(Errc::unavailable), name() + ": a simulated failure"};
  }

  // The wall clock as it was at the start, moved on by the runtime's, so that it can be advanced.
  Span clock() const noexcept { return wall_clock_at_start_ + (runtime_.now() - start_); }

  Outcome run(const Call& call) {
    const Claim& claim = *call.claim;
    const auto position = locks_.try_emplace(claim.key().text).first;
    Lock& lock = position->second;
    lock.remove_expired(runtime_.now());
    Outcome outcome =
        std::visit([&](const auto& step) { return apply(step, claim, lock); }, call.step);
    if (outcome.held && call.gives_token()) outcome.token = ++last_token_;
    if (outcome.held && call.note) lock.write_note(claim.value(), call.note, runtime_.now());
    if (lock.is_free() && lock.queue.empty() && lock.with_turn.empty()) locks_.erase(position);
    return outcome;
  }

  Outcome apply(const op::Acquire& step, const Claim& claim, Lock& lock) {
    using Queueing = op::Acquire::Queueing;
    if (lock.holds(claim.value())) return extend(claim, step.lease, lock);
    const Access access = claim.access();
    if (!lock.is_free() && lock.access.disputes(access)) {
      return {permits_differ(access.permits, lock.access.permits)};
    }
    Waiter* waiter = step.waiter.get();
    if (step.stops_at_mark && lock.is_marked()) {
      if (waiter != nullptr) waiter->store_state = nullptr;
      lock.wake_first();
      return {.marked = true};
    }
    if (waiter != nullptr && !waiter->store_state) lock.join(claim, *waiter, runtime_.now());
    lock.give_turns(waiter);
    bool enters = lock.has_room(access);
    if (waiter != nullptr) {
      enters = enters && Lock::has_turn(*waiter);
    } else if (step.queueing == Queueing::give_way) {
      enters = enters && lock.queue.empty() && lock.fits_after_turns(access);
    }
    if (!enters) {
      return {.retry_after = lock.is_free() ? forever : lock.first_expiry() - runtime_.now(),
              .is_reserved = lock.is_free()};
    }
    if (waiter != nullptr) waiter->store_state = nullptr;
    // A waiter that only keeps its place cannot use its turn, so that passes on.
    Outcome outcome;
    if (step.queueing != Queueing::keep_place) {
      if (lock.is_free()) lock.begin(claim.value(), access);
      outcome = extend(claim, step.lease, lock);
      outcome.others_wait = !lock.queue.empty();
    }
    lock.give_turns();
    return outcome;
  }

  Outcome apply(const op::Adopt& step, const Claim& claim, Lock& lock) {
    if (lock.holds(claim.value())) return extend(claim, step.lease, lock);
    if (!lock.holds(step.previous)) return {};
    const Span lease = step.downgrades ? lock.last_expiry() - runtime_.now() : step.lease;
    lock.remove_holder(step.previous);
    if (lock.access.exclusive()) lock.begin(claim.value(), claim.access());
    Outcome outcome = extend(claim, lease, lock);
    if (step.downgrades) lock.give_turns();
    return outcome;
  }

  Outcome apply(const op::Renew& step, const Claim& claim, Lock& lock) {
    Outcome outcome = lock.holds(claim.value()) ? extend(claim, step.lease, lock) : Outcome();
    if (step.reads_clock) outcome.clock = clock();
    return outcome;
  }

  static Outcome apply(const op::Fence& /*step*/, const Claim& claim, Lock& lock) {
    return {.held = lock.holds(claim.value())};
  }

  Outcome apply(const op::Release& step, const Claim& claim, Lock& lock) {
    // An exclusive release of the owner's value removes the whole key, as force_unlock needs.
    const bool whole = claim.access().exclusive();
    const bool mine =
        whole ? !lock.is_free() && lock.owner == claim.value() : lock.holds(claim.value());
    const Time keep_until =
        after(runtime_.now(), step.keep_is_time ? step.keep - clock() : step.keep);
    if (mine && step.keep > Span::zero() && step.leaves_mark) {
      lock.clear_holders();
      lock.owner += mark_suffix;
      lock.set_expiry(lock.owner, 1, keep_until);
      lock.wake_first();
    } else if (mine && step.keep > Span::zero()) {
      lock.set_expiry(claim.value(), claim.access().weight, keep_until);
    } else if (mine && whole) {
      lock.clear_holders();
    } else if (mine) {
      lock.remove_holder(claim.value());
    }
    lock.give_turns();
    return {.held = mine};
  }

  Outcome apply(const op::Inspect& step, const Claim& /*claim*/, Lock& lock) const {
    if (lock.is_free()) return {};
    const bool lists = step.detail == op::Inspect::Detail::all;
    return {.held = true,
            .info = std::make_shared<Inspected>(lock.inspect(runtime_.now(), lists, step.page))};
  }

  static Outcome apply(const op::ListReaders& /*step*/, const Claim& /*claim*/, Lock& lock) {
    return {.held = true, .readers = std::make_shared<ReaderList>(lock.list_readers())};
  }

  Outcome apply(const op::Survey& step, const Claim& /*claim*/, Lock& /*lock*/) {
    Outcome outcome{.held = true};
    for (const auto& key : step.keys) {
      const auto found = locks_.find(key->text);
      if (found != locks_.end()) found->second.remove_expired(runtime_.now());
      const bool is_free = found == locks_.end() || found->second.is_free();
      outcome.presence.push_back(is_free ? Presence::absent : Presence::present);
    }
    return outcome;
  }

  Outcome apply(const op::Scan& step, const Claim& claim, Lock& /*lock*/) const {
    const std::string start = claim.key().text.substr(0, claim.key().name_offset);
    std::vector<std::string>& keys = step.progress->pages.emplace_back();
    for (auto at = locks_.lower_bound(start); at != locks_.end() && at->first.starts_with(start);
         ++at) {
      keys.push_back(at->first);
    }
    return {};
  }

  Outcome extend(const Claim& claim, Span lease, Lock& lock) const {
    lock.set_expiry(claim.value(), claim.access().weight,
                    std::max(lock.expiry_of(claim.value()), after(runtime_.now(), lease)));
    return {.held = true};
  }

  Runtime& runtime_;
  ClientEvents& events_;
  const Time start_ = runtime_.now();
  const Span wall_clock_at_start_ = std::chrono::system_clock::now().time_since_epoch();
  Locks locks_;
  std::uint64_t last_token_ = 0;
  std::optional<Errc> failing_;
};

}  // namespace REDISLOCK_NAMESPACE::detail
