#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#include "redislock/detail/runtime/runtime.hpp"

namespace REDISLOCK_NAMESPACE::detail {

// Threads for code that may block. One worker runs from start() to stop(), so tasks still run when
// the process can start no more threads. A pool that was not started gets that worker with its
// first task. Spare workers are added only while tasks wait behind slow ones, and leave once they
// are idle. Its threads keep the pool alive, so a task may destroy the client. Thread-safe.
class WorkerPool : public std::enable_shared_from_this<WorkerPool> {
 public:
  // How long tasks wait before workers are added for them.
  static constexpr Span patience = millis(10);

  explicit WorkerPool(std::size_t max_workers) noexcept : max_workers_(max_workers) {}

  // Requires that the pool is new, or was stopped while it had no task. Throws std::system_error.
  void start() {
    const std::lock_guard lock(mutex_);
    stopping_ = false;
    add_worker();
  }

  void push(Task task) {
    std::unique_lock lock(mutex_);
    tasks_.push(std::move(task));
    const bool first = tasks_.size() == 1;  // a worker that takes a task wakes the next worker
    if (first) begin_period();
    if (workers_.empty() && !stopping_) add_spare_workers(1);
    lock.unlock();
    if (first) has_work_.notify_one();
  }

  // Adds workers if tasks wait behind slow ones. Returns whether any task is still waiting.
  bool relieve() {
    const std::lock_guard lock(mutex_);
    const Span period = Clock::now() - period_start_;
    if (period < patience) return !tasks_.empty();
    // More threads would not get through a long queue of quick tasks any sooner.
    const auto quick_tasks_each = static_cast<std::size_t>(period / quick_task);
    if (!tasks_.empty() && busy_ == workers_.size() &&
        started_in_period_ <= quick_tasks_each * workers_.size()) {
      add_spare_workers(std::clamp<std::size_t>(workers_.size(), 1, tasks_.size()));
    }
    begin_period();
    return !tasks_.empty();
  }

  // Waits until no task is left but the calling one.
  void await_idle(Clock::time_point limit) {
    std::unique_lock lock(mutex_);
    changed_.wait_until(lock, limit, [this] { return tasks_.empty() && busy_ == own_share(); });
  }

  // Ends and joins the workers. One that is still inside a task at `limit`, or is the caller, ends
  // by itself when the tasks are done.
  void stop(Clock::time_point limit) {
    std::unique_lock lock(mutex_);
    stopping_ = true;
    has_work_.notify_all();
    changed_.wait_until(lock, limit, [this] { return workers_.size() == own_share(); });
    changed_.wait(lock, [this] { return workers_.size() == busy_; });
    for (LibraryThread& worker : workers_) worker.detach();
    if (last_to_leave_.joinable()) last_to_leave_.join();
  }

 private:
  static constexpr Span spare_worker_life = millis(1'000);
  static constexpr Span quick_task = std::chrono::microseconds(100);

  void begin_period() noexcept {
    period_start_ = Clock::now();
    started_in_period_ = 0;
  }

  std::size_t own_share() const noexcept {
    const auto is_caller = [](const LibraryThread& worker) {
      return worker.get_id() == std::this_thread::get_id();
    };
    return std::any_of(workers_.begin(), workers_.end(), is_caller) ? 1 : 0;
  }

  void add_worker() {
    std::list<LibraryThread> added(1);
    added.front() = start_thread(
        "redislock-work", [self = shared_from_this(), own = added.begin()] { self->work(own); });
    workers_.splice(workers_.end(), added);
  }

  void add_spare_workers(std::size_t count) {
    try {
      for (; count > 0 && workers_.size() < max_workers_; --count) add_worker();
    } catch (const std::system_error&) {
      // The process is out of threads. The tasks wait for a running worker, or for relieve().
    }
  }

  void work(std::list<LibraryThread>::iterator own) {
    std::unique_lock lock(mutex_);
    while (await_task(lock)) {
      Task task = tasks_.pop();
      ++busy_;
      ++started_in_period_;
      if (!tasks_.empty() && busy_ < workers_.size()) has_work_.notify_one();
      changed_.notify_all();
      lock.unlock();
      std::exchange(task, nullptr)();  // what it captured is destroyed outside the mutex too
      lock.lock();
      --busy_;
      changed_.notify_all();
    }
    // A thread cannot join itself, so each worker joins the one that left before it.
    if (last_to_leave_.joinable()) last_to_leave_.join();
    last_to_leave_ = std::move(*own);
    workers_.erase(own);
    changed_.notify_all();
  }

  bool await_task(std::unique_lock<std::mutex>& lock) {
    const auto ready = [this] { return stopping_ || !tasks_.empty(); };
    while (workers_.size() > 1 && !has_work_.wait_for(lock, spare_worker_life, ready)) {
      if (workers_.size() > 1) return false;
    }
    has_work_.wait(lock, ready);
    return !tasks_.empty();
  }

  const std::size_t max_workers_;
  std::mutex mutex_;
  std::condition_variable has_work_, changed_;
  Fifo<Task> tasks_;
  std::list<LibraryThread> workers_;
  LibraryThread last_to_leave_;
  std::size_t busy_ = 0;
  // The period over which relieve() judges the pace of the workers.
  Clock::time_point period_start_{};
  std::size_t started_in_period_ = 0;
  bool stopping_ = false;
};

}  // namespace REDISLOCK_NAMESPACE::detail
