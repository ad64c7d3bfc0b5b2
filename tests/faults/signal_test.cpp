// Signals and fork().

#include <fcntl.h>
#include <poll.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "faults/fixture.hpp"
#include "faults/this_process.hpp"

namespace redislock::testing {
namespace {

// Handles a signal without SA_RESTART, so that it interrupts system calls.
class SignalHandler {
 public:
  SignalHandler(int number, void (*handler)(int)) : number_(number) {
    struct sigaction action {};
    action.sa_handler = handler;
    sigaction(number, &action, &before_);
  }
  ~SignalHandler() { sigaction(number_, &before_, nullptr); }

 private:
  int number_;
  struct sigaction before_ {};
};

std::atomic<int> timer_ticks = 0;
std::atomic<bool> caller_stalled = false;

class MillisecondTimer {
 public:
  MillisecondTimer() { set({0, 1'000}); }
  ~MillisecondTimer() { set({}); }

 private:
  static void set(timeval period) {
    const itimerval timer{period, period};
    setitimer(ITIMER_REAL, &timer, nullptr);
  }
  SignalHandler handler_{SIGALRM, [](int) { ++timer_ticks; }};
};

using Signals = FaultTest;

TEST_F(Signals, CallsSucceedAndKeepTheirDeadlinesUnderAMillisecondTimer) {
  const MillisecondTimer timer;
  relay.set_round_trip_delay(4ms);
  const LockRegistry registry = relayed({.io_timeout = 500ms});
  const RedisLock lock = registry.obtain("k");
  for (int i = 0; i < 20; ++i) {
    ASSERT_TRUE(lock.try_lock());
    EXPECT_GT(lock.fencing_token(), 0U);
    ASSERT_EQ(lock.unlock(), UnlockStatus::released);
  }

  const Lease held = rival_takes_lock();
  const Failure busy = failure_of([&] { EXPECT_FALSE(lock.try_lock(300ms)); });
  relay.hold();
  const Failure silent = failure_to_lock(registry, {.wait = 300ms});
  EXPECT_FALSE(busy.code);
  EXPECT_EQ(silent.code, Errc::unavailable);
  for (const Failure& wait : {busy, silent}) {
    EXPECT_GE(wait.took_ms, 300);
    EXPECT_LT(wait.took_ms, 500 + slack_ms);
  }
  EXPECT_GT(timer_ticks, 50);
  relay.release();
}

TEST_F(Signals, ACallerStalledInAHandlerHoldsUpNobodyElse) {
  const SignalHandler stall{SIGUSR1, [](int) {
                              const int saved = errno;
                              for (caller_stalled = true; caller_stalled;) poll(nullptr, 0, 5);
                              errno = saved;
                            }};
  const LockRegistry registry = relayed({.lease = 1'500ms, .io_timeout = patience});
  Lease renewed = registry.obtain("renewed").acquire();
  relay.on_request(key, Fault::hold_reply);
  std::jthread caller{[&] { EXPECT_TRUE(granted(registry.obtain("k").acquire({.lease = ages}))); }};
  EXPECT_TRUE(key_appears());
  sleep_for(50ms);  // by now it is waiting for its reply
  pthread_kill(caller.native_handle(), SIGUSR1);
  EXPECT_TRUE(eventually([] { return caller_stalled.load(); }));
  relay.release();

  sleep_for(1'600ms);
  EXPECT_TRUE(renewed.valid());
  auto other = acquire_in_thread(registry.obtain("other"));
  EXPECT_TRUE(is_ready(other, patience / 2));
  caller_stalled = false;
}

TEST_F(Signals, LibraryThreadsBlockThemAndTheProcessSettingsStay) {
  const auto settings = [] {
    return std::vector{thread_status(gettid(), "SigBlk", 16), thread_status(gettid(), "SigIgn", 16),
                       thread_status(gettid(), "SigCgt", 16)};
  };
  const auto settings_before = settings();
  const std::set<int> own_threads = thread_ids();
  const LockRegistry registry = direct();
  const Lease held = rival_takes_lock();
  EXPECT_FALSE(granted(acquire_async(registry.obtain("k"), {.wait = 50ms}).get()));

  int library_threads = 0;
  for (const int thread : thread_ids()) {
    if (own_threads.contains(thread)) continue;
    ++library_threads;
    const std::uint64_t blocked = thread_status(thread, "SigBlk", 16);
    for (const int number :
         {SIGHUP, SIGINT, SIGTERM, SIGPIPE, SIGALRM, SIGCHLD, SIGUSR1, SIGRTMAX}) {
      EXPECT_EQ(blocked >> (number - 1) & 1U, 1U) << "signal " << number;
    }
  }
  EXPECT_GT(library_threads, 0);
  EXPECT_EQ(settings(), settings_before);
}

// The wait status of a forked child that ran `body`: zero unless it failed, crashed or hung.
int status_of_child(const std::function<void()>& body) {
  std::fflush(nullptr);
  const pid_t child = checked(fork(), "fork");
  if (child == 0) {
    alarm(patience / 1s);
    EXPECT_NO_THROW(body());
    std::fflush(nullptr);
    _exit(::testing::Test::HasFailure() ? 1 : 0);
  }
  int status = 0;
  checked(waitpid(child, &status, 0), "waitpid");
  return status;
}

using Fork = FaultTest;

TEST_F(Fork, TheChildHoldsNothingReleasesNothingAndNeverHangs) {
  std::optional registry{direct({.lease = ages})};
  std::optional lock{registry->obtain("k")};
  lock->lock();
  Lease lease = registry->obtain("leased").acquire();
  ASSERT_TRUE(events.wait_for(Event::Kind::acquired, 2));
  const std::string connections = redis.info("total_connections_received");

  const auto child = [&] {
    EXPECT_FALSE(lock->valid());
    EXPECT_FALSE(lease.valid());
    EXPECT_EQ(failure_of([&] { return lock->try_lock(); }).code, Errc::closed);
    EXPECT_EQ(failure_of([&] { return registry->obtain("new").acquire(); }).code, Errc::closed);
    EXPECT_EQ(failure_of([&] { registry->ping(); }).code, Errc::closed);
    EXPECT_TRUE(failure_of([&] { lease.renew(); }).code);
    EXPECT_NE(lock->unlock(), UnlockStatus::released);
    lease = Lease{};
    lock.reset();
    registry.reset();
  };
  EXPECT_EQ(status_of_child(child), 0);

  EXPECT_EQ(lease.unlock(), UnlockStatus::released);
  EXPECT_EQ(lock->unlock(), UnlockStatus::released);
  EXPECT_EQ(redis.info("total_connections_received"), connections) << "the child broke a socket";
}

TEST_F(Fork, TheParentsWaitersAndLeadersDoNotHangTheChild) {
  Lease held = rival_takes_lock();
  std::optional registry{direct({.retry_interval = ages})};
  auto waiter = acquire_in_thread(registry->obtain("k"));
  std::optional<LeaderElection> election{std::in_place, registry->obtain("leader"),
                                         [](const Lease&, const std::stop_token& stop) {
                                           while (!stop.stop_requested()) sleep_for(5ms);
                                         }};
  EXPECT_TRUE(queue_reaches(1));
  EXPECT_TRUE(eventually([&] { return election->is_leader(); }));

  const auto child = [&] {
    EXPECT_FALSE(election->is_leader());
    election.reset();
    registry.reset();
  };
  EXPECT_EQ(status_of_child(child), 0);
  EXPECT_TRUE(redis.exists("app:leader"));
  held.unlock();
  EXPECT_TRUE(granted(waiter.get()));
}

TEST_F(Fork, ANewRegistryWorksInTheChild) {
  if (under_thread_sanitizer()) GTEST_SKIP() << "ThreadSanitizer forbids threads after a fork";
  Lease held = rival_takes_lock();
  const auto child = [&] {
    const LockRegistry fresh{server.url(), "app"};
    EXPECT_THAT(fresh.client_id(), HasSubstr(':' + std::to_string(getpid()) + ':'));
    EXPECT_FALSE(fresh.obtain("k").try_lock(50ms));
    EXPECT_TRUE(granted(fresh.obtain("other").acquire(0s)));
  };
  EXPECT_EQ(status_of_child(child), 0);
  EXPECT_EQ(held.unlock(), UnlockStatus::released);
}

TEST_F(Fork, EveryDescriptorClosesOnExec) {
  const auto inheritable = [] {
    std::set<int> open = descriptors();
    std::erase_if(open, [](int fd) { return (fcntl(fd, F_GETFD) & FD_CLOEXEC) != 0; });
    return open;
  };
  const std::set<int> before = inheritable();
  const std::size_t open_before = descriptors().size();
  const Lease held = rival_takes_lock();
  const LockRegistry registry = direct();
  auto waiter = acquire_async(registry.obtain("k"));
  ASSERT_TRUE(queue_reaches(1));
  EXPECT_GT(descriptors().size(), open_before);
  EXPECT_EQ(inheritable(), before);
}

}  // namespace
}  // namespace redislock::testing
