// The client's wall clock steps, as it does when NTP or an operator sets it.

#include <dlfcn.h>

#include <ctime>

#include "faults/fixture.hpp"

namespace redislock::testing {
namespace {

std::atomic<std::time_t> wall_clock_error_seconds = 0;

class WallClock : public FaultTest, public ::testing::WithParamInterface<int> {
 protected:
  ~WallClock() override { wall_clock_error_seconds = 0; }

  static void step_the_clock() {
    const auto before = std::chrono::system_clock::now();
    wall_clock_error_seconds = GetParam();
    const auto moved = std::chrono::system_clock::now() - before;
    ASSERT_EQ(std::chrono::round<std::chrono::minutes>(moved) / 1s, GetParam());
  }
};

INSTANTIATE_TEST_SUITE_P(ByAnHour, WallClock, ::testing::Values(3'600, -3'600),
                         [](const auto& step) { return step.param > 0 ? "Forward" : "Back"; });

TEST_P(WallClock, AStepChangesNoLeaseWaitOrToken) {
  const LockRegistry registry = direct({.lease = 1'200ms});
  Lease renewed = registry.obtain("k").acquire({.fence = true});
  const Lease fixed = registry.obtain("fixed").acquire({.auto_renew = false});
  const std::uint64_t token = renewed.fencing_token();
  const Stopwatch watch;
  auto waiter = acquire_in_thread(rival.obtain("k"), {.wait = 1'500ms});
  EXPECT_TRUE(queue_reaches(1));
  step_the_clock();

  EXPECT_TRUE(fixed.valid());
  EXPECT_FALSE(granted(waiter.get()));
  EXPECT_GE(watch.ms(), 1'500);
  EXPECT_LT(watch.ms(), 1'500 + slack_ms);
  EXPECT_FALSE(fixed.valid());
  EXPECT_TRUE(becomes_lost(fixed));
  EXPECT_EQ(renewed.unlock(), UnlockStatus::released);
  const Lease next = rival_takes_lock();
  EXPECT_GT(next.fencing_token(), token);
  EXPECT_LT(next.fencing_token(), token + 1min / 1us);
}

}  // namespace
}  // namespace redislock::testing

// Takes the place of the C library's function in this program. It is libfaketime's method, without
// the LD_PRELOAD that sanitizers object to.
extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  static const auto real =
      reinterpret_cast<int (*)(clockid_t, timespec*)>(dlsym(RTLD_NEXT, "clock_gettime"));
  const int result = real(clock, time);
  if (clock == CLOCK_REALTIME) time->tv_sec += redislock::testing::wall_clock_error_seconds;
  return result;
}
