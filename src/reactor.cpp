#include "reactor.hpp"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include <cerrno>
#include <span>
#include <system_error>

#include "redislock/error.hpp"

namespace redislock::detail {
namespace {

constexpr std::uint64_t no_channel = 0;

Descriptor checked_descriptor(int fd) {
  if (fd < 0) throw std::system_error(errno, std::generic_category());
  return Descriptor(fd);
}

bool control(const Descriptor& epoll, int op, const Descriptor& target, std::uint32_t events,
             std::uint64_t id) noexcept {
  epoll_event event{.events = events, .data = {.u64 = id}};
  return epoll_ctl(epoll.get(), op, target.get(), &event) == 0;
}

}  // namespace

void Reactor::start() {
  if (started_.load()) return;
  const Section section(*this);
  if (started_.load()) return;
  try {
    epoll_ = checked_descriptor(epoll_create1(EPOLL_CLOEXEC));
    doorbell_ = checked_descriptor(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    reader_doorbell_ = checked_descriptor(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    alarm_clock_ = checked_descriptor(timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC | TFD_NONBLOCK));
    // Edge-triggered, so they never need to be read.
    for (const Descriptor* source : {&doorbell_, &alarm_clock_}) {
      if (!control(epoll_, EPOLL_CTL_ADD, *source, EPOLLIN | EPOLLET, no_channel)) {
        throw std::system_error(errno, std::generic_category());
      }
    }
    thread_ = start_thread("redislock-io", [this] { run(); });
  } catch (const std::system_error& error) {
    throw Error(Errc::unavailable, std::string("cannot start the I/O thread: ") + error.what());
  }
  started_ = true;
}

void Reactor::stop() noexcept {
  {
    const std::lock_guard lock(mutex());
    stopped_ = true;
  }
  if (thread_.joinable()) {
    eventfd_write(doorbell_.get(), 1);
    thread_.join();
  }
  // Nothing else runs here any more: a late worker finds stopped_ set and leaves.
  while (!timers_.empty()) timers_.begin()->second->cancel();
  dirty_.clear();
  for (const auto& pool : pools_) pool->stop();
}

void Reactor::skip(Span span) {
  const Section section(*this);
  while (!timers_.empty()) {
    const Span step = std::max(timers_.begin()->first - now(), Span::zero());
    if (step > span) break;
    add_skipped(step);
    span -= step;
    fire_timers();
    run_deferred();
  }
  add_skipped(span);
  alarm_time_ = never;
}

void Reactor::await_lane(Lane lane, Clock::time_point limit) {
  pools_[static_cast<std::size_t>(lane)]->await_idle(limit);
}

void Reactor::defer(Task task) {
  if (!stopped_) deferred_.push_back(std::move(task));
}

void Reactor::post(Lane lane, Task task) { posted_.emplace_back(lane, std::move(task)); }

void Reactor::run_blocking(std::function<Task()> work) {
  post(Lane::chores, [this, self = shared_from_this(), work = std::move(work)] {
    const Task then = work();
    const Section section(*this);
    if (!stopped_) then();
  });
}

bool Reactor::watch(const std::shared_ptr<Channel>& channel,
                    std::shared_ptr<const Descriptor> descriptor) {
  channel->id_ = ++last_id_;
  channel->reading_ = channel->writing_ = true;
  if (!control(epoll_, EPOLL_CTL_ADD, *descriptor, EPOLLIN | EPOLLOUT | EPOLLRDHUP, channel->id_)) {
    return false;
  }
  channel->descriptor_ = std::move(descriptor);
  channels_.emplace(channel->id_, channel);
  return true;
}

void Reactor::unwatch(Channel& channel) noexcept {
  if (!channel.descriptor_) return;
  // Closing is not enough while the child of a fork has a copy.
  control(epoll_, EPOLL_CTL_DEL, *std::exchange(channel.descriptor_, nullptr), 0, no_channel);
  channels_.erase(channel.id_);
}

void Reactor::want_writable(Channel& channel, bool wanted) noexcept {
  set_interest(channel, channel.reading_, wanted);
}

void Reactor::set_interest(Channel& channel, bool reading, bool writing) noexcept {
  if (!channel.descriptor_ || (reading == channel.reading_ && writing == channel.writing_)) return;
  channel.reading_ = reading;
  channel.writing_ = writing;
  const std::uint32_t events = EPOLLRDHUP | (reading ? EPOLLIN : 0U) | (writing ? EPOLLOUT : 0U);
  control(epoll_, EPOLL_CTL_MOD, *channel.descriptor_, events, channel.id_);
}

void Reactor::flush_soon(const std::shared_ptr<Channel>& channel) {
  if (!std::exchange(channel->dirty_, true)) dirty_.push_back(channel);
}

// Most Sections are over sooner than a thread can go to sleep.
void Reactor::enter() noexcept {
  if (mutex().try_lock()) return;
  for (const Time limit = BootClock::now() + std::chrono::microseconds(5);
       BootClock::now() < limit;) {
    if (mutex().try_lock()) return;
  }
  mutex().lock();
}

void Reactor::leave() noexcept {
  if (stopped_) return mutex().unlock();
  settle(false);
  unlock_and_wake();
}

void Reactor::leave_and_sleep(Sleeper& sleeper) noexcept {
  run_deferred();
  if (!sleeper.done && reader_ == nullptr && dirty_.size() == 1 &&
      dirty_.front()->unanswered() == 1) {
    read_own_reply(sleeper);
  }
  settle(false);
  if (sleeper.done) return unlock_and_wake();
  sem_init(&sleeper.semaphore, 0, 0);
  sleeper.parked = true;
  unlock_and_wake();
  if (!linger_.until([&sleeper] { return sem_trywait(&sleeper.semaphore) == 0; })) {
    while (sem_wait(&sleeper.semaphore) != 0) {
    }
  }
  sem_destroy(&sleeper.semaphore);
}

// Reading stays switched off afterwards, so a run of lone calls changes no interest at all.
void Reactor::read_own_reply(Sleeper& sleeper) {
  const std::shared_ptr<Channel> channel = std::move(dirty_.front());
  dirty_.clear();
  channel->dirty_ = false;
  set_interest(*channel, false, channel->writing_);
  channel->flush();
  settle(false);
  if (const auto descriptor = channel->descriptor_; descriptor && !sleeper.done) {
    reader_ = &sleeper;
    std::array<pollfd, 2> waited{
        {{descriptor->get(), POLLIN, 0}, {reader_doorbell_.get(), POLLIN, 0}}};
    unlock_and_wake();
    linger_.wait([&waited](int timeout) { return poll(waited.data(), waited.size(), timeout); });
    enter();
    reader_ = nullptr;
    eventfd_t rings = 0;
    if (std::exchange(reader_doorbell_rung_, false)) eventfd_read(reader_doorbell_.get(), &rings);
    if (channel->descriptor_) channel->on_ready(true, false);
  }
  if (channel->unanswered() > 0) set_interest(*channel, true, channel->writing_);
}

void Reactor::wake(Sleeper& sleeper) noexcept {
  sleeper.done = true;
  if (sleeper.parked) {
    to_wake_.push_back(&sleeper);
  } else if (&sleeper == reader_) {
    reader_doorbell_rung_ = true;
    eventfd_write(reader_doorbell_.get(), 1);
  }
}

// A thread that is woken under the mutex would often run straight into it.
void Reactor::unlock_and_wake() noexcept {
  const std::vector<Sleeper*> sleepers = std::exchange(to_wake_, {});
  mutex().unlock();
  for (Sleeper* sleeper : sleepers) sem_post(&sleeper->semaphore);
}

void Reactor::schedule(Timer& timer) { timers_.emplace(timer.time(), &timer); }

void Reactor::unschedule(Timer& timer) noexcept { timers_.erase({timer.time(), &timer}); }

void Reactor::run() {
  std::array<epoll_event, 64> events{};
  for (;;) {
    const int count = linger_.wait([&](int timeout) {
      return epoll_wait(epoll_.get(), events.data(), events.size(), timeout);
    });
    enter();
    if (stopped_) return mutex().unlock();
    doorbell_rung_ = false;
    for (const epoll_event& event :
         std::span(events).first(static_cast<std::size_t>(std::max(count, 0)))) {
      const auto found = channels_.find(std::uint64_t{event.data.u64});
      if (found == channels_.end()) continue;
      const std::shared_ptr<Channel> channel = found->second;
      channel->on_ready((event.events & ~EPOLLOUT) != 0, (event.events & EPOLLOUT) != 0);
    }
    if (alarm_time_ <= now()) alarm_time_ = never;
    fire_timers();
    settle(true);
    unlock_and_wake();
  }
}

// A bounded number at a time, so that replies and callers get their turn between.
void Reactor::fire_timers() {
  const Time time = now();
  for (int left = 512; left > 0 && !timers_.empty() && timers_.begin()->first <= time; --left) {
    timers_.begin()->second->take()();
  }
}

// Only ever brought forward: ringing once for a cancelled timer is cheaper than a system call for
// each one.
void Reactor::set_alarm_clock() noexcept {
  if (timers_.empty() || timers_.begin()->first >= alarm_time_ || !started_) return;
  alarm_time_ = timers_.begin()->first;
  const Span wait = std::max(alarm_time_ - now(), Span(1));
  const auto seconds = std::chrono::floor<std::chrono::seconds>(wait);
  const itimerspec setting{{}, {seconds.count(), (wait - seconds).count()}};
  timerfd_settime(alarm_clock_.get(), 0, &setting, nullptr);
}

void Reactor::run_deferred() {
  while (!deferred_.empty()) {
    for (Task& task : std::exchange(deferred_, {})) std::exchange(task, nullptr)();
  }
}

void Reactor::settle(bool on_io_thread) {
  do {
    run_deferred();
    flush_dirty(on_io_thread);
  } while (!deferred_.empty());
  start_posted();
  set_alarm_clock();
}

void Reactor::flush_dirty(bool on_io_thread) {
  for (std::size_t i = 0; i < dirty_.size();) {
    const std::shared_ptr<Channel> channel = dirty_[i];
    // Two requests are an unlock and the next waiter's acquire, which should not wait for a batch.
    if (!on_io_thread && channel->unanswered() > 2) {
      if (!std::exchange(doorbell_rung_, true)) eventfd_write(doorbell_.get(), 1);
      ++i;
      continue;
    }
    dirty_.erase(dirty_.begin() + static_cast<std::ptrdiff_t>(i));
    channel->dirty_ = false;
    set_interest(*channel, true, channel->writing_);
    channel->flush();
  }
}

void Reactor::start_posted() {
  if (posted_.empty()) return;
  for (auto& [lane, task] : posted_) {
    pools_[static_cast<std::size_t>(lane)]->push(std::exchange(task, nullptr));
  }
  posted_.clear();
  if (pool_watch_.time() == never) {
    pool_watch_.set(now() + WorkerPool::patience, [this] { relieve_pools(); });
  }
}

void Reactor::relieve_pools() {
  bool backlog = false;
  for (const auto& pool : pools_) backlog |= pool->relieve();
  if (backlog) pool_watch_.set(now() + WorkerPool::patience, [this] { relieve_pools(); });
}

}  // namespace redislock::detail
