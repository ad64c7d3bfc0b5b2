#include "net/event_loop.hpp"

#include <algorithm>
#include <system_error>

#include "platform/wake_signal.hpp"
#include "redislock/error.hpp"

namespace REDISLOCK_NAMESPACE::detail {
namespace {

// The most timers or deferred tasks that run before replies and callers get their turn.
constexpr int slice_size = 512;
// poll() does not count the time of a suspend, so timers are late by up to this much after one.
constexpr Span longest_sleep = millis(500);
// A socket that callers read is not watched between their calls, so a server that closes it goes
// unnoticed. After this long the I/O thread reads it again.
constexpr Span callers_read_for = millis(100);
// A channel is busy when it has more unanswered requests than this. The limit is two, so that an
// unlock and the next waiter's acquire are written at once.
constexpr std::size_t most_unbatched = 2;
// How long stop() waits for a worker that is inside DNS or a user's function.
constexpr Span worker_grace = millis(100);

}  // namespace

// ---- Starting and stopping ----

// All the threads that a hold may come to need are started now. If the process could start no more
// later, a loss would otherwise go unreported.
void EventLoop::start_threads() {
  const ClientLock lock(*this);
  if (started_in_.load() != 0) return;
  const auto always_running = {WorkerKind::loss_signal, WorkerKind::completion,
                               WorkerKind::background};
  try {
    doorbell_.emplace();
    reader_doorbell_.emplace();
    for (const WorkerKind kind : always_running) pool(kind).start();
    thread_ = start_thread("redislock-io", [this] { run(); });
  } catch (const std::system_error& error) {
    // The client still counts as unused, so the child of a fork may start it. The child must not
    // find workers in the pools, because their threads would not exist there.
    for (const WorkerKind kind : always_running) pool(kind).stop(Clock::now());
    throw Error(Errc::unavailable,
                std::string("cannot start the client's threads: ") + error.what());
  }
  started_in_ = process_generation();
}

void EventLoop::stop() noexcept {
  lock();
  stopped_ = true;
  unlock();
  if (thread_.joinable()) {
    doorbell_->ring();
    thread_.join();
  }
  // No other thread touches the state any more: a late worker finds stopped_ set and leaves.
  while (TimerHeap::Entry* timer = timers_.first()) timers_.remove(*timer);
  deferred_ = {};
  while (Operation* operation = pinned_.pop_front()) operation->drop_pins();
  with_output_.clear();
  polled_.clear();
  const auto limit = Clock::now() + worker_grace;
  for (const auto& workers : pools_) workers->stop(limit);
}

void EventLoop::skip(Span span) {
  const ClientLock lock(*this);
  pool_watch_.cancel();  // workers live in real time, so it would fire again and again in vain
  for (;;) {
    while (run_deferred()) {
    }
    const Span step = std::max(timers_.next_time() - now(), Span::zero());
    if (step > span) break;
    add_skipped(step);
    span -= step;
    fire_timers();
  }
  add_skipped(span);
  relieve_pools();
  needs_io_thread_ = true;
}

// ---- Workers ----

void EventLoop::await_workers(WorkerKind kind, Clock::time_point limit) {
  pool(kind).await_idle(limit);
}

void EventLoop::post(WorkerKind kind, Task task) {
  assert_locked();
  posted_.emplace_back(kind, std::move(task));
}

void EventLoop::run_blocking(std::function<Task()> work) {
  post(WorkerKind::background, [this, self = shared_from_this(), work = std::move(work)] {
    const Task then = work();
    const ClientLock lock(*this);
    if (!stopped_) then();
  });
}

void EventLoop::relieve_pools() {
  bool backlog = false;
  for (const auto& workers : pools_) backlog |= workers->relieve();
  if (backlog) pool_watch_.set(now() + WorkerPool::patience, [this] { relieve_pools(); });
}

// ---- Channels ----

void EventLoop::watch(const std::shared_ptr<Channel>& channel,
                      std::shared_ptr<const Descriptor> descriptor) {
  assert_locked();
  channel->descriptor_ = std::move(descriptor);
  channel->wants_writable_ = true;
  channel->read_by_callers_ = false;
  channels_.push_back(channel);
  poll_set_is_stale_ = needs_io_thread_ = true;
}

void EventLoop::unwatch(Channel& channel) noexcept {
  assert_locked();
  channel.descriptor_ = nullptr;
  poll_set_is_stale_ = needs_io_thread_ = true;
  std::erase_if(channels_, [&channel](const auto& watched) { return watched.get() == &channel; });
}

void EventLoop::want_writable(Channel& channel, bool wanted) noexcept {
  if (std::exchange(channel.wants_writable_, wanted) == wanted) return;
  poll_set_is_stale_ = needs_io_thread_ = true;
}

void EventLoop::set_read_by_callers(Channel& channel, bool by_callers) {
  if (std::exchange(channel.read_by_callers_, by_callers) == by_callers) return;
  poll_set_is_stale_ = true;
  // To stop reading, the I/O thread need not be woken: the next reply wakes it once.
  needs_io_thread_ |= !by_callers;
  if (!by_callers || take_back_reading_.time() != never) return;
  take_back_reading_.set(now() + callers_read_for, [this] {
    for (const auto& watched : channels_) set_read_by_callers(*watched, false);
  });
}

// ---- Leaving the ClientLock ----

void EventLoop::finish_and_unlock() noexcept {
  if (stopped_) return unlock();
  finish_work(false);
  unlock_and_wake();
}

void EventLoop::block_on(BlockedCaller& caller) noexcept {
  WakeSignal signal;
  if (is_batching_.load(std::memory_order_relaxed)) {
    caller.signal = &signal;
    hand_to_io_thread(caller);
  } else {
    lock();
    caller.begin();
    const bool has_backlog = run_deferred();
    if (!caller.done && !has_backlog && reader_ == nullptr && with_output_.size() == 1 &&
        with_output_.front()->unanswered() == 1) {
      read_own_reply(caller);
    }
    finish_work(false);
    if (caller.done) return unlock_and_wake();
    caller.signal = &signal;
    unlock_and_wake();
  }
  signal.wait();
}

void EventLoop::hand_to_io_thread(BlockedCaller& caller) noexcept {
  BlockedCaller* newest = handed_calls_.load(std::memory_order_relaxed);
  do {
    caller.next = newest;
  } while (!handed_calls_.compare_exchange_weak(newest, &caller));
  if (io_thread_sleeps_.load() && io_thread_sleeps_.exchange(false)) doorbell_->ring();
}

void EventLoop::begin_handed_calls() {
  BlockedCaller* oldest = nullptr;
  for (BlockedCaller* caller = handed_calls_.exchange(nullptr); caller != nullptr;) {
    caller = std::exchange(caller->next, std::exchange(oldest, caller));
  }
  while (oldest != nullptr) std::exchange(oldest, oldest->next)->begin();
}

// The I/O thread does not read the channel afterwards either, so a run of lone calls never wakes
// it.
void EventLoop::read_own_reply(BlockedCaller& caller) {
  const std::shared_ptr<Channel> channel = std::move(with_output_.front());
  with_output_.clear();
  channel->has_output_ = false;
  set_read_by_callers(*channel, true);
  channel->flush();
  finish_work(false);
  if (const auto descriptor = channel->descriptor_; descriptor && !caller.done) {
    reader_ = &caller;
    reader_poll_set_.clear();
    reader_poll_set_.add(*descriptor, true, false);
    reader_poll_set_.add(reader_doorbell_->descriptor(), true, false);
    unlock_and_wake();
    reader_poll_set_.wait(forever);
    lock();
    reader_ = nullptr;
    if (std::exchange(reader_doorbell_rung_, false)) reader_doorbell_->clear();
    if (channel->descriptor_) channel->on_ready(true, false);
  }
  if (channel->unanswered() > 0) set_read_by_callers(*channel, false);
}

void EventLoop::wake(BlockedCaller& caller) noexcept {
  caller.done = true;
  if (caller.signal != nullptr) {
    caller.next = nullptr;
    ++callers_to_wake_;
    *std::exchange(end_of_wake_list_, &caller.next) = &caller;
  } else if (&caller == reader_) {
    reader_doorbell_rung_ = true;
    reader_doorbell_->ring();
  }
}

void EventLoop::finish_work(bool on_io_thread) {
  // A write that fails defers the failure of its requests, so these two may need another round.
  bool has_backlog = false;
  do {
    has_backlog = run_deferred();
    flush_channels(on_io_thread);
  } while (!has_backlog && !deferred_.empty());
  unpinned_.clear();

  for (auto& [kind, task] : posted_) pool(kind).push(std::exchange(task, nullptr));
  if (!posted_.empty() && pool_watch_.time() == never) {
    pool_watch_.set(now() + WorkerPool::patience, [this] { relieve_pools(); });
  }
  posted_.clear();

  needs_io_thread_ |= has_backlog || timers_.next_time() < sleeps_until_;
  if (std::exchange(needs_io_thread_, false) && sleeps_until_ != Time()) {
    sleeps_until_ = {};
    must_ring_ = true;
  }
}

// Returns whether tasks are left.
bool EventLoop::run_deferred() {
  for (int left = slice_size; left > 0 && !deferred_.empty(); --left) deferred_.pop()();
  return !deferred_.empty();
}

// Writes the queued requests. A caller's thread skips a busy channel and wakes the I/O thread
// instead, which then writes the requests of many callers with one system call.
void EventLoop::flush_channels(bool on_io_thread) {
  for (std::size_t i = 0; i < with_output_.size();) {
    if (!on_io_thread && with_output_[i]->unanswered() > most_unbatched) {
      needs_io_thread_ = true;
      ++i;
      continue;
    }
    const std::shared_ptr<Channel> channel = std::move(with_output_[i]);
    with_output_.erase(with_output_.begin() + static_cast<std::ptrdiff_t>(i));
    channel->has_output_ = false;
    set_read_by_callers(*channel, false);
    channel->flush();
  }
}

// Threads are woken after the unlock, because they would often run straight into the mutex.
void EventLoop::unlock_and_wake() noexcept {
  BlockedCaller* caller = std::exchange(first_to_wake_, nullptr);
  end_of_wake_list_ = &first_to_wake_;
  callers_to_wake_ = 0;
  const bool rings = std::exchange(must_ring_, false);
  unlock();
  if (rings) doorbell_->ring();
  // A caller's record is gone as soon as it is woken, so the next one is read first.
  while (caller != nullptr) std::exchange(caller, caller->next)->signal->send();
}

// ---- The I/O thread ----

void EventLoop::run() {
  lock();
  while (!stopped_) {
    fire_timers();
    begin_handed_calls();
    finish_work(true);
    const bool wakes_many = callers_to_wake_ > most_unbatched;
    if (first_to_wake_ != nullptr) {
      // The callers that are woken now may send their next requests at once. While this thread
      // counts as awake they need not ring, and it writes what they have queued before it sleeps.
      unlock_and_wake();
      lock();
      begin_handed_calls();
      finish_work(true);
    }
    if (poll_set_is_stale_) rebuild_poll_set();
    is_batching_.store(wakes_many || is_any_channel_busy(), std::memory_order_relaxed);
    const Time time = now();
    const Time next = deferred_.empty() ? timers_.next_time() : time;
    const Span timeout = stopped_        ? Span::zero()
                         : next == never ? forever
                                         : std::clamp(next - time, Span::zero(), longest_sleep);
    sleeps_until_ = after(time, timeout);
    unlock_and_wake();

    // A caller first hands its call over and then reads this flag, so one of the two sees the
    // other.
    io_thread_sleeps_ = true;
    poll_set_.wait(handed_calls_.load() == nullptr ? timeout : Span::zero());
    io_thread_sleeps_ = false;
    if (poll_set_.is_readable(0)) doorbell_->clear();

    lock();
    sleeps_until_ = {};
    if (!stopped_) handle_ready_channels();
  }
  unlock();
}

bool EventLoop::is_any_channel_busy() const noexcept {
  return std::any_of(channels_.begin(), channels_.end(),
                     [](const auto& channel) { return channel->unanswered() > most_unbatched; });
}

void EventLoop::rebuild_poll_set() {
  poll_set_is_stale_ = false;
  poll_set_.clear();
  polled_.clear();
  poll_set_.add(doorbell_->descriptor(), true, false);
  for (const auto& channel : channels_) {
    if (channel->read_by_callers_ && !channel->wants_writable_) continue;
    poll_set_.add(*channel->descriptor_, !channel->read_by_callers_, channel->wants_writable_);
    polled_.push_back({channel, channel->descriptor_});
  }
}

void EventLoop::handle_ready_channels() {
  for (std::size_t i = 0; i < polled_.size(); ++i) {
    const bool readable = poll_set_.is_readable(i + 1), writable = poll_set_.is_writable(i + 1);
    Channel& channel = *polled_[i].channel;
    if ((readable || writable) && channel.descriptor_ == polled_[i].descriptor) {
      channel.on_ready(readable, writable);
    }
  }
}

void EventLoop::fire_timers() {
  const Time time = now();
  for (int left = slice_size; left > 0 && timers_.next_time() <= time; --left) {
    timers_.remove (*timers_.first())();
  }
}

}  // namespace REDISLOCK_NAMESPACE::detail
