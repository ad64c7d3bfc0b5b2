// The one seam between the lock's logic and the place where locks are kept.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "redislock/detail/base/failure.hpp"
#include "redislock/detail/base/time.hpp"
#include "redislock/detail/store/claim.hpp"
#include "redislock/detail/store/reader_list.hpp"
#include "redislock/detail/store/script_constants.hpp"
#include "redislock/lock_info.hpp"
#include "redislock/server_report.hpp"

namespace REDISLOCK_NAMESPACE::detail {

inline constexpr Span turn_length = millis(turn_ms);

struct Outcome;

// An acquisition that waits, as a store sees it. Used under the ClientLock.
class Waiter {
 public:
  enum class Reason {  // from the weakest to the strongest
    recheck,           // the lock may have changed, or a wake-up may have been lost
    turn,              // the lock is reserved for this waiter
    grant,  // a release has stored this waiter's value, for the lease of its HandoverOffer
  };
  // What a store remembers about the waiter between its attempts. It is destroyed when the wait
  // ends, which also ends the waiter's subscriptions.
  struct StoreState {
    virtual ~StoreState() = default;
  };

  // Makes the waiter ask again, after this call has returned.
  virtual void wake(Reason reason) = 0;
  // Replaces a refusal that the waiter has had for its present value. A quorum calls this if a
  // member turns out to have granted the request.
  virtual void amend_refusal(Outcome&& /*refusal*/) {}

  bool is_waiting = true;  // false once the acquisition has ended
  // The store sets the rest.
  bool has_asked = false;
  bool may_be_queued = false;  // it must then leave the queue if it gives up
  std::unique_ptr<StoreState> store_state;

 protected:
  ~Waiter() = default;
};

// A waiter's consent to be given the lock by a release. It must stay the same for the whole wait. A
// store that cannot hand over safely ignores it.
struct HandoverOffer {
  Span lease{};  // zero: no offer
  Span poll_interval{};
};

// What a holder tells those who inspect its lock. No lock depends on it.
struct Note {
  std::uint64_t revision = 0;  // a note never replaces one with a higher revision
  Span held{};                 // how long the hold has lasted so far
  Span life{};                 // how long the store must keep the note
  Label label{};
  std::shared_ptr<const LockKey> awaited{};  // the lock that the holder's thread is waiting for
  std::size_t local_waiters =
      0;  // who wait behind the holder in its registry, and not in the store
};

// What an inspection finds.
struct Inspected : LockInfo {
  struct Wait {
    std::string holder, awaited_key;
    std::uint64_t revision = 0;  // of the note, which tells two waits for the same key apart
    bool operator==(const Wait&) const = default;
  };
  std::vector<Wait> waits;  // one page of the holders whose threads wait for another lock
  std::string next_page;    // for Inspect::page, or empty if this was the last
};

// How far a scan has come. It outlives a failed call, so the next call carries on from there.
struct ScanProgress {
  struct Position {
    std::string server_id{}, cursor = "0";  // a cursor is of no use once its server has restarted
    bool finished = false;
  };
  std::map<std::string, Position> by_server;
  std::vector<std::vector<std::string>> pages;
  Time last_page{};
  bool is_wanted = true;  // false once the caller has its result, or has given up
};

// Whether a survey found a key. Of two answers, the greater counts.
enum class Presence { unknown, absent, present };

// The atomic steps that a store offers. Each is safe to send twice, and only a release shortens a
// lease. The comments say what Outcome::held means.
namespace op {

// The claim holds the lock for `lease`.
struct Acquire {
  enum class Queueing {
    ignore,      // takes a free lock even if it is reserved for a waiter
    give_way,    // lets waiters go first, but does not become one
    join,        // lets earlier waiters go first, and waits in the queue if it is refused
    keep_place,  // waits in the queue, but does not take the lock yet
  };
  Span lease{};
  bool fence = false;  // gives a token too
  Queueing queueing = Queueing::ignore;
  // The rest is for `join` and `keep_place`.
  std::shared_ptr<Waiter> waiter{};
  Span next_attempt_in{};  // at the latest; the queue entry must last until then
  bool has_turn = false;   // the waiter was woken with Reason::turn
  HandoverOffer offer{};
  bool stops_at_mark = false;   // a key with a mark ends the wait, with Outcome::marked
  bool passes_waiters = false;  // it has an entry in the queue, but ignores those ahead of it
  bool only_polls = false;      // it wants no wake-ups
};
// The claim has replaced the value `previous`, and holds the lock for `lease`.
struct Adopt {
  Span lease{};
  bool fence = false;
  std::string previous{};
  // `previous` is a writer and the claim a reader, which gets the rest of the writer's lease.
  bool downgrades = false;
};
// The claim still held the lock, and now holds it for at least `lease`.
struct Renew {
  Span lease{};              // zero: the call only stores its note
  bool reads_clock = false;  // it gives Outcome::clock, and stores no note
};
// The claim still holds the lock. Gives a token.
struct Fence {
  std::uint64_t token = 0;  // if set, records this token instead of issuing one
};
// The claim still held the lock.
struct Release {
  Span keep{};                // if set, lets the hold run out after this long instead of ending it
  bool leaves_queue = false;  // also removes the claim's queue entry
  HandoverOffer offer{};      // what that entry was made with
  bool has_note = false;      // the claim may have left a note, which is removed
  bool leaves_mark = false;   // for `keep`, the key has mark_suffix after the value
  bool keep_is_time = false;  // the mark lasts until the store's clock shows `keep`
  bool is_reported = true;    // false if no caller waits for the outcome
  // The release undoes an unanswered acquire, and the next acquire waits for it. It is sent on the
  // connection for acquires, which has just been replaced; the other one may be broken too.
  bool precedes_acquire = false;
};
// Somebody holds the lock. Gives Outcome::info.
struct Inspect {
  enum class Detail { none, owner, all };  // whose notes it gives; `all` lists the waiters too
  bool skip_other_types = false;           // a key that is no string counts as free
  Detail detail = Detail::none;
  bool with_waiters = true;
  std::string page{};  // of Inspected::waits; empty for the first
};
// Always. Gives Outcome::readers, which may be `known` itself. Requires a reader's access.
struct ListReaders {
  ReaderList::Ptr known{};
};
// Always. Gives Outcome::presence for `keys`, though it may end early. The first key is the
// claim's. It is only a hint; see Outcome::may_be_from_proxy.
struct Survey {
  std::vector<std::shared_ptr<const LockKey>> keys{};  // a null one is left out
};
// Puts all the keys under the claim's prefix into `progress`. Outcome::held says nothing.
struct Scan {
  std::shared_ptr<ScanProgress> progress{};
};

}  // namespace op

struct Call {
  using Step = std::variant<op::Acquire, op::Adopt, op::Renew, op::Fence, op::Release, op::Inspect,
                            op::ListReaders, op::Survey, op::Scan>;

