#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "redislock/detail/notices.hpp"
#include "redislock/detail/runtime.hpp"
#include "redislock/detail/store.hpp"

namespace redislock::detail {

// The rules of the Lua scripts, on a map. Waiters here cannot die unnoticed, so entries and turns
// never lapse.
class InMemoryStore final : public SimulatedStore {
 public:
  InMemoryStore(Runtime& runtime, Notices& notices) noexcept
      : runtime_(runtime), notices_(notices) {}

  void submit(Call call, Done done) override {
    Outcome outcome = failing_ ? Outcome{simulated_failure()} : run(call);
    runtime_.defer([done = std::move(done), outcome = std::move(outcome)] { done(outcome); });
  }

  void diagnose(const Call& /*probe*/, Diagnosed done) override {
    ServerReport report{.address = name()};
    if (failing_) report.unreachable = simulated_failure().error();
    runtime_.defer([done = std::move(done), report] { done({report}, {}); });
  }

  std::string name() const override { return "memory://"; }

  void lose(std::string_view key) override {
    notices_.key_removed(key);
    const auto found = locks_.find(key);
    if (found == locks_.end()) return;
    found->second.holders.clear();
    wake_first(found->second);
  }

  void fail(std::optional<Errc> code) override {
    failing_ = code;
    for (const auto& [key, lock] : locks_) {
      for (const Queued& queued : lock.queue) wake(queued.waiter);
    }
  }

 private:
  struct Queued {
    Access access;
    std::shared_ptr<Waiter> waiter;
  };

  struct Lock {
    std::string owner;  // for readers and permits, the first one's value
    Access access;
    std::map<std::string, Time> holders;
    std::list<Queued> queue;
  };

  Failure simulated_failure() const {
    return {failing_.value_or(Errc::unavailable), name() + ": a simulated failure"};
  }

  Outcome run(const Call& call) {
    if (call.op == Call::Op::scan) return scan(call.claim->prefix());
    const auto position = locks_.try_emplace(call.claim->key).first;
    Lock& lock = position->second;
    std::erase_if(lock.holders,
                  [now = runtime_.now()](const auto& holder) { return holder.second <= now; });
    std::erase_if(lock.queue, [](const Queued& queued) { return !queued.waiter->wake; });
    Outcome outcome = apply(call, lock);
    if (outcome.yes && (call.fence || call.op == Call::Op::fence)) outcome.token = ++last_token_;
    if (lock.holders.empty() && lock.queue.empty()) locks_.erase(position);
    return outcome;
  }

  Outcome apply(const Call& call, Lock& lock) {
    const bool mine = lock.holders.contains(call.claim->value);
    switch (call.op) {
      case Call::Op::acquire:
        return mine ? extend(call, lock) : acquire(call, lock);
      case Call::Op::adopt:
        return mine || lock.holders.erase(call.previous) > 0 ? take(call, lock) : Outcome();
      case Call::Op::renew:
        return mine ? extend(call, lock) : Outcome();
      case Call::Op::fence:
        return {.yes = mine};
      case Call::Op::release:
        return release(call, lock);
      default:
        return inspect(lock);
    }
  }

  Outcome acquire(const Call& call, Lock& lock) {
    const Access access = call.claim->access;
    if (!lock.holders.empty() && access.mode == Access::Mode::permit &&
        lock.access.mode == access.mode && lock.access != access) {
      return {permits_differ(access.permits, lock.access.permits)};
    }
    const auto is_caller = [&call](const Queued& queued) { return queued.waiter == call.waiter; };
    const auto entry = std::find_if(lock.queue.begin(), lock.queue.end(), is_caller);
    const bool barges = !call.waiter && access != shared_access;
    if (fits_behind(lock, barges ? lock.queue.begin() : entry, access)) {
      if (entry != lock.queue.end()) lock.queue.erase(entry);
      if (call.queue_only) {
        wake_first(lock);
        return {};
      }
      if (lock.holders.empty()) lock.owner = call.claim->value;
      lock.access = access;
      return extend(call, lock);
    }
    if (call.waiter && entry == lock.queue.end()) {
      call.waiter->may_be_queued = true;
      lock.queue.push_back({access, call.waiter});
    }
    Time first_expiry = never;
    for (const auto& [value, expiry] : lock.holders) first_expiry = std::min(first_expiry, expiry);
    return {.retry_after = first_expiry - runtime_.now()};
  }

  // Whether there is room for `access` once the entries before `end` are in. Wakes those that fit.
  bool fits_behind(const Lock& lock, std::list<Queued>::const_iterator end, Access access) {
    Access inside = lock.access;
    std::size_t count = lock.holders.size();
    for (auto queued = lock.queue.begin(); queued != end; ++queued, ++count) {
      if (!inside.has_room(count, queued->access)) return false;
      inside = queued->access;
      wake(queued->waiter);
    }
    return inside.has_room(count, access);
  }

  void wake_first(const Lock& lock) { fits_behind(lock, lock.queue.end(), {}); }

  void wake(std::shared_ptr<Waiter> waiter) {
    runtime_.defer([waiter = std::move(waiter)] {
      if (waiter->wake) waiter->wake();
    });
  }

  Outcome take(const Call& call, Lock& lock) const {
    if (lock.access.exclusive()) lock.owner = call.claim->value;
    return extend(call, lock);
  }

  Outcome extend(const Call& call, Lock& lock) const {
    Time& expiry = lock.holders[call.claim->value];
    expiry = std::max(expiry, after(runtime_.now(), call.lease));
    return {.yes = true};
  }

  Outcome release(const Call& call, Lock& lock) {
    const Claim& claim = *call.claim;
    // An exclusive release of the owner's value removes the whole key, as force_unlock needs.
    const bool whole = claim.access.exclusive();
    const bool mine = whole ? !lock.holders.empty() && lock.owner == claim.value
                            : lock.holders.contains(claim.value);
    if (mine && call.keep > Span::zero()) {
      lock.holders[claim.value] = after(runtime_.now(), call.keep);
    } else if (mine && whole) {
      lock.holders.clear();
    } else if (mine) {
      lock.holders.erase(claim.value);
    }
    wake_first(lock);
    return {.yes = mine};
  }

  Outcome inspect(const Lock& lock) const {
    Time last_expiry{};
    for (const auto& [value, expiry] : lock.holders) last_expiry = std::max(last_expiry, expiry);
    return {.yes = !lock.holders.empty(),
            .owner = lock.owner,
            .ttl = std::max(last_expiry - runtime_.now(), Span::zero()),
            .waiters = lock.queue.size(),
            .sharers = lock.access.exclusive() ? 0 : lock.holders.size()};
  }

  Outcome scan(std::string_view prefix) const {
    const std::string start = std::string(prefix) + ':';
    Outcome outcome;
    for (auto at = locks_.lower_bound(start); at != locks_.end() && at->first.starts_with(start);
         ++at) {
      outcome.keys.push_back(at->first);
    }
    return outcome;
  }

  Runtime& runtime_;
  Notices& notices_;
  std::map<std::string, Lock, std::less<>> locks_;
  std::uint64_t last_token_ = 0;
  std::optional<Errc> failing_;
};

}  // namespace redislock::detail
