// Stands in for the library's unit `system` (see src/CMakeLists.txt): the clock, randomness,
// sockets and threads. All that is built on these is the code that ships.
#include "redislock/detail/base/system.hpp"

#include <cstring>
#include <ctime>
#include <stdexcept>

#include "net/event_loop.hpp"
#include "redislock/detail/base/random.hpp"
#include "sim/host.hpp"

struct pollfd {};  // PollSet has a vector of these, which stays empty

// Request::deadline is a time of this clock. The definition replaces the standard library's in the
// whole program, so outside the simulated clients it gives the real time.
std::chrono::steady_clock::time_point std::chrono::steady_clock::now() noexcept {
  using redislock::sim::Host;
  if (Host::is_any_running()) return Host::current().steady_now();
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time_point(seconds(time.tv_sec) + nanoseconds(time.tv_nsec));
}

namespace REDISLOCK_NAMESPACE::detail {
namespace {

using sim::Host;
using sim::Link;

// No system has descriptors this high, so ~Descriptor() closes nothing.
constexpr int first_descriptor = 1 << 30;

Link& link_of(const Descriptor& socket) {
  return Host::current().network.link(static_cast<std::size_t>(socket.get() - first_descriptor));
}

[[noreturn]] void no_threads() { throw std::logic_error("the simulator has only one thread"); }

class OnlyThreadsSlot final : public ThreadSlot {
  Value* get() const noexcept override { return value_; }
  void set(Value* value) const noexcept override { value_ = value; }
  mutable Value* value_ = nullptr;
};

}  // namespace

// ---- The clock, randomness and the process ----

Time BootClock::now() noexcept { return Host::current().now(); }
Span BootClock::lead() noexcept { return Host::suspended_for; }

std::uint64_t fresh_random_bits() noexcept { return Host::current().world.random.next(); }
std::uint64_t random_below(std::uint64_t bound) noexcept { return fresh_random_bits() % bound; }
std::string random_id() { return fmt::format("{:016x}", fresh_random_bits()); }
std::string make_client_id() {
  return Host::current().is_clone
             ? "clone"
             : fmt::format("client{}", Host::current().client) + ':' + random_id().substr(0, 8);
}

const std::atomic<unsigned>& fork_count() noexcept {
  static const std::atomic<unsigned> none{0};
  return none;
}
std::unique_ptr<ThreadSlot> ThreadSlot::open() { return std::make_unique<OnlyThreadsSlot>(); }
// NOLINTNEXTLINE(performance-unnecessary-value-param): the library declares it so
LibraryThread start_thread(const char* /*name*/, std::function<void()> /*body*/) { no_threads(); }

// ---- Sockets ----

std::vector<SocketAddress> look_up(const Endpoint& endpoint, LookUp /*how*/, Failure& /*failure*/) {
  SocketAddress address{.size = sizeof endpoint.port};
  std::memcpy(address.bytes.data(), &endpoint.port, address.size);
  return {address};
}

Descriptor begin_connecting(const SocketAddress& address, std::error_code& /*error*/) {
  std::uint16_t port = 0;
  std::memcpy(&port, address.bytes.data(), sizeof port);
  Host& host = Host::current();
  const Link& link = host.network.connect(host.client, port, [&host] { host.wake_by({}); });
  return Descriptor(first_descriptor + static_cast<int>(link.id));
}

std::error_code finish_connecting(const Descriptor& socket) {
  return link_of(socket).was_accepted ? std::error_code()
                                      : std::make_error_code(std::errc::connection_refused);
}

Transfer read_some(const Descriptor& socket, std::span<char> buffer) noexcept {
  Link& link = link_of(socket);
  if (link.state == Link::State::reset) {
    return {.error = std::make_error_code(std::errc::connection_reset)};
  }
  const std::size_t size = link.unread.copy(buffer.data(), buffer.size());
  link.unread.erase(0, size);
  return {size, size == 0 && link.state == Link::State::closed_by_server};
}

Transfer write_some(const Descriptor& socket, std::string_view bytes) noexcept {
  Link& link = link_of(socket);
  if (link.state == Link::State::reset) {
    return {.error = std::make_error_code(std::errc::broken_pipe)};
  }
  link.write(bytes);
  return {bytes.size()};
}

void shut_down(const Descriptor& socket) noexcept { link_of(socket).close(); }

PollSet::PollSet() noexcept = default;
PollSet::~PollSet() = default;

// ---- The event loop ----

void EventLoop::start_threads() {
  started_in_ = process_generation();
  Host& host = Host::current();
  host.has_operations = [this] { return !pinned_.empty(); };
  host.io_turn = [this] {
    const ClientLock lock(*this);
    // A process that wakes from a pause may see either its timers or its sockets first.
    if (timers_.next_time() <= now() && random_below(2) == 0) fire_timers();
    handle_ready_channels();
    fire_timers();
  };
}

void EventLoop::fire_timers() {
  while (timers_.next_time() <= now()) timers_.remove (*timers_.first())();
}

void EventLoop::handle_ready_channels() {
  for (const auto& channel : channels_) {
    const Link& link = link_of(*channel->descriptor_);
    const bool is_ready = link.state == Link::State::open
                              ? channel->wants_writable_ || !link.unread.empty()
                              : link.state != Link::State::connecting;
    if (is_ready) polled_.push_back({channel, channel->descriptor_});
  }
  for (const auto& [channel, descriptor] : polled_) {
    if (channel->descriptor_ == descriptor) channel->on_ready(true, channel->wants_writable_);
    // A connection that has ended takes another read to notice.
    if (channel->descriptor_ && link_of(*descriptor).state != Link::State::open) {
      Host::current().wake_by({});
    }
  }
  polled_.clear();
}

void EventLoop::finish_and_unlock() noexcept {
  if (stopped_) return unlock();
  while (!deferred_.empty() || !with_output_.empty()) {
    while (!deferred_.empty()) deferred_.pop()();
    // NOLINTNEXTLINE(modernize-loop-convert): a flush may add to the list
    for (std::size_t i = 0; i < with_output_.size(); ++i) {
      const std::shared_ptr<Channel> channel = std::move(with_output_[i]);
      channel->has_output_ = false;
      channel->flush();
    }
    with_output_.clear();
  }
  unpinned_.clear();
  Host& host = Host::current();
  host.wake_by(host.clock.time_of(timers_.next_time()));
  const auto posted = std::exchange(posted_, {});
  unlock();
  for (const auto& [kind, task] : posted) task();
}

void EventLoop::stop() noexcept {
  stopped_ = true;
  while (TimerHeap::Entry* timer = timers_.first()) timers_.remove(*timer);
  deferred_ = {};
  while (Operation* operation = pinned_.pop_front()) operation->drop_pins();
}

void EventLoop::post(WorkerKind kind, Task task) { posted_.emplace_back(kind, std::move(task)); }

void EventLoop::run_blocking(std::function<Task()> work) {
  defer([work = std::move(work)] { work()(); });
}

void EventLoop::watch(const std::shared_ptr<Channel>& channel,
                      std::shared_ptr<const Descriptor> descriptor) {
  channel->descriptor_ = std::move(descriptor);
  channel->wants_writable_ = true;
  channels_.push_back(channel);
}

void EventLoop::unwatch(Channel& channel) noexcept {
  channel.descriptor_ = nullptr;
  std::erase_if(channels_, [&channel](const auto& watched) { return watched.get() == &channel; });
}

void EventLoop::want_writable(Channel& channel, bool wanted) noexcept {
  channel.wants_writable_ = wanted;
}

// Only the blocking calls of the API need these.
void EventLoop::skip(Span /*span*/) { no_threads(); }
void EventLoop::await_workers(WorkerKind /*kind*/, Clock::time_point /*limit*/) { no_threads(); }
void EventLoop::block_on(BlockedCaller& /*caller*/) noexcept { std::terminate(); }
void EventLoop::wake(BlockedCaller& /*caller*/) noexcept { std::terminate(); }

}  // namespace REDISLOCK_NAMESPACE::detail
