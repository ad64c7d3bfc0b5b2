#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <set>
#include <thread>
#include <unordered_map>
#include <utility>
#include <vector>

#include "descriptor.hpp"
#include "linger.hpp"
#include "redislock/detail/runtime.hpp"
#include "redislock/detail/worker_pool.hpp"

namespace redislock::detail {

// A socket as the reactor sees it.
class Channel {
 public:
  virtual ~Channel() = default;
  virtual void on_ready(bool readable, bool writable) = 0;
  // Writes what is queued.
  virtual void flush() = 0;
  // Requests that are queued or written, and not answered yet.
  virtual std::size_t unanswered() const noexcept = 0;

 private:
  friend class Reactor;
  std::shared_ptr<const Descriptor> descriptor_;  // set while it is watched
  std::uint64_t id_ = 0;
  bool reading_ = true, writing_ = false, dirty_ = false;
};

// The Runtime on epoll: one I/O thread for a client's sockets and timers.
//
// Writes wait for the end of the Section. A caller writes by itself to an idle connection; on a
// busy one the I/O thread writes for everybody at once. A blocking caller whose request is the only
// one on its connection also waits for the reply itself, which saves two thread switches. It has no
// claim on the socket meanwhile: any other request gives the reading back to the I/O thread, so a
// stalled caller holds nothing up.
class Reactor final : public Runtime {
 public:
  void start() override;
  void stop() noexcept override;
  void skip(Span span) override;
  void await_lane(Lane lane, Clock::time_point limit) override;
  void defer(Task task) override;
  void post(Lane lane, Task task) override;

  // Runs `work` on a worker thread, and then the task that it returns inside a Section, unless the
  // reactor has stopped by then.
  void run_blocking(std::function<Task()> work);

  // False, with errno set, if the system refuses.
  bool watch(const std::shared_ptr<Channel>& channel, std::shared_ptr<const Descriptor> descriptor);
  void unwatch(Channel& channel) noexcept;
  void want_writable(Channel& channel, bool wanted) noexcept;
  void flush_soon(const std::shared_ptr<Channel>& channel);

 private:
  void enter() noexcept override;
  void leave() noexcept override;
  void leave_and_sleep(Sleeper& sleeper) noexcept override;
  void wake(Sleeper& sleeper) noexcept override;
  void schedule(Timer& timer) override;
  void unschedule(Timer& timer) noexcept override;

  void run();
  void fire_timers();
  void set_alarm_clock() noexcept;
  void run_deferred();
  void settle(bool on_io_thread);
  void flush_dirty(bool on_io_thread);
  void start_posted();
  void relieve_pools();
  void unlock_and_wake() noexcept;
  void read_own_reply(Sleeper& sleeper);
  void set_interest(Channel& channel, bool reading, bool writing) noexcept;

  std::atomic<bool> started_{false};
  bool stopped_ = false;
  std::thread thread_;
  Descriptor epoll_, doorbell_, alarm_clock_, reader_doorbell_;
  bool doorbell_rung_ = false, reader_doorbell_rung_ = false;
  Time alarm_time_ = never;
  Sleeper* reader_ = nullptr;  // the caller that is waiting on a socket
  Linger linger_;

  std::set<std::pair<Time, Timer*>> timers_;
  std::unordered_map<std::uint64_t, std::shared_ptr<Channel>> channels_;
  std::uint64_t last_id_ = 0;
  std::vector<std::shared_ptr<Channel>> dirty_;
  std::vector<Task> deferred_;
  std::vector<std::pair<Lane, Task>> posted_;
  std::vector<Sleeper*> to_wake_;

  // By Lane. Completions are capped, so that slow callbacks queue instead of piling up threads.
  const std::array<std::shared_ptr<WorkerPool>, 3> pools_{std::make_shared<WorkerPool>(SIZE_MAX),
                                                          std::make_shared<WorkerPool>(4),
                                                          std::make_shared<WorkerPool>(SIZE_MAX)};
  Timer pool_watch_{*this};
};

}  // namespace redislock::detail
