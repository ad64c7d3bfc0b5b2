// Threads, clocks and the process, on Linux and macOS.
#include <pthread.h>
#include <sys/random.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstddef>
#include <cstdlib>
#include <ctime>
#include <system_error>

#include "redislock/detail/base/system.hpp"
#include "redislock/detail/base/time.hpp"

namespace REDISLOCK_NAMESPACE::detail {
namespace {

std::atomic<unsigned> forks{0};

// These have no destructors, because a static registry may outlive any static here.
pthread_mutex_t key_mutex = PTHREAD_MUTEX_INITIALIZER;
std::size_t key_users = 0;
pthread_key_t shared_key{};

// A process has few keys, so all slots share one. It is deleted with the last slot.
class PthreadSlot final : public ThreadSlot {
 public:
  PthreadSlot() {
    fork_count();  // registers the handlers that keep key_mutex usable in a child
    pthread_mutex_lock(&key_mutex);
    const auto on_exit = [](void* value) { static_cast<Value*>(value)->on_thread_exit(); };
    const int error = key_users == 0 ? pthread_key_create(&shared_key, on_exit) : 0;
    if (error == 0) ++key_users;
    key_ = shared_key;
    pthread_mutex_unlock(&key_mutex);
    if (error != 0) throw std::system_error(error, std::generic_category(), "pthread_key_create");
  }
  ~PthreadSlot() override {
    pthread_mutex_lock(&key_mutex);
    if (--key_users == 0) pthread_key_delete(key_);
    pthread_mutex_unlock(&key_mutex);
  }

  Value* get() const noexcept override { return static_cast<Value*>(pthread_getspecific(key_)); }
  void set(Value* value) const noexcept override { pthread_setspecific(key_, value); }

 private:
  pthread_key_t key_{};
};

// Blocks the asynchronous signals for a scope. A new thread inherits that from its first
// instruction.
class SignalsBlocked {
 public:
  SignalsBlocked() noexcept {
    sigset_t blocked;
    sigfillset(&blocked);
    // A crash raises these in the thread that crashed. If they were blocked there, the process
    // would end without running its crash handler.
    for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT}) {
      sigdelset(&blocked, number);
    }
    pthread_sigmask(SIG_SETMASK, &blocked, &previous_);
  }
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

 private:
  sigset_t previous_{};
};

}  // namespace

Time BootClock::now() noexcept {
  timespec time{};
#ifdef __APPLE__
  // This is mach_continuous_time(), which runs through sleep, unlike CLOCK_UPTIME_RAW.
  clock_gettime(CLOCK_MONOTONIC_RAW, &time);
#else
  clock_gettime(CLOCK_BOOTTIME, &time);
#endif
  return Time(std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec));
}

// The C library removes these handlers when it unloads the module that registered them.
const std::atomic<unsigned>& fork_count() noexcept {
  [[maybe_unused]] static const int registered = pthread_atfork(
      [] { pthread_mutex_lock(&key_mutex); }, [] { pthread_mutex_unlock(&key_mutex); },
      [] {
        ++forks;
        pthread_mutex_unlock(&key_mutex);
      });
  return forks;
}

std::unique_ptr<ThreadSlot> ThreadSlot::open() { return std::make_unique<PthreadSlot>(); }

LibraryThread start_thread(const char* name, std::function<void()> body) {
  const SignalsBlocked blocked;
  return std::thread([name, body = std::move(body)] {
#ifdef __APPLE__
    pthread_setname_np(name);
#else
    pthread_setname_np(pthread_self(), name);
#endif
    body();
  });
}

std::uint64_t fresh_random_bits() noexcept {
  std::uint64_t bits = 0;
  // Without randomness two holders could get the same value, so there is no safe way to go on.
  if (getentropy(&bits, sizeof bits) != 0) std::abort();
  return bits;
}

std::string host_name() {
  std::array<char, 256> buffer{};
  gethostname(buffer.data(), buffer.size() - 1);
  return buffer.data();
}

unsigned long process_id() noexcept { return static_cast<unsigned long>(getpid()); }

}  // namespace REDISLOCK_NAMESPACE::detail
