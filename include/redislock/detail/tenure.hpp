#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "redislock/detail/gather.hpp"
#include "redislock/detail/registry_core.hpp"

namespace redislock::detail {

using Entries = std::vector<Cache::Ref>;

inline std::stop_token stopped_token() {
  std::stop_source source;
  source.request_stop();
  return source.get_token();
}

// Returns a completion for the state machines that runs `callback` on a worker thread. It gives up
// the callback with its one call, so that whatever that owns is not destroyed inside a Section.
template <class Result>
std::function<void(Result)> on_worker(Runtime& runtime, std::function<void(Result)> callback) {
  return [&runtime, callback = std::move(callback)](Result result) mutable {
    runtime.post(Lane::completions,
                 [callback = std::exchange(callback, nullptr),
                  result = std::move(result)]() mutable { callback(std::move(result)); });
  };
}

// The holds of one acquisition, seen from a user's thread. Leases, guards and thread-owned locks
// all stand on this. Thread-safe; never used inside a Section.
class Tenure : public std::enable_shared_from_this<Tenure> {
 public:
  // One hold for each entry.
  Tenure(Entries entries, Holds holds) noexcept
      : entries_(std::move(entries)), holds_(std::move(holds)) {}

  RegistryCore& registry() const noexcept { return entries_.front()->registry(); }
  const Entries& entries() const noexcept { return entries_; }
  const Holds& holds() const noexcept { return holds_; }

  // Not yet unlocked, though perhaps lost.
  bool is_open() const noexcept { return !ended_.load() && !registry().forked(); }

  bool valid() const noexcept {
    if (!is_open()) return false;
    if (runtime().now() < deadline()) return true;
    // Only a Section can say "lost" for good: a renewal's answer may be arriving right now.
    const Runtime::Section section(runtime());
    return !failure();
  }

  void throw_unless_valid() const {
    registry().prepare();
    if (valid()) return;
    const Runtime::Section section(runtime());
    failure().throw_if_set();
  }

  Clock::time_point expires_at() const noexcept {
    return valid() ? std::max(runtime().to_steady(deadline()), Clock::time_point())
                   : Clock::time_point();
  }

  std::stop_token lost() {
    if (!is_open()) return stopped_token();
    const Runtime::Section section(runtime());
    if (failure()) return stopped_token();
    if (!alarm_.stop_possible()) {
      alarm_ = std::stop_source();
      for (const auto& hold : holds_) hold->set_alarm(alarm_);
    }
    return alarm_.get_token();
  }

  // `name` may be left out when there is only one.
  std::uint64_t fencing_token(std::optional<std::string_view> name) const {
    throw_unless_valid();
    Hold& hold = hold_named(name);
    if (hold.token() == 0) {
      runtime()
          .await<Failure>([&](Hold::Done done) { hold.fence(std::move(done)); })
          .throw_if_set();
    }
    return hold.token();
  }

  // By default for the lease that it was acquired with.
  void renew(std::optional<Duration> lease) const {
    const Span span = lease ? checked_lease(*lease) : holds_.front()->terms().lease;
    throw_unless_valid();
    for (const auto& hold : holds_) {
      runtime()
          .await<Failure>([&](Hold::Done done) { hold->renew(span, std::move(done)); })
          .throw_if_set();
    }
  }

  UnlockStatus unlock() noexcept {
    if (!end()) return UnlockStatus::not_owner;
    std::stop_source alarm(std::nostopstate);
    const auto status = runtime().await<UnlockStatus>([&](std::function<void(UnlockStatus)> done) {
      alarm = alarm_;
      unlock_all(holds_, std::move(done));
    });
    if (status == UnlockStatus::lost && alarm.stop_possible()) await_stop(alarm);
    return status;
  }

  // `callback` runs on a worker thread. In the child of a fork there is none, and this is false.
  bool unlock_async(std::function<void(UnlockStatus)> callback) {
    if (registry().forked()) return false;
    auto done = on_worker<UnlockStatus>(
        runtime(), [self = shared_from_this(),
                    callback = std::move(callback)](UnlockStatus status) { callback(status); });
    const bool ends = end();
    const Runtime::Section section(runtime());
    if (ends) {
      unlock_all(holds_, std::exchange(done, nullptr));
    } else {
      done(UnlockStatus::not_owner);
    }
    return true;
  }

  // Ends the holds but leaves their values in the store.
  void detach() {
    registry().prepare();
    const Runtime::Section section(runtime());
    failure().throw_if_set();
    if (!end()) throw Error(Errc::not_owner, "the lease has been unlocked");
    for (const auto& hold : holds_) hold->detach();
  }

 private:
  Runtime& runtime() const noexcept { return registry().runtime(); }

  // Whoever is told "lost" must find the token stopped. A worker is about to do that; doing it here
  // would run the token's callbacks under whatever mutex the caller has.
  void await_stop(const std::stop_source& alarm) const noexcept {
    const auto limit = after(Clock::now(), registry().session()->settings.io_timeout);
    while (!alarm.stop_requested() && Clock::now() < limit) {
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
  }

  // True for the one caller that ends it.
  bool end() noexcept { return !registry().forked() && !ended_.exchange(true); }

  Time deadline() const noexcept {
    Time first = never;
    for (const auto& hold : holds_) first = std::min(first, hold->deadline());
    return first;
  }

  // Inside a Section.
  Failure failure() const {
    for (const auto& hold : holds_) {
      if (!hold->check()) return hold->failure();
    }
    return {};
  }

  Hold& hold_named(std::optional<std::string_view> name) const {
    if (!name && holds_.size() == 1) return *holds_.front();
    if (!name) throw Error(Errc::invalid_argument, "the lease holds several names: say which");
    for (std::size_t i = 0; i < holds_.size(); ++i) {
      if (entries_[i]->name() == *name) return *holds_[i];
    }
    throw Error(Errc::invalid_argument, "the lease does not hold " + quote(*name));
  }

  const Entries entries_;
  const Holds holds_;
  std::atomic<bool> ended_{false};
  std::stop_source alarm_{std::nostopstate};  // guarded by Sections
};

// What a Lease, a LockGuard and a RedisLock answer about their tenure, which may be null.
struct TenureView {
  bool valid() const noexcept { return tenure != nullptr && tenure->valid(); }
  Clock::time_point expires_at() const noexcept {
    return tenure != nullptr ? tenure->expires_at() : Clock::time_point();
  }
  std::stop_token lost() const { return tenure != nullptr ? tenure->lost() : stopped_token(); }
  Tenure& held() const {
    if (tenure == nullptr) throw Error(Errc::not_owner, "the caller does not hold the lock");
    return *tenure;
  }

  Tenure* tenure;
};

}  // namespace redislock::detail
