// What the lock's logic needs from the operating system.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <thread>

namespace redislock::detail {

// Remembers the process that made it. In the child of a fork the library's threads are gone and
// its mutexes may be locked for good, so inherited objects must touch neither.
class ForkCheck {
 public:
  bool forked() const noexcept { return born_in_ != generation(); }

 private:
  static unsigned generation() noexcept;
  unsigned born_in_ = generation();
};

// Gives up on destroying an inherited object, but keeps it reachable for leak checkers.
void abandon(const void* object) noexcept;

// A deleter for objects with a `forked()`, whose destructors would hang in the child.
struct DeleteUnlessInherited {
  template <class T>
  void operator()(T* object) const noexcept {
    if (object->forked()) return abandon(object);
    delete object;
  }
};

// One object for each thread, deleted when the thread exits but after its thread_local variables,
// which may be guards.
class ThreadState {
 public:
  virtual ~ThreadState() = default;
  static ThreadState* get() noexcept;
  static void set(ThreadState* owned) noexcept;
};

// Starts a thread that blocks all signals.
std::thread start_thread(const char* name, std::function<void()> body);

// 96 random bits in hex.
std::string random_id();

// `host:pid:` and a random id, free of white space.
std::string make_client_id();

// Uniform below `bound`; for jitter only.
std::uint64_t random_below(std::uint64_t bound) noexcept;

// Any bytes, quoted and escaped for a message and cut to a readable length.
std::string quote(std::string_view text);

}  // namespace redislock::detail
