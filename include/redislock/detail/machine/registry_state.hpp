#pragma once

#include <array>
#include <atomic>
#include <charconv>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "redislock/detail/base/random.hpp"
#include "redislock/detail/machine/terms.hpp"
#include "redislock/detail/runtime/client_events.hpp"
#include "redislock/detail/runtime/event_queue.hpp"
#include "redislock/detail/runtime/repeat_budget.hpp"
#include "redislock/detail/store/store.hpp"
#include "redislock/stats.hpp"

namespace REDISLOCK_NAMESPACE::detail {

class AnyQueue;
class TimeSlice;

inline Failure registry_closed() { return {Errc::closed, "the registry is closed"}; }

// What one registry's acquisitions, holds and releases share. They may outlive the registry, and
// this does not own the client. Its constant and atomic members are safe anywhere; the others
// require the ClientLock.
class RegistryState final : public ClientEvents::Listener,
                            public std::enable_shared_from_this<RegistryState> {
 public:
  enum class Phase { open, draining, closed };

  // An acquisition, hold or release that hears of changes to its registry while it is listed.
  class Observer : public ListHook<Observer> {
   public:
    virtual void on_phase(Phase /*phase*/) {}
    virtual void on_doubt(const KeysInDoubt& /*keys*/) {}

   protected:
    ~Observer() = default;
  };

  // A hold that has not been unlocked, though it may have been lost.
  struct OpenHold : ListHook<OpenHold> {
    explicit OpenHold(Time time) noexcept : started(time) {}
    const Time started;
  };

  RegistryState(Runtime& client_runtime, Store& client_store, RepeatBudgets& client_budgets,
                Options options)
      : runtime(client_runtime),
        store(client_store),
        budgets(client_budgets),
        settings(options),
        events(std::make_shared<EventQueue>(std::move(options.on_event), callbacks)) {}

  // A registry that was made before a fork, and not used until after it, has a new id in each
  // child.
  const std::string& client_id() {
    if (id_generation_ != runtime.process_generation()) {
      id_generation_ = runtime.process_generation();
      client_id_ = make_client_id();
    }
    return client_id_;
  }
  // The same without the ClientLock, for the child of a fork, which can no longer use the registry.
  const std::string& inherited_client_id() const noexcept { return client_id_; }

  // The claim has a value that has never been used. A counter could not promise that, because a
  // snapshot of the process may be restored twice.
  std::shared_ptr<const Claim> make_claim(std::shared_ptr<const LockKey> key, Access access,
                                          Label label = {}) {
    runtime.assert_locked();
    std::array<char, 24> serial{'#'};
    char* end = std::to_chars(&serial[1], serial.data() + serial.size(), fresh_random_bits()).ptr;
    return std::make_shared<Claim>(std::move(key), access, client_id(),
                                   std::string_view(serial.data(), end), std::move(label));
  }

  Call call(std::shared_ptr<const Claim> claim, Call::Step step,
            std::shared_ptr<const Note> note = {}) const {
    return {std::move(claim), settings.io_timeout, std::move(step), std::move(note)};
  }
  // Makes a call that belongs to no acquisition. `value` names a holder, if the step needs one.
  Call call(std::shared_ptr<const LockKey> key, Call::Step step,
            std::string_view value = "") const {
    return call(std::make_shared<Claim>(std::move(key), Access(), value), std::move(step));
  }

  Failure silence() const { return outage(store.name() + ": no answer in time", Effect::unknown); }

  // Moves a caller's limit for an answer on while a server is answering the steps that set up a
  // connection. Each of those answers earns another io_timeout.
  Time extended_by_setup(Time limit) const noexcept {
    const Time answered = store.last_setup_answer();
    return answered > Time() ? std::max(limit, after(answered, settings.io_timeout)) : limit;
  }

  void emit(Event::Kind kind, const Claim& claim, const Label& label, Span waited, Span held,
            const Failure& failure) {
    if (!events->wants(kind)) return;
    on_event({kind, claim.key().text, std::string(claim.value()), waited, held,
              failure ? make_error_code(failure.code) : std::error_code(),
              about(claim.key().text, failure).message, text_of(label)});
  }
  void on_event(const Event& event) override {
    runtime.assert_locked();
    if (!events->wants(event.kind)) return;
    Event timed = event;
    timed.time = std::chrono::system_clock::now();
    if (!events->push(runtime, std::move(timed))) ++stats.events_dropped;
  }
  // Counts and reports an acquisition that ended without the lock.
  void note_unacquired(Event::Kind kind, const Claim& claim, Span waited, const Failure& failure) {
    if (kind == Event::Kind::busy) ++stats.busy;
    if (kind == Event::Kind::failed) ++stats.failed;
    emit(kind, claim, claim.label(), waited, {}, failure);
  }
  // This visits every observer at once, so that no hold goes on trusting its lease meanwhile. It
  // happens only when a server has been replaced.
  void on_doubt(const KeysInDoubt& keys) override {
    last_doubt = runtime.now();
    for (IntrusiveList<Observer>* list : {&untold_, &observers_}) {
      for (Observer* observer = list->first(); observer != nullptr;) {
        std::exchange(observer, list->next(*observer))->on_doubt(keys);
      }
    }
  }
  bool has_holds() const noexcept override { return stats.held > 0; }

  void add(Observer& observer) noexcept { observers_.push_back(observer); }

  Phase phase() const noexcept { return phase_; }
  bool admits(const Terms& terms) const noexcept {
    return phase_ == Phase::open || (phase_ == Phase::draining && terms.outlasts_drain);
  }
  // Moves on to a later phase. The observers hear of it one by one, after this has returned.
  void enter(Phase phase) {
    runtime.assert_locked();
    if (phase <= phase_) return;
    phase_ = phase;
    untold_.take_all(observers_);
    if (!std::exchange(telling_, true)) tell_next();
  }
  // Whether all observers have heard of the phase, and no release is waiting for an answer.
  bool is_flushed() const noexcept { return !telling_ && unflushed_releases == 0; }

  Runtime& runtime;
  Store& store;
  RepeatBudgets& budgets;
  const Settings settings;
  const std::shared_ptr<CallbackGate> callbacks = std::make_shared<CallbackGate>();
  const std::shared_ptr<EventQueue> events;
  // Counts the times that a hold's deadline has moved closer, by a loss or a doubt. It lets a lease
  // of many names notice that without the mutex.
  std::atomic<std::uint64_t> losses{0};

  std::map<const void*, AnyQueue*> any_queues;  // by Alternatives::identity
  std::map<const LockKey*, TimeSlice*> time_slices;

  Stats stats;
  Time last_doubt{};                   // when the store last put any keys in doubt
  IntrusiveList<OpenHold> open_holds;  // oldest first
  std::size_t unflushed_releases = 0;
  std::condition_variable quieter;  // signalled when is_flushed() or no hold is open

 private:
  void tell_next() {
    runtime.defer([this, self = shared_from_this()] {
      Observer* observer = untold_.first();
      telling_ = observer != nullptr;
      if (!telling_) return quieter.notify_all();
      add(*observer);
      observer->on_phase(phase_);
      tell_next();
    });
  }

  Phase phase_ = Phase::open;
  unsigned id_generation_ = runtime.process_generation();
  std::string client_id_ = make_client_id();
  IntrusiveList<Observer> observers_, untold_;
  bool telling_ = false;
};

// An Operation that belongs to one registry. From join_registry() to leave_registry() it is kept
// alive, and is told of changes such as the registry's closing. Used under the ClientLock.
class Machine : public Operation, protected RegistryState::Observer {
 protected:
  explicit Machine(std::shared_ptr<RegistryState> registry) noexcept
      : Operation(registry->runtime), registry_(std::move(registry)) {}

  void join_registry() {
    pin();
    registry_->add(*this);
  }
  void leave_registry() {
    Observer::unlink();
    unpin();
  }

  const std::shared_ptr<RegistryState> registry_;
};

}  // namespace REDISLOCK_NAMESPACE::detail
