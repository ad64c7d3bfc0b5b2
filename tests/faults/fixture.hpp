#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <future>
#include <redislock/redislock.hpp>

#include "support/calls.hpp"
#include "support/event_log.hpp"
#include "support/eventually.hpp"
#include "support/redis_server.hpp"
#include "support/relay.hpp"

namespace redislock::testing {

using namespace std::chrono_literals;
using std::this_thread::sleep_for;
using ::testing::AnyOf;
using ::testing::HasSubstr;
using ::testing::Not;
using Direction = Relay::Direction;
using Fault = Relay::Fault;

// What a busy machine may add to any deadline.
inline constexpr std::int64_t slack_ms = 1'000;

// Most tests are about the one name "k".
inline const std::string key = "app:k";

inline Failure failure_to_lock(const LockRegistry& registry, const Request& request = {}) {
  return failure_of([&] { return registry.obtain("k").acquire(request); });
}

template <class Call>
auto in_thread(Call call) {
  return std::async(std::launch::async, std::move(call));
}

inline std::future<Lease> acquire_in_thread(const LeaseSource& source,
                                            const Request& request = {.wait = patience}) {
  return in_thread([=] { return source.acquire(request); });
}

// Connects, and has the server cache the scripts, so that the next request is the call itself.
inline void warm_up(const LeaseSource& source) {
  Lease lease = source.acquire({.wait = patience, .lease = ages});
  lease.renew();
  lease.unlock();
}

// A server, and a relay in front of it.
class FaultTest : public ::testing::Test {
 protected:
  explicit FaultTest(ServerOptions options = {}) : server(std::move(options)) {}

  // A registry that has not connected yet. Its events go to `events`.
  LockRegistry registry_at(const std::string& url, Options options = {}) const {
    if (!options.on_event) options.on_event = events.handler();
    return LockRegistry{url, "app", std::move(options)};
  }

  LockRegistry direct(Options options = {}) const {
    return registry_at(server.url(), std::move(options));
  }

  LockRegistry relayed(Options options = {}) const {
    LockRegistry registry = registry_at(relay.url(), std::move(options));
    warm_up(registry.obtain("warm-up"));
    return registry;
  }

  Lease rival_takes_lock() const { return rival.obtain("k").acquire(patience); }

  bool key_appears() {
    return eventually([&] { return redis.exists(key); });
  }

  bool key_disappears() {
    return eventually([&] { return !redis.exists(key); });
  }

  bool fault_strikes() const {
    return eventually([&] { return relay.faults_struck() > 0; });
  }

  bool queue_reaches(std::size_t waiters) const {
    return eventually([&] { return rival.inspect("k").value_or(LockInfo{}).waiters == waiters; });
  }

  // Lets what the relay held through, and waits until the server has run `command` once more.
  bool held_request_runs(std::string_view command = "evalsha") {
    const std::int64_t before = redis.calls(command);
    relay.release();
    return eventually([&] { return redis.calls(command) > before; });
  }

  RedisServer server;
  Relay relay{server.port()};
  Probe redis = server.probe();
  EventLog events;
  // Another process, as it were, with a sound network.
  LockRegistry rival = direct({.lease = ages, .io_timeout = 5s, .on_event = [](const Event&) {}});
};

}  // namespace redislock::testing
