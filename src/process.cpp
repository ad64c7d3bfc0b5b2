#include "redislock/detail/process.hpp"

#include <fmt/format.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <ctime>
#include <memory>
#include <random>

#include "redislock/detail/text.hpp"
#include "redislock/detail/time.hpp"
#include "redislock/error.hpp"

namespace redislock {

std::error_code make_error_code(Errc code) noexcept {
  class Category final : public std::error_category {
    const char* name() const noexcept override { return "redislock"; }
    std::string message(int value) const override {
      switch (static_cast<Errc>(value)) {
        case Errc::invalid_argument:
          return "invalid argument";
        case Errc::unavailable:
          return "Redis is unavailable";
        case Errc::denied:
          return "access denied";
        case Errc::tls:
          return "TLS failure";
        case Errc::server:
          return "server error";
        case Errc::lost:
          return "lease lost";
        case Errc::not_owner:
          return "not the owner";
        case Errc::closed:
          return "registry closed";
        case Errc::unsupported:
          return "unsupported";
      }
      return "unknown error";
    }
  };
  // Never destroyed, because a static registry may outlive any static here.
  static const auto* const category = std::make_unique<Category>().release();
  return {static_cast<int>(code), *category};
}

namespace detail {
namespace {

std::atomic<unsigned> forks{0};

pthread_key_t thread_state_key() noexcept {
  static const pthread_key_t key = [] {
    pthread_key_t created{};
    pthread_key_create(&created, [](void* state) { delete static_cast<ThreadState*>(state); });
    return created;
  }();
  return key;
}

// Blocks all signals for a scope. A new thread inherits that from its first instruction.
class SignalsBlocked {
 public:
  SignalsBlocked() noexcept {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous_);
  }
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

 private:
  sigset_t previous_{};
};

}  // namespace

Time BootClock::now() noexcept {
  timespec time{};
  clock_gettime(CLOCK_BOOTTIME, &time);
  return Time(std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec));
}

Span BootClock::lead() noexcept {
  // A reading is kept until a suspend outdates it, so that one deadline converts to one time. A
  // pause between the two clocks only makes a reading larger, which errs towards an early expiry.
  static std::atomic<Span> known{forever};
  const Span steady = Clock::now().time_since_epoch();
  const Span reading = now().time_since_epoch() - steady;
  const Span previous = known.load();
  if (previous != forever && std::chrono::abs(reading - previous) < millis(1)) return previous;
  known.store(reading);
  return reading;
}

unsigned ForkCheck::generation() noexcept {
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { ++forks; });
  return forks.load(std::memory_order_relaxed);
}

void abandon(const void* object) noexcept {
  struct Link {
    const void* object;
    Link* next;
  };
  static std::atomic<Link*> head{nullptr};
  auto* link = new (std::nothrow) Link{object, nullptr};
  if (link != nullptr) link->next = head.exchange(link);
}

ThreadState* ThreadState::get() noexcept {
  return static_cast<ThreadState*>(pthread_getspecific(thread_state_key()));
}

void ThreadState::set(ThreadState* owned) noexcept {
  pthread_setspecific(thread_state_key(), owned);
}

std::thread start_thread(const char* name, std::function<void()> body) {
  const SignalsBlocked blocked;
  return std::thread([name, body = std::move(body)] {
    pthread_setname_np(pthread_self(), name);
    body();
  });
}

std::string random_id() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}", random(), random(), random());
}

std::string make_client_id() {
  std::array<char, 256> buffer{};
  gethostname(buffer.data(), buffer.size() - 1);
  std::string host = buffer.data();
  std::replace_if(
      host.begin(), host.end(), [](char c) { return !is_alphanumeric(c) && c != '.' && c != '-'; },
      '_');
  return fmt::format("{}:{}:{}", host, getpid(), random_id());
}

std::uint64_t random_below(std::uint64_t bound) noexcept {
  thread_local std::minstd_rand generator(std::random_device{}());
  return std::uniform_int_distribution<std::uint64_t>(0, bound - 1)(generator);
}

std::string quote(std::string_view text) {
  constexpr std::size_t longest = 200;
  std::string quoted = "\"";
  for (const char c : text.substr(0, longest)) {
    const bool plain = c >= ' ' && c <= '~' && c != '"' && c != '\\';
    quoted += plain ? std::string(1, c) : fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
  }
  return quoted + (text.size() > longest ? "\"..." : "\"");
}

}  // namespace detail
}  // namespace redislock
