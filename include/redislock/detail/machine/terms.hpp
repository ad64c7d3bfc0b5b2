// Options and Requests, checked and reduced to plain numbers.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <memory>
#include <string>

#include "redislock/detail/base/time.hpp"
#include "redislock/detail/store/claim.hpp"
#include "redislock/error.hpp"
#include "redislock/options.hpp"
#include "redislock/request.hpp"

namespace REDISLOCK_NAMESPACE::detail {

// Longer leases saturate here, which keeps all sums of times exact, in Lua too.
inline constexpr Span longest_lease = std::chrono::hours(24 * 365 * 100);

inline Span checked_lease(Duration lease) {
  const Span whole = millis(to_millis(std::clamp(lease.get(), Span::zero(), longest_lease)));
  if (reliable_part(whole) <= Span::zero()) {
    throw Error(Errc::invalid_argument,
                "a lease must be at least 3 ms, to outlast the margin for clock drift");
  }
  return whole;
}

inline Span checked_positive(Duration duration, const char* name) {
  if (duration.get() > Span::zero()) return duration.get();
  throw Error(Errc::invalid_argument, std::string(name) + " must be above zero");
}

inline Span checked_not_negative(Duration duration, const char* name) {
  if (duration.get() >= Span::zero()) return duration.get();
  throw Error(Errc::invalid_argument, std::string(name) + " must not be negative");
}

inline Label checked_label(const std::string& text) {
  if (text.size() > 1024) {
    throw Error(Errc::invalid_argument, "the label is too long: " + std::to_string(text.size()) +
                                            " bytes, and the limit is 1024");
  }
  return text.empty() ? nullptr : std::make_shared<const std::string>(text);
}

// Returns the access with the weight of a request.
inline Access with_checked_weight(Access access, std::size_t weight) {
  if (weight == 1) return access;
  const auto refuse = [weight](const std::string& why) {
    return Error(Errc::invalid_argument,
                 "the weight is " + std::to_string(weight) + ", but " + why);
  };
  if (access.mode != Access::Mode::permit) throw refuse("only a semaphore has weights");
  if (weight == 0 || weight > most_weight) throw refuse("it must be from 1 to 1,000");
  if (weight > access.permits) {
    throw refuse("the semaphore has only " + std::to_string(access.permits) + " permits");
  }
  access.weight = weight;
  return access;
}

// The settings of one acquisition and of its hold.
struct Terms {
  // These three concern only the wait.
  Span wait = forever;
  Clock::time_point return_by = Clock::time_point::max();  // Request::deadline
  // Its thread owns another of the registry's locks, and may finish its work.
  bool outlasts_drain = false;

  Span lease{};
  bool auto_renew = true;
  Span min_hold{};
  Span max_hold = forever;
  Span notice{};  // the hold counts as lost this much earlier than it must
  bool fence = false;
  // The wait ends if the key has a mark; see Hold::unlock_leaving_mark().
  bool stops_at_mark = false;
  std::size_t weight = 1;
  Label label{};

  Time deadline(Time sent, Span granted) const noexcept {
    return after(sent, reliable_part(granted) - notice);
  }
  // Returns `return_by` on the clock of which `now` is a reading.
  Time last_moment(Time now) const noexcept {
    if (return_by == Clock::time_point::max()) return never;
    const Clock::time_point steady = Clock::now();
    return after(now, std::max(return_by, steady) - steady);
  }
  bool operator==(const Terms&) const = default;
};

// The ways in which an exclusive hold can begin or end without a request of its own.
enum class Shortcut {
  pass_on_in_slice,  // its unlock leaves its lease to the registry's next hold; see TimeSlice
  receive_in_slice,  // it is that hold
  direct_handover,   // another client's release stores its value
};

// The settings of one registry.
struct Settings {
  explicit Settings(const Options& options)
      : defaults{.lease = checked_lease(options.lease),
                 .auto_renew = options.auto_renew,
                 .max_hold =
                     options.max_hold ? checked_positive(*options.max_hold, "max_hold") : forever},
        retry_interval(
            std::min(checked_positive(options.retry_interval, "retry_interval"), longest_lease)),
        io_timeout(checked_positive(options.io_timeout, "io_timeout")),
        outage_limit(checked_not_negative(options.outage_limit, "outage_limit")),
        local_handoff(checked_not_negative(options.local_handoff, "local_handoff")),
        confirm_unlock(options.confirm_unlock),
        direct_handover(options.direct_handover),
        reentrant(options.reentrant) {}

  Terms terms(const Request& request, Span default_wait) const {
    Terms terms = defaults;
    terms.wait = request.wait ? request.wait->get() : default_wait;
    if (request.lease) terms.lease = checked_lease(*request.lease);
    terms.auto_renew = request.auto_renew.value_or(terms.auto_renew);
    if (request.min_hold) {
      terms.min_hold = std::min(checked_not_negative(*request.min_hold, "min_hold"), longest_lease);
    }
    if (request.max_hold) terms.max_hold = checked_positive(*request.max_hold, "max_hold");
    terms.return_by = request.deadline.value_or(terms.return_by);
    terms.fence = request.fence;
    terms.weight = request.weight;
    terms.label = checked_label(request.label);
    return terms;
  }

  // A shortcut does nothing for a hold but give it a lease that has already begun. So this lists
  // the fields that are known to be harmless, and any other that is set rules the shortcut out.
  bool allows(Shortcut shortcut, const Terms& terms) const noexcept {
    Terms plain{terms.wait, terms.return_by, terms.outlasts_drain};
    if (shortcut == Shortcut::direct_handover) {
      plain.lease = terms.lease;
      plain.min_hold = terms.min_hold;
      plain.notice = terms.notice;
      return direct_handover && terms == plain;
    }
    plain.lease = defaults.lease;
    plain.auto_renew = defaults.auto_renew;
    plain.max_hold = terms.max_hold;
    plain.fence = terms.fence && shortcut == Shortcut::pass_on_in_slice;
    return terms == plain;
  }

  Terms defaults;
  Span retry_interval, io_timeout, outage_limit, local_handoff;
  bool confirm_unlock, direct_handover, reentrant;
};

}  // namespace REDISLOCK_NAMESPACE::detail
