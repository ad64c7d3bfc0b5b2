#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <memory>
#include <mutex>
#include <system_error>
#include <utility>

#include "redislock/detail/process.hpp"
#include "redislock/detail/runtime.hpp"

namespace redislock::detail {

// Threads for code that may block. There is one while tasks are quick; more are added only when
// all are stuck, and those leave again once idle. Thread-safe. Its threads keep it alive, so a task
// may outlast the client, or be what destroys it.
class WorkerPool : public std::enable_shared_from_this<WorkerPool> {
 public:
  // For this long no task must have started before the workers count as stuck.
  static constexpr Span patience = millis(10);

  explicit WorkerPool(std::size_t max_workers) noexcept : max_workers_(max_workers) {}

  void push(Task task) {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(task));
    if (workers_ == 0) add_worker();
    has_work_.notify_one();
  }

  // Adds workers if tasks wait behind stuck ones. Returns whether to look again later.
  bool relieve() {
    const std::lock_guard lock(mutex_);
    if (busy_ == workers_ && Clock::now() - last_start_ >= patience) {
      std::size_t more = std::min(std::max<std::size_t>(workers_, 1), tasks_.size());
      for (; more > 0 && workers_ < max_workers_; --more) add_worker();
    }
    return !tasks_.empty();
  }

  // Waits until no task is left but the calling one.
  void await_idle(Clock::time_point limit) {
    std::unique_lock lock(mutex_);
    changed_.wait_until(lock, limit, [this] { return tasks_.empty() && busy_ == own_share(); });
  }

  // Lets the workers leave once the tasks are done, and waits for those that are in no task.
  void stop() {
    std::unique_lock lock(mutex_);
    stopping_ = true;
    has_work_.notify_all();
    changed_.wait(lock, [this] { return workers_ == busy_; });
  }

 private:
  static constexpr Span spare_worker_life = millis(1'000);

  static WorkerPool*& pool_of_this_thread() noexcept {
    thread_local WorkerPool* pool = nullptr;
    return pool;
  }
  std::size_t own_share() const noexcept { return pool_of_this_thread() == this ? 1 : 0; }

  void add_worker() {
    try {
      start_thread("redislock-work", [self = shared_from_this()] { self->work(); }).detach();
      ++workers_;
    } catch (const std::system_error&) {
      // The process is out of threads. The task stays queued, and relieve() tries again.
    }
  }

  void work() {
    pool_of_this_thread() = this;
    std::unique_lock lock(mutex_);
    while (await_task(lock)) {
      Task task = std::move(tasks_.front());
      tasks_.pop_front();
      ++busy_;
      last_start_ = Clock::now();
      changed_.notify_all();
      lock.unlock();
      std::exchange(task, nullptr)();  // what it captured is destroyed outside the mutex too
      lock.lock();
      --busy_;
      changed_.notify_all();
    }
    --workers_;
    changed_.notify_all();
  }

  bool await_task(std::unique_lock<std::mutex>& lock) {
    const auto ready = [this] { return stopping_ || !tasks_.empty(); };
    while (workers_ > 1 && !has_work_.wait_for(lock, spare_worker_life, ready)) {
      if (workers_ > 1) return false;
    }
    has_work_.wait(lock, ready);
    return !tasks_.empty();
  }

  const std::size_t max_workers_;
  std::mutex mutex_;
  std::condition_variable has_work_, changed_;
  std::deque<Task> tasks_;
  std::size_t workers_ = 0, busy_ = 0;
  Clock::time_point last_start_{};
  bool stopping_ = false;
};

}  // namespace redislock::detail
