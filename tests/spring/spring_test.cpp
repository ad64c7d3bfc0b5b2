#include <atomic>
#include <future>
#include <map>
#include <memory>
#include <string>
#include <thread>
#include <tuple>

#include <gmock/gmock.h>
#include <redislock/redislock.hpp>

#include "spring_service.hpp"
#include "support/eventually.hpp"

namespace redislock::testing {
namespace {

using namespace std::chrono_literals;

// Longer than any test: whatever happens sooner was not brought about by a poll or an expiry.
constexpr std::chrono::milliseconds forever = 1h;

const std::string name = "größe:{42}";

class Spring : public ::testing::TestWithParam<std::tuple<std::string, std::string>> {
 protected:
  void SetUp() override { open_spring(forever); }

  // A failed test may have left the JVM waiting for a lock.
  void TearDown() override {
    if (HasFailure()) services().erase(release());
  }

  static const std::string& release() { return std::get<0>(GetParam()); }
  static const std::string& mode() { return std::get<1>(GetParam()); }

  // A JVM takes seconds to start, so tests share one for each release and differ in prefix.
  static std::map<std::string, SpringService>& services() {
    static std::map<std::string, SpringService> started;
    return started;
  }

  static std::string new_prefix() {
    static int count = 0;
    return fmt::format("orders{}", ++count);
  }

  void open_spring(std::chrono::milliseconds lease) {
    ASSERT_EQ(spring.ask(fmt::format("open {} {} {}", prefix, mode(), lease.count())), "ok");
  }

  LockRegistry registry_with(Options options) const {
    return {spring.server().url(), prefix, std::move(options)};
  }

  SpringService& spring = services().try_emplace(release(), release()).first->second;
  Probe probe = spring.server().probe();
  const std::string prefix = new_prefix();
  const std::string key = prefix + ":" + name;
  const LockRegistry registry = registry_with({.lease = forever});
};

TEST_P(Spring, OurHoldKeepsSpringOut) {
  LockGuard guard{registry.obtain(name)};
  EXPECT_EQ(spring.ask("try " + name), "false");
  EXPECT_EQ(guard.unlock(), UnlockStatus::released);
  EXPECT_EQ(spring.ask("try " + name), "true");
  EXPECT_EQ(spring.ask("unlock " + name), "ok");
}

TEST_P(Spring, SpringsHoldKeepsUsOutAndCanBeInspected) {
  ASSERT_EQ(spring.ask("lock " + name), "ok");
  EXPECT_FALSE(registry.obtain(name).try_lock());
  EXPECT_FALSE(registry.obtain_shared(name).try_lock_shared());
  const auto info = registry.inspect(name);
  ASSERT_TRUE(info);
  EXPECT_EQ(info->owner, probe.get(key));
  EXPECT_GT(info->ttl, forever / 2);

  EXPECT_EQ(spring.ask("unlock " + name), "ok");
  const LockGuard guard{registry.obtain(name), 0s};
  EXPECT_TRUE(guard);
}

TEST_P(Spring, ReadersKeepSpringOutUntilTheLastLeaves) {
  const LockRegistry other = registry_with({});
  Lease first = registry.obtain_shared(name).readers().acquire();
  Lease second = other.obtain_shared(name).readers().acquire();
  EXPECT_EQ(first.unlock(), UnlockStatus::released);
  EXPECT_EQ(spring.ask("try " + name), "false");
  EXPECT_EQ(second.unlock(), UnlockStatus::released);
  EXPECT_EQ(spring.ask("try " + name), "true");
  EXPECT_EQ(spring.ask("unlock " + name), "ok");
}

TEST_P(Spring, BothSidesTakeTurnsAtOneCounterAndLoseNothing) {
  const std::string counter = prefix + "-counter", stop = prefix + "-stop";
  probe.command({"SET", counter, "0"});
  spring.tell(fmt::format("count {} {} {}", name, counter, stop));

  std::atomic<long> ours = 0, last_written = 0, turns_after_spring = 0;
  const auto count = [&](const std::stop_token& done) {
    Probe store = spring.server().probe();
    while (const LockGuard guard{registry.obtain(name), {.stop = done}}) {
      const long value = std::stol(store.get(counter).value());
      store.command({"SET", counter, std::to_string(value + 1)});
      if (last_written.exchange(value + 1) != value) ++turns_after_spring;
      ++ours;
      if (done.stop_requested()) return;
    }
  };
  {
    const std::jthread first(count), second(count);
    EXPECT_TRUE(eventually([&] { return turns_after_spring >= 5 && ours >= 200; }, 6 * patience));
  }
  probe.command({"SET", stop, "now"});
  const long theirs = std::stol(spring.answer());
  EXPECT_EQ(probe.get(counter), std::to_string(ours + theirs));
}

TEST_P(Spring, SpringsLateUnlockLeavesOurKey) {
  open_spring(50ms);
  ASSERT_EQ(spring.ask("lock " + name), "ok");
  LockGuard guard{registry.obtain(name), patience};
  ASSERT_TRUE(guard);

  EXPECT_EQ(spring.ask("unlock " + name), "ConcurrentModificationException");
  EXPECT_THAT(probe.get(key).value_or(""), ::testing::StartsWith(registry.client_id()));
  EXPECT_EQ(guard.unlock(), UnlockStatus::released);
}

TEST_P(Spring, OurLateUnlockLeavesSpringsKey) {
  const LockRegistry quiet = registry_with({.lease = forever, .on_event = [](const Event&) {}});
  LockGuard guard{quiet.obtain(name)};
  probe.command({"PEXPIRE", key, "1"});  // so only the release script can tell that it is late
  ASSERT_TRUE(eventually([&] { return spring.ask("try " + name) == "true"; }));

  EXPECT_EQ(guard.unlock(), UnlockStatus::lost);
  EXPECT_EQ(spring.ask("unlock " + name), "ok");
}

class SpringPubSub : public Spring {
 protected:
  std::int64_t subscriptions_to(const std::string& channel) {
    return probe.command({"PUBSUB", "NUMSUB", channel}).elements.at(1).integer;
  }

