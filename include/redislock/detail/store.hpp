// The one seam between the lock's logic and where locks are kept.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "redislock/detail/failure.hpp"
#include "redislock/detail/time.hpp"
#include "redislock/server_report.hpp"

namespace redislock::detail {

// Who may hold a name at the same time.
struct Access {
  enum class Mode { exclusive, shared, permit };
  Mode mode = Mode::exclusive;
  std::size_t permits = 0;

  bool exclusive() const noexcept { return mode == Mode::exclusive; }
  // Whether `next` may join `count` holders with this access.
  bool has_room(std::size_t count, const Access& next) const noexcept {
    return count == 0 || (*this == next && (mode == Mode::shared || count < permits));
  }
  bool disputes(const Access& other) const noexcept {
    return mode == Mode::permit && other.mode == Mode::permit && permits != other.permits;
  }
  bool operator==(const Access&) const = default;
};

inline constexpr Access shared_access{Access::Mode::shared};

// One acquisition's identity in the store.
struct Claim {
  std::string key;
  std::size_t prefix_size = 0;
  std::string value{};
  Access access{};

  std::string_view prefix() const noexcept { return std::string_view(key).substr(0, prefix_size); }
};

// How a store reaches an acquisition that waits, and what it remembers about it.
struct Waiter {
  std::function<void()> wake;     // "try again now"; empty once the acquisition has ended
  Span patience{};                // how long its queue entry outlives its last attempt
  bool refused = false;           // at least once
  bool may_be_queued = false;     // so it must leave if it gives up
  bool behind_foreigner = false;  // the holder is no redislock client, and wakes nobody by name
  std::int64_t place = 0;         // its arrival in the queue, kept if its entry lapses
};

// How long a free lock is reserved for the waiter that was woken: TURN in queue.lua.
inline constexpr Span turn_length = millis(250);

// One atomic step. Each is safe to send twice, and none but a release shortens a lease.
struct Call {
  enum class Op {
    acquire,  // yes: the claim holds the lock for `lease`
    adopt,    // yes: the claim has replaced the value `previous`, for `lease`
    renew,    // yes: it still held, and now for at least `lease`
    fence,    // yes: it still holds; gives a token
    release,  // yes: it still held. Also takes `waiter` out of the queue
    inspect,  // yes: someone holds the key
    scan,     // gives the keys under the claim's prefix
  };
  Op op{};
  std::shared_ptr<const Claim> claim{};
  Span timeout{};  // how long a server may stay silent
  Span lease{};
  std::shared_ptr<Waiter> waiter{};  // set: wait in the queue
  bool queue_only = false;           // acquire: keep a place, but do not take the lock yet
  bool fence = false;                // acquire, adopt: give a token too
  std::uint64_t token = 0;           // fence: record this token instead of issuing one
  std::string previous{};
  Span keep{};                          // release: let the hold run out after this long instead
  std::optional<bool> notify_spring{};  // release
  bool skip_other_types = false;        // inspect: a key that is no string counts as free
};

struct Outcome {
  Failure failure{};
  bool yes = false;
  std::uint64_t token = 0;
  Span retry_after = forever;  // a refusal: when the lock may be free without a wake-up
  bool retire = false;         // a refusal: part was granted, so release this value and use another
  std::string owner{};
  Span ttl = forever;
  std::size_t waiters = 0, sharers = 0;
  std::vector<std::string> keys{};
};

// All calls are made inside a Section of the client's Runtime. Each completes exactly once and in
// bounded time, inside a Section but never from within the call.
class Store {
 public:
  using Done = std::function<void(Outcome)>;
  using Diagnosed = std::function<void(std::vector<ServerReport>, Failure)>;

  virtual ~Store() = default;
  virtual void submit(Call call, Done done) = 0;
  virtual void diagnose(const Call& probe, Diagnosed done) = 0;
  // Where it is, for messages.
  virtual std::string name() const = 0;
};

// A store whose faults a test controls.
class SimulatedStore : public Store {
 public:
  virtual void lose(std::string_view key) = 0;
  virtual void fail(std::optional<Errc> code) = 0;
};

inline Failure permits_differ(std::size_t wanted, std::size_t in_use) {
  return {Errc::invalid_argument, "asked for " + std::to_string(wanted) +
                                      " permits, but the live holders agreed on " +
                                      std::to_string(in_use)};
}

}  // namespace redislock::detail
