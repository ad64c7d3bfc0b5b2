// The concurrency model. One mutex for each Client guards all of its state machines, from the line
// down to the connections, so they are written as single-threaded code. Nothing blocks and no user
// code runs while it is held.
#pragma once

#include <semaphore.h>

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "redislock/detail/process.hpp"
#include "redislock/detail/time.hpp"

namespace redislock::detail {

using Task = std::function<void()>;
class Timer;

// Where code runs that may block. Separate lanes keep one kind from delaying another.
enum class Lane {
  alarms,       // firing lost()
  completions,  // callbacks of async calls
  chores,       // events, DNS, credential refresh
};

// A thread inside a blocking call.
struct Sleeper {
  sem_t semaphore{};
  bool done = false;
  bool parked = false;  // waiting on the semaphore
};

// Unless it says otherwise, a member function is called inside a Section.
class Runtime : public std::enable_shared_from_this<Runtime> {
 public:
  // Holds the mutex. Its end runs what was deferred, sends what was queued and wakes who is done.
  class Section {
   public:
    explicit Section(Runtime& runtime) : runtime_(runtime) { runtime_.enter(); }
    Section(const Section&) = delete;
    Section& operator=(const Section&) = delete;
    ~Section() { runtime_.leave(); }

   private:
    Runtime& runtime_;
  };

  virtual ~Runtime() = default;

  // Anywhere.
  Time now() const noexcept { return BootClock::now() + skipped(); }
  Clock::time_point to_steady(Time time) const noexcept {
    return Clock::time_point(time.time_since_epoch() - skipped() - BootClock::lead());
  }
  bool forked() const noexcept { return origin_.forked(); }

  // Outside a Section: starts the I/O thread if it is not running. Throws Error if it cannot.
  virtual void start() = 0;
  // Outside a Section: ends the threads and drops all pending work.
  virtual void stop() noexcept = 0;
  // Outside a Section: moves the clock ahead, firing each timer at its time on the way.
  virtual void skip(Span span) = 0;
  // Outside a Section: waits until a lane's tasks have finished, other than the calling one.
  virtual void await_lane(Lane lane, Clock::time_point limit) = 0;

  // Runs a task before this Section ends, but not from within the caller.
  virtual void defer(Task task) = 0;
  // Runs a task on a worker thread after this Section has ended.
  virtual void post(Lane lane, Task task) = 0;

  // Outside a Section: turns a completion-based operation into a blocking call. `begin` runs inside
  // a Section and is given the completion, which must be called exactly once.
  template <class Result, class Begin>
  Result await(Begin&& begin) noexcept {
    struct {
      Sleeper sleeper;
      std::optional<Result> result;
    } call;
    enter();
    std::forward<Begin>(begin)([this, &call](Result result) {
      call.result.emplace(std::move(result));
      wake(call.sleeper);
    });
    leave_and_sleep(call.sleeper);
    return std::move(*call.result);
  }

  // For waiting on a condition variable. Starting work needs a Section instead.
  std::mutex& mutex() noexcept { return mutex_; }

 protected:
  friend class Timer;
  virtual void enter() noexcept = 0;
  virtual void leave() noexcept = 0;
  virtual void leave_and_sleep(Sleeper& sleeper) noexcept = 0;
  virtual void wake(Sleeper& sleeper) noexcept = 0;
  virtual void schedule(Timer& timer) = 0;
  virtual void unschedule(Timer& timer) noexcept = 0;

  Span skipped() const noexcept { return skipped_.load(std::memory_order_relaxed); }
  void add_skipped(Span span) noexcept { skipped_.store(skipped() + span); }

 private:
  std::mutex mutex_;
  std::atomic<Span> skipped_{};
  ForkCheck origin_;
};

// Runs a task inside a Section, once. A task that captures the timer's owner keeps it alive.
class Timer {
 public:
  explicit Timer(Runtime& runtime) noexcept : runtime_(runtime) {}
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer() { cancel(); }

  // Replaces what was set before.
  void set(Time time, Task task) {
    const Task previous = take();
    time_ = time;
    task_ = std::move(task);
    runtime_.schedule(*this);
  }
  void cancel() noexcept { take(); }
  // Cancels, and hands over the task.
  Task take() noexcept {
    if (task_) runtime_.unschedule(*this);
    return std::exchange(task_, nullptr);
  }

  Time time() const noexcept { return task_ ? time_ : never; }

 private:
  Runtime& runtime_;
  Time time_{};
  Task task_;
};

}  // namespace redislock::detail
