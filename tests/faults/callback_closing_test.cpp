// The rule for closing: it waits for the registry's callbacks, and none of them starts later.

#include <atomic>

#include "faults/fixture.hpp"

namespace redislock::testing {
namespace {

using ClosingRule = FaultTest;

TEST_F(ClosingRule, ItWaitsForRunningAndPendingCallbacks) {
  std::atomic<int> finished{0};
  LockRegistry registry = direct({.io_timeout = patience});
  for (int i = 0; i < 12; ++i) {
    registry.obtain(std::to_string(i)).acquire_async({}, [&](const std::exception_ptr&, Lease) {
      sleep_for(20ms);
      ++finished;
    });
  }
  EXPECT_TRUE(registry.close(patience));
  EXPECT_EQ(finished, 12);
}

TEST_F(ClosingRule, AFrozenServerDoesNotUseUpTheTimeForCallbacks) {
  std::atomic<bool> running{false}, finished{false};
  std::atomic<Clock::time_point> runs_until{Clock::time_point::max()};
  const auto on_event = [&](const Event&) {
    if (running.exchange(true)) return;
    finished = eventually([&] { return Clock::now() > runs_until.load(); });
  };
  LockRegistry registry = direct({.io_timeout = 2s, .on_event = on_event, .confirm_unlock = false});
  Lease lease = registry.obtain("k").acquire(patience);
  ASSERT_TRUE(eventually([&] { return running.load(); }));
  server.freeze();
  lease = {};
  runs_until = Clock::now() + 2200ms;  // just after the flush has given up
  registry.close();
  EXPECT_TRUE(finished);
}

TEST_F(ClosingRule, ACallbackThatOutstaysItIsReportedAndNoneStartsLater) {
  auto calls = std::make_shared<std::atomic<int>>(0);
  std::promise<void> go_on;
  auto on_event = [calls, may_go_on = go_on.get_future().share()](const Event&) {
    ++*calls;
    may_go_on.wait();
  };
  LockRegistry registry = direct({.io_timeout = 500ms, .on_event = std::move(on_event)});
  EXPECT_TRUE(granted(registry.obtain("k").acquire(patience)));
  ASSERT_TRUE(eventually([&] { return *calls == 1; }));
  ::testing::internal::CaptureStderr();
  registry.close();
  EXPECT_THAT(::testing::internal::GetCapturedStderr(), HasSubstr("1 still running"));
  go_on.set_value();
  EXPECT_TRUE(eventually([&] { return calls.use_count() == 1; }));
  EXPECT_EQ(*calls, 1);
}

TEST_F(ClosingRule, ItWaitsForACallbackThatHasItselfClosedTheRegistry) {
  const auto stage = std::make_shared<std::atomic<int>>(0);
  LockRegistry registry = direct({.io_timeout = patience});
  registry.obtain("k").acquire_async({}, [&registry, stage](const std::exception_ptr&, Lease) {
    registry.close();
    *stage = 1;
    sleep_for(200ms);
    *stage = 2;
  });
  ASSERT_TRUE(eventually([&] { return *stage > 0; }));
  registry.close();
  EXPECT_EQ(*stage, 2);
}

TEST_F(ClosingRule, TwoCallbacksThatCloseTogetherDoNotWaitForEachOtherInVain) {
  std::atomic<int> started{0}, closed{0};
  LockRegistry registry = direct({.io_timeout = ages});
  for (const char* name : {"one", "other"}) {
    registry.obtain(name).acquire_async({}, [&](const std::exception_ptr&, const Lease&) {
      ++started;
      EXPECT_TRUE(eventually([&] { return started == 2; }));
      registry.close();
      ++closed;
    });
  }
  EXPECT_TRUE(eventually([&] { return closed == 2; }));
}

TEST_F(ClosingRule, TheDestructorWaitsToo) {
  std::atomic<bool> finished{false};
  {
    const LockRegistry registry = direct({.io_timeout = patience});
    registry.obtain("k").acquire_async({}, [&](const std::exception_ptr&, const Lease&) {
      sleep_for(100ms);
      finished = true;
    });
  }
  EXPECT_TRUE(finished);
}

TEST_F(ClosingRule, DrainingStopsALeaderAndReportsNoLoss) {
  LockRegistry registry = direct({.lease = ages, .io_timeout = patience});
  std::atomic<bool> leads{false}, held_to_the_end{false};
  const auto lead = [&](const Lease& lease, const std::stop_token& stop) {
    leads = true;
    held_to_the_end = eventually([&] { return stop.stop_requested(); }) && lease.valid();
  };
  const LeaderElection election{registry.obtain("k"), lead};
  ASSERT_TRUE(eventually([&] { return leads.load(); }));
  EXPECT_TRUE(registry.close(patience));
  EXPECT_TRUE(held_to_the_end);
  EXPECT_FALSE(redis.exists(key));
  EXPECT_EQ(events.count(Event::Kind::lost), 0U);
}

TEST_F(ClosingRule, ABalancerMayBeDestroyedAsTheThreadOfItsWorkExits) {
  const LockRegistry registry = direct({.io_timeout = patience});
  std::promise<std::shared_ptr<Balancer>> handed;
  auto received = handed.get_future();
  std::atomic<bool> is_destroyed{false};
  const auto work = [&](const Lease& /*lease*/, const std::stop_token& /*stop*/) {
    thread_local const std::shared_ptr<Balancer> last_owner = received.get();
  };
  const auto destroy = [&](const Balancer* balancer) {
    delete balancer;
    is_destroyed = true;
  };
  handed.set_value({new Balancer(registry, "group", {"k"}, work), destroy});
  EXPECT_TRUE(eventually([&] { return is_destroyed.load(); }));
}

}  // namespace
}  // namespace redislock::testing
