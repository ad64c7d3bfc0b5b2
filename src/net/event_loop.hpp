#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "platform/network.hpp"
#include "redislock/detail/runtime/runtime.hpp"
#include "redislock/detail/runtime/worker_pool.hpp"

namespace REDISLOCK_NAMESPACE::detail {

// A socket as the event loop sees it. Used under the ClientLock.
class Channel {
 public:
  virtual ~Channel() = default;
  virtual void on_ready(bool readable, bool writable) = 0;
  // Writes what is queued.
  virtual void flush() = 0;
  // Counts the requests that are queued or written, and not answered yet.
  virtual std::size_t unanswered() const noexcept = 0;

 private:
  friend class EventLoop;
  // It is set while the channel is watched. A thread that waits on the socket keeps a copy, so the
  // socket is not closed under it.
  std::shared_ptr<const Descriptor> descriptor_;
  bool wants_writable_ = false;
  bool has_output_ = false;
  bool read_by_callers_ = false;  // the I/O thread leaves the reading to lone callers
};

// The Runtime's threads: one I/O thread for a client's sockets and timers, and the worker pools.
//
// Requests are written when the ClientLock is released. On an idle connection the caller writes its
// own. On a busy one the I/O thread writes for all callers at once, which saves system calls here
// and in the server.
//
// While a connection is that busy, blocking callers do not take the mutex at all. They hand their
// call to the I/O thread and sleep, so the state machines stay in one core's cache and no caller
// sleeps twice, first for the mutex and then for its answer.
//
// A blocking caller whose request is the only one on its connection also reads the reply itself,
// which saves two thread switches. Any other request gives the reading back to the I/O thread, so a
// caller that stalls holds nobody up.
class EventLoop final : public Runtime, public std::enable_shared_from_this<EventLoop> {
 public:
  void stop() noexcept override;
  void skip(Span span) override;
  void await_workers(WorkerKind kind, Clock::time_point limit) override;

  // ---- These require the ClientLock ----

  void post(WorkerKind kind, Task task) override;
  // Runs `work` on a worker thread. Then it runs the task that `work` returns under the ClientLock,
  // unless the loop has stopped by then.
  void run_blocking(std::function<Task()> work);

  // The channel is first watched for both reading and writing.
  void watch(const std::shared_ptr<Channel>& channel, std::shared_ptr<const Descriptor> descriptor);
  void unwatch(Channel& channel) noexcept;
  void want_writable(Channel& channel, bool wanted) noexcept;
  // Has the channel flushed when the ClientLock is released.
  template <class C>
  void flush_soon(C& channel) {
    if (!std::exchange(channel.has_output_, true))
      with_output_.push_back(channel.shared_from_this());
  }

 private:
  // A channel in the I/O thread's poll set.
  struct Polled {
    std::shared_ptr<Channel> channel;
    std::shared_ptr<const Descriptor> descriptor;
  };

  void start_threads() override;
  void finish_and_unlock() noexcept override;
  void block_on(BlockedCaller& caller) noexcept override;
  void wake(BlockedCaller& caller) noexcept override;

  void run();
  void rebuild_poll_set();
  void handle_ready_channels();
  void fire_timers();
  bool run_deferred();
  void finish_work(bool on_io_thread);
  void flush_channels(bool on_io_thread);
  void unlock_and_wake() noexcept;
  void hand_to_io_thread(BlockedCaller& caller) noexcept;
  void begin_handed_calls();
  bool is_any_channel_busy() const noexcept;
  void read_own_reply(BlockedCaller& caller);
  void set_read_by_callers(Channel& channel, bool by_callers);
  void relieve_pools();
  WorkerPool& pool(WorkerKind kind) const noexcept {
    return *pools_[static_cast<std::size_t>(kind)];
  }

  LibraryThread thread_;
  std::optional<Doorbell> doorbell_;
  Time sleeps_until_{};  // when the I/O thread wakes by itself; in the past while it is awake
  bool needs_io_thread_ = false, must_ring_ = false;

  std::vector<std::shared_ptr<Channel>> channels_, with_output_;
  bool poll_set_is_stale_ = true;
  PollSet poll_set_;            // used by the I/O thread alone
  std::vector<Polled> polled_;  // the same

  // The caller that is waiting for its own reply, and what it waits on.
  BlockedCaller* reader_ = nullptr;
  PollSet reader_poll_set_;
  std::optional<Doorbell> reader_doorbell_;
  bool reader_doorbell_rung_ = false;
  Timer take_back_reading_{*this};

  // These three are used without the mutex.
  alignas(64) std::atomic<bool> is_batching_{false};  // callers should hand their calls over
  std::atomic<bool> io_thread_sleeps_{false};
  std::atomic<BlockedCaller*> handed_calls_{nullptr};  // newest first

  alignas(64) BlockedCaller* first_to_wake_ = nullptr;
  std::size_t callers_to_wake_ = 0;
  BlockedCaller** end_of_wake_list_ = &first_to_wake_;

  // By WorkerKind. Completions and watches are capped, so that slow callbacks queue and do not pile
  // up threads.
  const std::array<std::shared_ptr<WorkerPool>, 4> pools_{
      std::make_shared<WorkerPool>(SIZE_MAX), std::make_shared<WorkerPool>(4),
      std::make_shared<WorkerPool>(SIZE_MAX), std::make_shared<WorkerPool>(4)};
  std::vector<std::pair<WorkerKind, Task>> posted_;
  Timer pool_watch_{*this};
};

}  // namespace REDISLOCK_NAMESPACE::detail
