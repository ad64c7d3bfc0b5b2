// The Asio adapter, in an event loop with one thread.
#include <gtest/gtest.h>
#include <redislock/asio.hpp>
#include <redislock/redislock.hpp>

#include <asio/bind_cancellation_slot.hpp>
#include <asio/co_spawn.hpp>
#include <asio/io_context.hpp>
#include <asio/steady_timer.hpp>
#include <asio/use_awaitable.hpp>
#include <thread>

#include "support/eventually.hpp"
#include "support/redis_server.hpp"

namespace redislock::contract {
namespace {

using namespace std::chrono_literals;
using Task = asio::awaitable<void>;

class Asio : public ::testing::Test {
 protected:
  void spawn(Task task, asio::cancellation_slot slot = {}) {
    const auto finish = [this](const std::exception_ptr& error) {
      if (error) std::rethrow_exception(error);
      ++finished;
    };
    asio::co_spawn(loop, std::move(task), asio::bind_cancellation_slot(slot, finish));
  }

  // Runs the loop through several timers, which it could not do if a task blocked its thread.
  void turn_loop() {
    for (int i = 0; i < 5; ++i) {
      bool rang = false;
      asio::steady_timer timer(loop, 2ms);
      timer.async_wait([&](std::error_code) { rang = true; });
      while (!rang) loop.run_one();
    }
  }

  // Notes how the acquisition ended. The request is a named object, because g++ 12 miscompiles a
  // braced temporary inside co_await.
  Task acquire(Request request) {
    try {
      lease = co_await async_acquire(registry.obtain("a"), request, asio::use_awaitable);
      outcome = lease ? "acquired" : "empty";
    } catch (const Error& error) {
      failure = error.code();
    }
    EXPECT_EQ(std::this_thread::get_id(), loop_thread);
  }

  Task unlock() {
    outcome = to_string(co_await async_unlock(std::move(lease), asio::use_awaitable));
    EXPECT_EQ(std::this_thread::get_id(), loop_thread);
  }

  testing::RedisServer server;
  asio::io_context loop{1};
  const std::thread::id loop_thread = std::this_thread::get_id();
  LockRegistry registry{server.url(), "p", {.lease = 1h, .io_timeout = 1min}};
  asio::cancellation_signal cancel;
  Lease lease;
  std::string outcome;
  std::error_code failure;
  int finished = 0;
};

TEST_F(Asio, TheLoopTurnsWhileAnAcquireWaitsForAFrozenServer) {
  server.freeze();
  spawn(acquire({.fence = true}));
  turn_loop();
  EXPECT_EQ(finished, 0);

  server.thaw();
  loop.run();  // the pending acquisition counts as work
  ASSERT_EQ(outcome, "acquired");
  server.freeze();
  EXPECT_GT(lease.fencing_token(), 0U);  // it came with the grant
  server.thaw();
}

TEST_F(Asio, TheLoopTurnsWhileAnUnlockWaitsForAFrozenServer) {
  lease = registry.obtain("a").acquire();
  server.freeze();
  spawn(unlock());
  turn_loop();
  EXPECT_EQ(finished, 0);

  server.thaw();
  loop.run();
  EXPECT_EQ(outcome, "released");
  EXPECT_FALSE(server.probe().exists("p:a"));
}

TEST_F(Asio, DroppingALeaseDoesNotWaitForAFrozenServer) {
  spawn(acquire({}));
  loop.run();
  ASSERT_EQ(outcome, "acquired");
  server.freeze();
  const Clock::time_point began = Clock::now();
  lease = Lease{};
  EXPECT_LT(Clock::now() - began, testing::patience);
  server.thaw();
  EXPECT_TRUE(testing::eventually([&] { return !server.probe().exists("p:a"); }));
}

TEST_F(Asio, CancellationEndsAWaitForAFrozenServerAndLeavesNoKey) {
  registry.ping();
  server.freeze();
  spawn(acquire({}), cancel.slot());
  turn_loop();
  cancel.emit(asio::cancellation_type::terminal);
  loop.run_for(testing::patience);
  EXPECT_EQ(outcome, "empty");

  server.thaw();
  const LockRegistry other(server.url(), "p");
  registry.ping();  // is answered after the abandoned request
  EXPECT_TRUE(other.execute_locked("a", testing::patience, [] {}));
}

TEST_F(Asio, TheRequestsOwnStopTokenStillCancels) {
  const Lease held = registry.obtain("a").acquire();
  std::stop_source stop;
  spawn(acquire({.stop = stop.get_token()}), cancel.slot());
  turn_loop();
  stop.request_stop();
  loop.run_for(testing::patience);
  EXPECT_EQ(outcome, "empty");
}

TEST_F(Asio, AnOutageIsThrownFromCoAwait) {
  registry = LockRegistry(server.url(), "p", {.io_timeout = 50ms});
  server.freeze();
  spawn(acquire({.wait = 100ms}));
  loop.run();
  EXPECT_EQ(failure, make_error_code(Errc::unavailable));
}

TEST_F(Asio, TasksOfOneThreadExcludeEachOtherAcrossSuspensions) {
  int counter = 0;
  const auto increment = [&]() -> Task {
    const Request request;
    Lease held = co_await async_acquire(registry.obtain("a"), request, asio::use_awaitable);
    const int seen = counter;
    asio::steady_timer pause(loop, 1ms);
    co_await pause.async_wait(asio::use_awaitable);
    counter = seen + 1;
    co_await async_unlock(std::move(held), asio::use_awaitable);
  };
  for (int i = 0; i < 20; ++i) spawn(increment());
  loop.run();
  EXPECT_EQ(counter, 20);
}

}  // namespace
}  // namespace redislock::contract
