// The list through which an Asio context owns the handlers that wait for the library.
#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <stop_token>
#include <utility>

#include "redislock/version.hpp"

namespace REDISLOCK_NAMESPACE::detail::adapter {

// One async call whose handler has not run yet. PendingOperations makes it thread-safe.
class PendingOperation {
 public:
  // A stop request on `stop` cancels the library's side of the call.
  explicit PendingOperation(std::stop_source stop) noexcept : stop_source_(std::move(stop)) {}
  PendingOperation(const PendingOperation&) = delete;
  PendingOperation& operator=(const PendingOperation&) = delete;
  virtual ~PendingOperation() = default;

 private:
  friend class PendingOperations;
  using List = std::list<std::shared_ptr<PendingOperation>>;

  // Destroys the handler without calling it, and everything else that refers to the context.
  virtual void destroy_handler() noexcept = 0;

  std::stop_source stop_source_;
  List::iterator position_;
};

// The pending operations of one context. Each leaves the list once, either through remove() or
// through shut_down(). Library threads share this object, so it may outlive the context.
// Thread-safe. Neither a handler nor the library is ever called under its mutex.
class PendingOperations {
 public:
  // Lists the operation, or cancels it and destroys its handler if the context has shut down.
  void add(const std::shared_ptr<PendingOperation>& operation) {
    const bool listed = unless_shut_down(
        [&] { operation->position_ = operations_.insert(operations_.begin(), operation); });
    if (!listed) discard({operation});
  }

  // Returns true if the caller now owns the handler, and false if shut_down() has taken it.
  bool remove(const PendingOperation& operation) {
    return unless_shut_down([&] { operations_.erase(operation.position_); });
  }

  // Runs `action` and returns true, unless the context has shut down. The context cannot finish
  // shutting down while `action` runs, so `action` may use its executors.
  template <class Action>
  bool unless_shut_down(Action action) {
    const std::lock_guard lock(mutex_);
    if (shut_down_) return false;
    action();
    return true;
  }

  // Cancels every operation and destroys its handler on the calling thread.
  void shut_down() noexcept {
    std::unique_lock lock(mutex_);
    shut_down_ = true;
    const PendingOperation::List taken = std::exchange(operations_, {});
    lock.unlock();
    discard(taken);
  }

 private:
  // All waits end before any handler is destroyed, and the newest wait ends first. Otherwise a
  // lock would be passed to a waiter that is about to be cancelled.
  static void discard(const PendingOperation::List& operations) noexcept {
    for (const auto& operation : operations) operation->stop_source_.request_stop();
    for (const auto& operation : operations) operation->destroy_handler();
  }

  std::mutex mutex_;
  PendingOperation::List operations_;  // newest first
  bool shut_down_ = false;
};

// Ties a PendingOperations to the life of an execution_context, of either Asio. Thread-safe.
template <class ExecutionContext>
class ShutdownService final : public ExecutionContext::service {
 public:
  static inline typename ExecutionContext::id id;

  explicit ShutdownService(ExecutionContext& context) : ExecutionContext::service(context) {}
  // Asio does not call shutdown() on a service that was first used while its context shut down.
  ~ShutdownService() override { operations_->shut_down(); }

  const std::shared_ptr<PendingOperations>& operations() const noexcept { return operations_; }

 private:
  void shutdown() override { operations_->shut_down(); }

  const std::shared_ptr<PendingOperations> operations_ = std::make_shared<PendingOperations>();
};

}  // namespace REDISLOCK_NAMESPACE::detail::adapter
