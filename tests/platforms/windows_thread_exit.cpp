// Joins a thread that is held up in its exit, and starts another one meanwhile. The first thread's
// exit must leave the second alone. MinGW's winpthreads gives both the same record if the first
// was detached that late, and the second then loses its id.
#include <windows.h>

#include <redislock/detail/base/system.hpp>
#include <thread>

#include "windows_require.hpp"

namespace {

class Signal {
 public:
  void raise() const { SetEvent(event_); }
  void await() const { WaitForSingleObject(event_, INFINITE); }

 private:
  HANDLE event_ = CreateEventA(nullptr, TRUE, FALSE, nullptr);
};

const Signal first_is_exiting, first_may_exit, second_has_begun, second_may_end, second_has_ended;

void WINAPI hold_up_exit(void* /*value*/) {
  first_is_exiting.raise();
  first_may_exit.await();
}

}  // namespace

int main() {
  using redislock::detail::start_thread;
  HANDLE first_handle = nullptr;
  auto first = start_thread("first", [&first_handle] {
    first_handle = OpenThread(SYNCHRONIZE, FALSE, GetCurrentThreadId());
    FlsSetValue(FlsAlloc(hold_up_exit), &first_handle);
  });
  first_is_exiting.await();
  first.join();

  auto second = start_thread("second", [] {
    const std::thread::id id = std::this_thread::get_id();
    second_has_begun.raise();
    second_may_end.await();
    require(std::this_thread::get_id() == id, "the second thread keeps its id");
    second_has_ended.raise();
  });
  first_may_exit.raise();
  require(WaitForSingleObject(first_handle, INFINITE) == WAIT_OBJECT_0, "the first thread exits");
  second_has_begun.await();
  second.detach();
  second_may_end.raise();
  second_has_ended.await();
}
