#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "redislock/detail/backend.hpp"
#include "redislock/detail/cache.hpp"
#include "redislock/detail/names.hpp"
#include "redislock/detail/session.hpp"

namespace redislock::detail {

// What a LockRegistry shares with its handles and leases, which keep it and its client alive.
// Thread-safe; never used inside a Section.
class RegistryCore {
 public:
  static std::shared_ptr<RegistryCore> make(std::shared_ptr<Backend> backend, std::string prefix,
                                            Options options) {
    check_prefix(prefix);
    return {new RegistryCore(std::move(backend), std::move(prefix), std::move(options)),
            DeleteUnlessInherited()};
  }

  bool forked() const noexcept { return backend_->forked(); }
  Runtime& runtime() const noexcept { return *backend_->runtime; }
  const std::shared_ptr<Session>& session() const noexcept { return session_; }
  Cache& cache() noexcept { return cache_; }

  // Call before anything that talks to the store.
  void prepare() const {
    if (forked()) throw Error(Errc::closed, "the registry belongs to the parent of a fork");
    runtime().start();
  }

  Stats stats() const noexcept {
    if (forked()) return {};
    const Runtime::Section section(runtime());
    return session_->stats;
  }

  void warn(const std::string& key, const std::string& message) const noexcept {
    if (forked()) return;
    const Runtime::Section section(runtime());
    session_->hear({.kind = Event::Kind::warning,
                    .key = key,
                    .message = "lock " + quote(key) + ": " + message});
  }

  // Refuses new acquisitions, and waits for the holds to be unlocked. False if they were not.
  bool drain(Span span) const noexcept {
    if (forked()) return true;
    enter(Session::State::draining);
    return await_zero(session_->unfinished_holds, after(Clock::now(), span));
  }

  void close() const noexcept {
    if (forked()) return;
    const auto limit = after(Clock::now(), session_->settings.io_timeout);
    const bool had_holds = enter(Session::State::closed);
    await_zero(session_->unflushed_releases, limit);
    if (had_holds) runtime().await_lane(Lane::alarms, limit);
    const std::size_t undelivered = session_->events->close(limit);
    const Runtime::Section section(runtime());
    session_->stats.events_dropped += undelivered;
    backend_->notices.remove(*session_);
  }

 private:
  RegistryCore(std::shared_ptr<Backend> backend, std::string prefix, Options options)
      : backend_(std::move(backend)),
        cache_(runtime(), prefix, options.cache_capacity),
        session_(std::make_shared<Session>(*backend_, std::move(prefix), std::move(options))) {
    if (forked()) return;
    const Runtime::Section section(runtime());
    backend_->notices.add(*session_);
  }

  // Returns whether anything was held.
  bool enter(Session::State state) const {
    const Runtime::Section section(runtime());
    const bool holding = session_->stats.held > 0;
    session_->enter(state);
    return holding;
  }

  bool await_zero(const std::size_t& count, Clock::time_point limit) const {
    std::unique_lock lock(runtime().mutex());
    return session_->quieter.wait_until(lock, limit, [&count] { return count == 0; });
  }

  const std::shared_ptr<Backend> backend_;
  Cache cache_;
  const std::shared_ptr<Session> session_;
};

}  // namespace redislock::detail
