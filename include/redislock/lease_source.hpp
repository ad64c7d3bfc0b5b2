#pragma once

#include <concepts>
#include <exception>
#include <memory>
#include <stop_token>
#include <string_view>
#include <utility>

#include "redislock/detail/attempt.hpp"
#include "redislock/detail/thread_holds.hpp"
#include "redislock/lease.hpp"
#include "redislock/request.hpp"

namespace redislock {

// Whatever grants leases, first come first served. Like all its kinds it is a cheap, copyable
// handle that any threads may use at once, and it stays safe to use after its registry is gone.
class LeaseSource {
 public:
  // Blocks. The lease is empty if the lock stayed busy or the wait was cancelled; anything else
  // throws Error. A thread that owns the lock through RedisLock gets Errc::unsupported.
  Lease acquire(const Request& request = {}) const {
    detail::Entries entries = this->entries();
    for (const auto& entry : entries) detail::ThreadHolds::check_no_deadlock(entry, access_);
    return Lease(detail::acquire(std::move(entries), access_, terms(request), request.stop));
  }
  Lease acquire(Duration wait, std::stop_token stop = {}) const {
    return acquire({.wait = wait, .stop = std::move(stop)});
  }

  // Does not block, and parks no thread. The callback may be move-only; it must not throw, nor wait
  // for a lock, because all callbacks share four threads. It runs exactly once, on one of those,
  // with what acquire() would have thrown or returned. Only where there can be no such thread, as
  // in the child of a fork, does this throw instead.
  template <std::invocable<std::exception_ptr, Lease> F>
  void acquire_async(const Request& request, F callback) const {
    start_async(request, [shared = std::make_shared<F>(std::move(callback))](
                             std::exception_ptr error, std::shared_ptr<detail::Tenure> tenure) {
      std::move (*shared)(std::move(error), Lease(std::move(tenure), true));
    });
  }
  template <std::invocable<std::exception_ptr, Lease> F>
  void acquire_async(Duration wait, std::stop_token stop, F callback) const {
    Request request{.wait = wait};
    request.stop = std::move(stop);
    acquire_async(request, std::move(callback));
  }

 protected:
  LeaseSource(const std::shared_ptr<detail::RegistryCore>& registry, std::string_view name,
              detail::Access access)
      : entry_(registry->cache().obtain(name, registry, detail::check_name)), access_(access) {}
  explicit LeaseSource(detail::Entries several)
      : entry_(several.front()), several_(std::make_shared<detail::Entries>(std::move(several))) {}

  const detail::Cache::Ref& entry() const noexcept { return entry_; }
  LeaseSource with_access(detail::Access access) const {
    LeaseSource other = *this;
    other.access_ = access;
    return other;
  }
  detail::Terms terms(const Request& request) const {
    return entry_->registry().session()->settings.terms(request, detail::forever);
  }

 private:
  detail::Entries entries() const { return several_ ? *several_ : detail::Entries{entry_}; }

  void start_async(const Request& request, detail::Attempt::Callback callback) const {
    entry_->registry().prepare();
    detail::Terms terms;
    std::exception_ptr error;
    try {
      terms = this->terms(request);
    } catch (const Error&) {
      error = std::current_exception();
    }
    // Outside the handler, because ThreadSanitizer cannot see threads share an exception safely.
    if (error) {
      detail::Runtime& runtime = entry_->registry().runtime();
      detail::Task report = [entry = entry_, callback = std::move(callback),
                             error = std::move(error)]() mutable {
        callback(std::move(error), nullptr);
      };
      const detail::Runtime::Section section(runtime);
      return runtime.post(detail::Lane::completions, std::move(report));
    }
    const detail::Entries entries = this->entries();
    detail::Attempt::run_async(std::make_shared<detail::Attempt>(
                                   entries, targets_of(entries, access_), terms, request.stop),
                               std::move(callback));
  }

  detail::Cache::Ref entry_;
  std::shared_ptr<const detail::Entries> several_;  // null for one name
  detail::Access access_;
};

}  // namespace redislock
