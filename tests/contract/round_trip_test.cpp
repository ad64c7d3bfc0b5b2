// Which calls reach the server, and how often.
#include "fixture.hpp"
#include "support/redis_server.hpp"

namespace redislock::contract {

class Requests : public Fixture {
 protected:
  Requests() : Fixture("tcp") {}

  // The commands that clients send during `work`, leaving out those that scripts run.
  Strings sent_by(const std::function<void()>& work) {
    testing::Probe monitor = server.probe();
    monitor.command({"MONITOR"});
    work();
    server.probe().command({"ECHO", "end of work"});
    Strings commands;
    for (std::string line; !mentions(line = monitor.receive().text, "end of work");) {
      if (mentions(line, " lua] ")) continue;
      const std::size_t begin = line.find('"') + 1;
      commands.push_back(line.substr(begin, line.find('"', begin) - begin));
    }
    return commands;
  }

  testing::RedisServer& server = backend.deployment().server(0);
};

TEST_F(Requests, AnUncontendedLockAndUnlockAreExactlyTwo) {
  const RedisLock lock = ours.obtain("a");
  const std::vector<std::function<void()>> cycles{
      [&] { const LockGuard guard{lock}; },
      [&] { EXPECT_TRUE(holds(lock.acquire(kPatience))); },
      [&] { ours.execute_locked("a", [&] { const LockGuard nested{lock}; }); },
      [&] {
        const Lease lease = lock.acquire({.fence = true});
        EXPECT_GT(lease.fencing_token(), 0U);
        EXPECT_TRUE(lease.valid());
      },
      [&] { EXPECT_TRUE(is_available(ours.obtain_shared("a").readers())); },
      [&] { EXPECT_TRUE(is_available(ours.obtain_semaphore("a", 2))); },
  };
  for (const auto& cycle : cycles) {
    cycle();  // connects, and loads the scripts
    EXPECT_EQ(sent_by(cycle), (Strings{"EVALSHA", "EVALSHA"}));
  }
}

TEST_F(Requests, LocalContentionNeedsNone) {
  const LockRegistry registry = make_registry({.lease = 1h, .local_handoff = 1h});
  Lease first = registry.obtain("a").acquire();
  Lease second;
  const Strings commands = sent_by([&] {
    EXPECT_FALSE(registry.obtain("a").try_lock(kBriefWait));
    const std::jthread waiter = start([&] { second = registry.obtain("a").acquire(); });
    EXPECT_TRUE(await_waiting(registry, 1));
    first.unlock();
  });
  EXPECT_TRUE(second.valid());
  EXPECT_EQ(commands, Strings{});
}

TEST_F(Requests, ConstructionAndObtainNeedNeitherServerNorThread) {
  const std::ptrdiff_t threads_before = thread_count();
  const Strings commands = sent_by([&] {
    const LockRegistry registry(server.url(), prefix);
    EXPECT_FALSE(registry.obtain("a").valid());
    EXPECT_LE(thread_count(), threads_before);
  });
  EXPECT_EQ(commands, Strings{});
}

TEST_F(Requests, AllThreadsAndRegistriesOfAClientShareOneConnection) {
  testing::Probe probe = server.probe();
  const int before = std::stoi(probe.info("total_connections_received"));
  const Client client(server.url());
  in_parallel(8, [&](std::size_t thread) {
    const LockRegistry registry(client, prefix, {.io_timeout = kPatience});
    EXPECT_TRUE(is_available(registry.obtain(std::to_string(thread))));
  });
  EXPECT_EQ(std::stoi(probe.info("total_connections_received")), before + 1);
}

}  // namespace redislock::contract