  // Spring tries, subscribes, tries again, and then sleeps until a message comes.
  bool spring_waits_for_a_message() {
    const auto before = probe.calls("evalsha");
    spring.tell("lock " + name);
    if (!eventually([&] { return probe.calls("evalsha") >= before + 2; })) return false;
    // How it listens shows that the release is of the generation it stands for.
    if (release() == "one_channel") return subscriptions_to(prefix + "-channel") == 1;
    return probe.command({"PUBSUB", "NUMPAT"}).integer == 1;
  }

  bool attempts_cease() {
    return eventually([&] {
      const auto before = probe.calls("evalsha");
      std::this_thread::sleep_for(200ms);
      return probe.calls("evalsha") == before;
    });
  }
};

TEST_P(SpringPubSub, OurUnlockWakesSpring) {
  LockGuard guard{registry.obtain(name)};
  ASSERT_TRUE(spring_waits_for_a_message());
  guard.unlock();
  ASSERT_EQ(spring.answer(), "ok");
  EXPECT_EQ(spring.ask("unlock " + name), "ok");
}

TEST_P(SpringPubSub, OurLastReaderWakesSpring) {
  Lease reader = registry.obtain_shared(name).readers().acquire();
  ASSERT_TRUE(spring_waits_for_a_message());
  reader.unlock();
  ASSERT_EQ(spring.answer(), "ok");
  EXPECT_EQ(spring.ask("unlock " + name), "ok");
}

TEST_P(SpringPubSub, WithoutNotifySpringItSleepsOn) {
  const LockRegistry silent = registry_with({.lease = forever, .notify_spring = false});
  LockGuard guard{silent.obtain(name)};
  ASSERT_TRUE(spring_waits_for_a_message());
  guard.unlock();
  ASSERT_EQ(spring.answer(500ms), "no answer");

  EXPECT_EQ(registry.obtain(name).acquire().unlock(), UnlockStatus::released);
  ASSERT_EQ(spring.answer(), "ok");
  EXPECT_EQ(spring.ask("unlock " + name), "ok");
}

TEST_P(SpringPubSub, SpringsUnlockWakesUs) {
  const LockRegistry sleeper = registry_with({.retry_interval = forever});
  ASSERT_EQ(spring.ask("lock " + name), "ok");
  // Our wait outlasts the test's, so that a last attempt at its deadline cannot pass for a wake-up.
  std::stop_source give_up;
  auto waiter = std::async(std::launch::async, [&] {
    return sleeper.obtain(name).acquire(forever, give_up.get_token());
  });
  EXPECT_TRUE(eventually([&] { return subscriptions_to(prefix + "-channel") == 1; }));
  EXPECT_TRUE(attempts_cease());

  EXPECT_EQ(spring.ask("unlock " + name), "ok");
  EXPECT_EQ(waiter.wait_for(patience), std::future_status::ready);
  give_up.request_stop();
  EXPECT_TRUE(waiter.get().valid());
}

const auto releases = ::testing::Values("one_channel", "channel_per_lock");
const auto case_name = [](const auto& info) {
  return std::get<0>(info.param) + "_" + std::get<1>(info.param);
};

INSTANTIATE_TEST_SUITE_P(, Spring,
                         ::testing::Combine(releases,
                                            ::testing::Values("SPIN_LOCK", "PUB_SUB_LOCK")),
                         case_name);
INSTANTIATE_TEST_SUITE_P(, SpringPubSub,
                         ::testing::Combine(releases, ::testing::Values("PUB_SUB_LOCK")),
                         case_name);

}  // namespace
}  // namespace redislock::testing