  std::shared_ptr<const Claim> claim{};
  Span timeout{};  // how long a server may stay silent
  Step step{};
  std::shared_ptr<const Note> note{};  // stored if an Acquire, Adopt or Renew succeeds

  template <class... Steps>
  bool is() const noexcept {
    return (std::holds_alternative<Steps>(step) || ...);
  }
  // Null if the call is another step.
  template <class T>
  const T* as() const noexcept {
    return std::get_if<T>(&step);
  }
  // Whether a caller whose call succeeds relies on the store to remember what the call wrote.
  bool must_survive() const noexcept {
    const auto* release = as<op::Release>();
    return release != nullptr ? release->keep > Span::zero()
                              : !is<op::Inspect, op::ListReaders, op::Survey, op::Scan>();
  }
  bool gives_token() const noexcept {
    return is<op::Fence>() || (is<op::Acquire>() && as<op::Acquire>()->fence) ||
           (is<op::Adopt>() && as<op::Adopt>()->fence);
  }
};

struct Outcome {
  Failure failure{};
  bool held = false;
  std::uint64_t token = 0;
  bool may_be_queued = false;   // an acquire was granted, but could not remove its queue entry
  bool has_stray_copy = false;  // a BoundedCall sent it again, and an earlier copy may still land
  bool others_wait = false;     // an exclusive acquire was granted, and the queue is not empty
  // The next five describe a refused acquire.
  Span retry_after = forever;  // when the lock may be free without a wake-up
  bool ask_again = false;      // a wake-up may have been missed already
  bool retire = false;         // it was granted in part, so release this value and use another
  bool marked = false;
  bool is_reserved = false;  // nobody holds the lock, but it is another waiter's turn
  // Set for a survey if the URL names one server, because that may really be a sharding proxy. The
  // shard that answers then reports the keys of all other shards as absent.
  bool may_be_from_proxy = false;
  std::shared_ptr<Inspected> info{};
  Span clock{};  // the store's time since the Unix epoch
  ReaderList::Ptr readers{};
  std::vector<Presence> presence{};
};

// What an op::Inspect of this name found. Empty if the lock is free.
inline std::optional<Inspected> info_of(std::string_view name, const Outcome& outcome) {
  if (!outcome.held || !outcome.info) return std::nullopt;
  Inspected info = *outcome.info;
  info.name = name;
  return info;
}

// Every function requires the ClientLock. Each call completes exactly once and in bounded time,
// under the ClientLock, but never before submit() has returned.
class Store {
 public:
  using Done = std::function<void(Outcome&&)>;
  using Diagnosed = std::function<void(std::vector<ServerReport>, Failure)>;

  virtual ~Store() = default;
  virtual void submit(Call call, Done done) = 0;
  virtual void diagnose(const Call& probe, Diagnosed done) = 0;
  // When a server last answered a step of setting up, such as the TLS handshake or AUTH. The calls
  // behind those steps have had no answer yet, but the server is not silent.
  virtual Time last_setup_answer() const noexcept { return {}; }
  // Where the store is, for messages.
  virtual std::string name() const = 0;
};

inline Failure permits_differ(std::size_t wanted, std::size_t in_use) {
  return {Errc::invalid_argument, "asked for " + std::to_string(wanted) +
                                      " permits, but the semaphore is in use with " +
                                      std::to_string(in_use)};
}

}  // namespace REDISLOCK_NAMESPACE::detail
