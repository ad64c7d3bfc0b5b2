// Lock calls in the forms that assertions need.
#pragma once

#include <chrono>
#include <cstdint>
#include <exception>
#include <future>
#include <memory>
#include <mutex>
#include <redislock/redislock.hpp>
#include <string>
#include <system_error>
#include <vector>

#include "support/eventually.hpp"

namespace redislock::testing {

// Longer than `patience`: what happens within a test did not wait for a lease or a poll this long.
inline constexpr std::chrono::milliseconds ages = std::chrono::minutes{10};

class Stopwatch {
 public:
  std::int64_t ms() const { return (Clock::now() - start_) / std::chrono::milliseconds{1}; }

 private:
  Clock::time_point start_ = Clock::now();
};

struct Failure {
  std::error_code code{};  // empty if nothing was thrown
  std::string message{};
  std::int64_t took_ms = 0;
};

template <class Call>
Failure failure_of(Call&& call) {
  const Stopwatch watch;
  try {
    static_cast<void>(call());
    return {.took_ms = watch.ms()};
  } catch (const Error& error) {
    return {error.code(), error.what(), watch.ms()};
  }
}

// ThreadSanitizer cannot see an exception's reference count, and reports a race if a worker frees
// one that the test has read. So it is never freed.
inline std::exception_ptr kept_alive(const std::exception_ptr& error) {
  static std::mutex mutex;
  static auto* const kept = new std::vector<std::exception_ptr>;
  const std::lock_guard lock(mutex);
  return kept->emplace_back(error);
}

inline std::future<Lease> acquire_async(const LeaseSource& source,
                                        const Request& request = {.wait = patience}) {
  auto outcome = std::make_shared<std::promise<Lease>>();
  source.acquire_async(request, [outcome](const std::exception_ptr& error, Lease lease) {
    if (error) return outcome->set_exception(kept_alive(error));
    outcome->set_value(std::move(lease));
  });
  return outcome->get_future();
}

template <class T>
bool is_ready(const std::future<T>& future, std::chrono::milliseconds limit = {}) {
  return future.wait_for(limit) == std::future_status::ready;
}

// Whether the acquisition succeeded. It is unlocked at once.
inline bool granted(const Lease& lease) { return lease.valid(); }

inline bool becomes_lost(const Lease& lease) {
  return eventually([&] { return lease.lost().stop_requested(); });
}

}  // namespace redislock::testing
