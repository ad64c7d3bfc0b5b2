#include "signals.hpp"

#include <unistd.h>

#include <algorithm>

namespace redislock::tool {
namespace {

void change_mask(int how, int signal) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, signal);
  ::pthread_sigmask(how, &set, nullptr);
}

}  // namespace

Signals::Signals() {
  ::pthread_sigmask(SIG_SETMASK, nullptr, &original_);
  sigemptyset(&heard_);
  std::signal(SIGCHLD, SIG_DFL);  // ignoring it would discard the command's exit status
  std::signal(SIGCONT, SIG_DFL);
  listen({SIGCHLD, SIGCONT});
  change_mask(SIG_BLOCK, SIGPIPE);  // a closed stderr must not end the command's supervision
}

void Signals::listen(std::initializer_list<int> signals) {
  for (const int signal : signals) {
    struct sigaction action {};
    ::sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&heard_, signal);
  }
  ::pthread_sigmask(SIG_BLOCK, &heard_, nullptr);
}

int Signals::next(std::chrono::nanoseconds timeout) const {
  const timespec limit = to_timespec(timeout);
  return std::max(::sigtimedwait(&heard_, nullptr, &limit), 0);
}

void Signals::wake() noexcept { ::kill(::getpid(), SIGCHLD); }

void Signals::deliver(pid_t target, int signal) {
  ::kill(target, signal);
  change_mask(SIG_UNBLOCK, signal);
  change_mask(SIG_BLOCK, signal);
}

bool Signals::is_pending(int signal) {
  sigset_t pending;
  ::sigpending(&pending);
  return sigismember(&pending, signal) == 1;
}

void Signals::restore_mask() const noexcept { ::pthread_sigmask(SIG_SETMASK, &original_, nullptr); }

timespec to_timespec(std::chrono::nanoseconds duration) {
  duration = std::max(duration, std::chrono::nanoseconds::zero());
  const auto seconds = std::chrono::floor<std::chrono::seconds>(duration);
  return {.tv_sec = seconds.count(), .tv_nsec = (duration - seconds).count()};
}

}  // namespace redislock::tool
