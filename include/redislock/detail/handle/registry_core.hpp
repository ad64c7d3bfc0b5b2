#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <utility>

#include "redislock/detail/handle/cache.hpp"
#include "redislock/detail/machine/registry_state.hpp"
#include "redislock/detail/store/client_core.hpp"

namespace REDISLOCK_NAMESPACE::detail {

// What a LockRegistry shares with its handles and leases, which keep it and its client alive.
// Thread-safe. It takes the ClientLock itself, so the caller must not hold that.
class RegistryCore {
 public:
  // `key_start` is "prefix:", or empty for bare keys.
  static std::shared_ptr<RegistryCore> make(std::shared_ptr<ClientCore> client,
                                            std::string key_start, Options options) {
    return {new RegistryCore(std::move(client), std::move(key_start), std::move(options)),
            DeleteUnlessInherited()};
  }
  ~RegistryCore() {
    const ClientLock lock(runtime());
    client_->events.remove(*state_);
  }

  bool forked() const noexcept { return client_->forked(); }
  Runtime& runtime() const noexcept { return *client_->runtime; }
  const ThreadSlot& thread_slot() const noexcept { return *client_->thread_slot; }
  const std::shared_ptr<RegistryState>& state() const noexcept { return state_; }
  const Settings& settings() const noexcept { return state_->settings; }
  Cache& cache() noexcept { return cache_; }

  // Call before anything that talks to the store.
  void prepare() const {
    if (forked()) throw Error(Errc::closed, "the registry belongs to the parent of a fork");
    runtime().start();
  }

  // close(drain) stops this token before it waits. A leader election then ends its term and
  // unlocks.
  std::stop_token closing() const noexcept { return closing_.get_token(); }

  const std::string& client_id() const noexcept {
    if (forked()) return state_->inherited_client_id();
    const ClientLock lock(runtime());
    return state_->client_id();
  }

  Stats stats() const noexcept {
    if (forked()) return {};
    const ClientLock lock(runtime());
    Stats stats = state_->stats;
    if (const auto* oldest = state_->open_holds.first())
      stats.oldest_hold = runtime().now() - oldest->started;
    return stats;
  }

  void warn(const std::string& key, const std::string& message) const noexcept {
    if (forked()) return;
    const Event event{
        .kind = Event::Kind::warning, .key = key, .message = "lock " + quote(key) + ": " + message};
    try {
      runtime().start();
    } catch (const Error&) {
      return print_to_stderr(event.message);  // there is no thread to run on_event
    }
    const ClientLock lock(runtime());
    state_->on_event(event);
  }

  // Records a call that was found busy without a state machine.
  void note_busy(const std::shared_ptr<const LockKey>& key, const Label& label) const {
    const ClientLock lock(runtime());
    state_->note_unacquired(Event::Kind::busy, *state_->make_claim(key, {}, label), {}, {});
  }

  // Refuses new work, and waits for the holds to be unlocked. False if they were not.
  bool drain(Span span) noexcept {
    if (forked()) return true;
    const auto limit = after(Clock::now(), span);
    enter(RegistryState::Phase::draining);
    closing_.request_stop();
    return runtime().wait_until(state_->quieter, limit,
                                [this] { return state_->open_holds.empty(); });
  }

  void close() noexcept {
    if (forked()) return;
    enter(RegistryState::Phase::closed);
    const bool flushed = flush(after(Clock::now(), settings().io_timeout));

    CallbackGate& callbacks = *state_->callbacks;
    const auto limit = after(Clock::now(), settings().io_timeout);
    callbacks.await_idle(limit);
    // The callbacks may have unlocked something. That is flushed too, and causes further events.
    if (flushed && flush(limit)) callbacks.await_idle(limit);
    const std::size_t undelivered = state_->events->close();
    report(callbacks.close());

    const ClientLock lock(runtime());
    state_->stats.events_dropped += undelivered;
  }

 private:
  RegistryCore(std::shared_ptr<ClientCore> client, std::string key_start, Options options)
      : client_(std::move(client)),
        cache_(runtime(), std::move(key_start), options),
        state_(std::make_shared<RegistryState>(runtime(), *client_->store, client_->budgets,
                                               std::move(options))) {
    if (forked()) return;
    const ClientLock lock(runtime());
    client_->events.add(*state_);
  }

  void enter(RegistryState::Phase phase) const {
    const ClientLock lock(runtime());
    state_->enter(phase);
  }

  bool flush(Clock::time_point limit) const {
    return runtime().wait_until(state_->quieter, limit, [this] { return state_->is_flushed(); });
  }

  static void report(CallbackGate::Leftovers leftovers) {
    if (leftovers.running == 0 && leftovers.dropped == 0) return;
    print_to_stderr("close() stopped waiting for callbacks after io_timeout: " +
                    std::to_string(leftovers.running) + " still running, " +
                    std::to_string(leftovers.dropped) + " not started and dropped");
  }

  const std::shared_ptr<ClientCore> client_;
  Cache cache_;
  const std::shared_ptr<RegistryState> state_;
  std::stop_source closing_;
};

}  // namespace REDISLOCK_NAMESPACE::detail
