#pragma once

#include <chrono>
#include <csignal>
#include <initializer_list>

namespace redislock::tool {

// Turns signals into values for the main thread's loop. They stay blocked until the program ends.
class Signals {
 public:
  Signals();  // listens to SIGCHLD and SIGCONT

  // Leaves out those that the program was started ignoring, as by nohup.
  void listen(std::initializer_list<int> signals);

  // The next signal, or 0 if none came in time.
  int next(std::chrono::nanoseconds timeout) const;

  // Makes next() return SIGCHLD, which always means "look again". For any thread.
  static void wake() noexcept;

  // Lets a blocked signal have its default effect on `target`: this process, or 0 for its group.
  static void deliver(pid_t target, int signal);

  static bool is_pending(int signal);

  // Gives a forked child the mask that this program was started with.
  void restore_mask() const noexcept;

 private:
  sigset_t original_{};
  sigset_t heard_{};
};

timespec to_timespec(std::chrono::nanoseconds duration);  // a negative one is zero

}  // namespace redislock::tool
