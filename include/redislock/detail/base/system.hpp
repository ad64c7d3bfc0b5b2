// What the headers need from the operating system. src/platform defines all of it.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <utility>

#include "redislock/detail/base/export.h"
#include "redislock/version.hpp"

namespace REDISLOCK_NAMESPACE::detail {

// Counts the forks that led to this process. It stays at zero on a system without fork().
const std::atomic<unsigned>& fork_count() noexcept;

// Holds one pointer for each thread, and reports a thread that exits while its pointer is set. The
// system's exit hook exists only while a ThreadSlot does, so unloading the library leaves none.
// All ThreadSlots of one copy of the library share their pointers. Thread-safe.
class ThreadSlot {
 public:
  class Value {
   public:
    // Runs on the exiting thread after its thread_local variables, which may be guards, have been
    // destroyed. The slot is null by then.
    virtual void on_thread_exit() noexcept = 0;

   protected:
    ~Value() = default;
  };

  // Throws std::system_error if the system has no slot left.
  static std::unique_ptr<ThreadSlot> open();

  virtual ~ThreadSlot() = default;
  virtual Value* get() const noexcept = 0;
  virtual void set(Value* value) const noexcept = 0;
};

#ifdef _WIN32
// Stands in for std::thread. Its join() waits only until the thread's body has ended, so it also
// works while the caller's DLL is being unloaded. Not thread-safe.
class LibraryThread {
 public:
  LibraryThread() = default;
  LibraryThread(std::thread::id id, std::shared_ptr<const bool> has_ended) noexcept
      : id_(id), has_ended_(std::move(has_ended)) {}

  bool joinable() const noexcept { return has_ended_ != nullptr; }
  std::thread::id get_id() const noexcept { return joinable() ? id_ : std::thread::id(); }
  REDISLOCK_EXPORT void join();
  void detach() noexcept { has_ended_ = nullptr; }

 private:
  std::thread::id id_;
  std::shared_ptr<const bool> has_ended_;
};

// Windows kills all other threads before it destroys a DLL's statics at exit. The library is then
// in the same state as in the child of a fork.
REDISLOCK_EXPORT bool exit_has_killed_threads() noexcept;
#else
using LibraryThread = std::thread;
constexpr bool exit_has_killed_threads() noexcept { return false; }
#endif

// Starts a thread that blocks asynchronous signals, so that those reach the application's threads.
// The signals of a crash stay open. Throws std::system_error.
REDISLOCK_EXPORT LibraryThread start_thread(const char* name, std::function<void()> body);

// Asks the system each time and keeps no state, so two copies of one process image get different
// results.
REDISLOCK_EXPORT std::uint64_t fresh_random_bits() noexcept;

std::string host_name();
unsigned long process_id() noexcept;

}  // namespace REDISLOCK_NAMESPACE::detail
