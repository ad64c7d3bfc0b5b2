// Threads, clocks and the process, on Windows.
#include <windows.h>

#include <array>
#include <cstddef>
#include <memory>
#include <random>
#include <system_error>
#include <utility>

#include "redislock/detail/base/system.hpp"
#include "redislock/detail/base/time.hpp"

namespace REDISLOCK_NAMESPACE::detail {
namespace {

// These have no destructors, because a static registry may outlive any static here.
SRWLOCK index_lock = SRWLOCK_INIT;
std::size_t index_users = 0;
DWORD shared_index = TLS_OUT_OF_INDEXES;
SRWLOCK bodies_lock = SRWLOCK_INIT;  // guards the `has_ended` of every thread
CONDITION_VARIABLE body_ended = CONDITION_VARIABLE_INIT;

auto lock_bodies() noexcept {
  AcquireSRWLockExclusive(&bodies_lock);
  const auto unlock = [](SRWLOCK* lock) { ReleaseSRWLockExclusive(lock); };
  return std::unique_ptr<SRWLOCK, decltype(unlock)>(&bodies_lock, unlock);
}

// A process has few indexes, so all slots share one. It is freed with the last slot.
class TlsSlot final : public ThreadSlot {
 public:
  TlsSlot() {
    AcquireSRWLockExclusive(&index_lock);
    if (index_users == 0) shared_index = TlsAlloc();
    index_ = shared_index;
    if (index_ != TLS_OUT_OF_INDEXES) ++index_users;
    ReleaseSRWLockExclusive(&index_lock);
    if (index_ == TLS_OUT_OF_INDEXES) {
      throw std::system_error(std::make_error_code(std::errc::not_enough_memory), "TlsAlloc");
    }
  }
  ~TlsSlot() override {
    AcquireSRWLockExclusive(&index_lock);
    if (--index_users == 0) TlsFree(index_);
    ReleaseSRWLockExclusive(&index_lock);
  }

  Value* get() const noexcept override { return static_cast<Value*>(TlsGetValue(index_)); }
  void set(Value* value) const noexcept override { TlsSetValue(index_, value); }

 private:
  DWORD index_ = TLS_OUT_OF_INDEXES;
};

ThreadSlot::Value* take_value_of_this_thread() noexcept {
  AcquireSRWLockShared(&index_lock);
  void* value = index_users == 0 ? nullptr : TlsGetValue(shared_index);
  if (value != nullptr) TlsSetValue(shared_index, nullptr);
  ReleaseSRWLockShared(&index_lock);
  return static_cast<ThreadSlot::Value*>(value);
}

void NTAPI on_thread_event(void* /*module*/, DWORD reason, void* /*reserved*/) {
  if (reason != DLL_THREAD_DETACH) return;
  while (ThreadSlot::Value* value = take_value_of_this_thread()) value->on_thread_exit();
}

}  // namespace

// The loader calls the functions in a module's .CRT$XL sections, in the order of the sections'
// names, whenever a thread exits. This one therefore comes after the runtime's, which destroys the
// thread_local variables. It is registered nowhere, so it goes away with the module. A callback of
// FlsAlloc() would run too early, and could outlive the module.
#ifdef _MSC_VER
#pragma section(".CRT$XLY", read)
#ifdef _M_IX86
#pragma comment(linker, "/include:__tls_used")
#pragma comment(linker, "/include:_redislock_thread_callback")
#else
#pragma comment(linker, "/include:_tls_used")
#pragma comment(linker, "/include:redislock_thread_callback")
#endif
#define REDISLOCK_THREAD_CALLBACK __declspec(allocate(".CRT$XLY"))
#else
#define REDISLOCK_THREAD_CALLBACK __attribute__((section(".CRT$XLY"), used))
#endif
extern "C" REDISLOCK_THREAD_CALLBACK const PIMAGE_TLS_CALLBACK redislock_thread_callback =
    on_thread_event;

// The performance counter includes the time in standby and hibernation, as Microsoft's "Acquiring
// high-resolution time stamps" says.
Time BootClock::now() noexcept {
  LARGE_INTEGER ticks{};
  LARGE_INTEGER per_second{};
  QueryPerformanceCounter(&ticks);
  QueryPerformanceFrequency(&per_second);
  const auto rest = ticks.QuadPart % per_second.QuadPart;
  return Time(std::chrono::seconds(ticks.QuadPart / per_second.QuadPart) +
              std::chrono::nanoseconds(rest * std::nano::den / per_second.QuadPart));
}

const std::atomic<unsigned>& fork_count() noexcept {
  static const std::atomic<unsigned> none{0};
  return none;
}

std::unique_ptr<ThreadSlot> ThreadSlot::open() { return std::make_unique<TlsSlot>(); }

LibraryThread start_thread(const char* /*name*/, std::function<void()> body) {
  // A thread outlives join() by a moment, so its code must never be unloaded.
  HMODULE own_module = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                     reinterpret_cast<LPCWSTR>(&bodies_lock), &own_module);
  const auto has_ended = std::make_shared<bool>(false);
  const auto starting = lock_bodies();
  std::thread thread([has_ended, body = std::move(body)]() mutable {
    // What the body captured is destroyed before it counts as ended.
    std::exchange(body, nullptr)();
    const auto ending = lock_bodies();
    *has_ended = true;
    WakeAllConditionVariable(&body_ended);
  });
  // The thread is detached now, while the lock keeps it from exiting. If it were detached during
  // its exit, MinGW's winpthreads would reuse its record for a new thread and still write to it.
  const std::thread::id id = thread.get_id();
  thread.detach();
  return {id, has_ended};
}

// A thread needs the loader's lock to exit, and FreeLibrary() holds that while it destroys statics.
void LibraryThread::join() {
  const auto waiting = lock_bodies();
  while (!*has_ended_) SleepConditionVariableSRW(&body_ended, &bodies_lock, INFINITE, 0);
  has_ended_ = nullptr;
}

// The function is documented, but is in no header.
bool exit_has_killed_threads() noexcept {
  static const auto shutdown_in_progress =
      reinterpret_cast<BOOLEAN(NTAPI*)()>(reinterpret_cast<void (*)()>(
          GetProcAddress(GetModuleHandleW(L"ntdll.dll"), "RtlDllShutdownInProgress")));
  return shutdown_in_progress() != FALSE;
}

std::uint64_t fresh_random_bits() noexcept {
  std::random_device system;  // on Windows, each call asks the system
  return std::uniform_int_distribution<std::uint64_t>()(system);
}

std::string host_name() {
  std::array<char, 256> buffer{};
  auto size = static_cast<DWORD>(buffer.size());
  GetComputerNameExA(ComputerNameDnsHostname, buffer.data(), &size);
  return buffer.data();
}

unsigned long process_id() noexcept { return GetCurrentProcessId(); }

}  // namespace REDISLOCK_NAMESPACE::detail
