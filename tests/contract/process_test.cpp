// What needs real servers: other processes, and a look at the key itself.
#include "fixture.hpp"
#include "peer.hpp"
#include "support/redis_server.hpp"
#include "support/temp_dir.hpp"

namespace redislock::contract {

CONTRACT_SUITE(Processes, testing::deployment_kinds());

TEST_P(Processes, LoseNoIncrementOfOneCounter) {
  const testing::TempDir directory;
  const std::string counter = directory.file("counter");
  std::vector<testing::Process> peers;
  for (int i = 0; i < 3; ++i) {
    peers.push_back(start_peer(backend.deployment().url(), prefix, {"count", counter, "2", "25"}));
    ASSERT_EQ(peers.back().read_line().value_or(""), "ready");
  }
  for (testing::Process& peer : peers) EXPECT_TRUE(peer.write_line("go"));
  for (const testing::Process& peer : peers) EXPECT_EQ(peer.wait(), 0);

  EXPECT_EQ(directory.read("counter"), std::to_string(3 * 2 * 25));
}

TEST_P(Processes, PassAHoldOnByTicket) {
  testing::Process peer = start_peer(backend.deployment().url(), prefix, {"detach"});
  const std::string ticket = peer.read_line().value();
  EXPECT_EQ(peer.wait(), 0);
  EXPECT_TRUE(mentions(owner(), ":" + std::to_string(peer.pid()) + ":")) << owner();
  EXPECT_FALSE(ours.obtain("a").try_lock());
  EXPECT_EQ(ours.adopt(ticket).unlock(), UnlockStatus::released);
}

TEST_P(Processes, RespectAKeyThatOtherSoftwareSet) {
  for (testing::RedisServer* server : backend.deployment().primaries_for(key())) {
    server->probe().command({"SET", key(), "foreign"});
  }
  EXPECT_FALSE(ours.obtain("a").try_lock(kBriefWait));
  EXPECT_FALSE(ours.obtain_shared("a").try_lock_shared());
  const LockInfo info = ours.inspect("a").value();
  EXPECT_EQ(info.owner, "foreign");
  EXPECT_FALSE(info.ttl.has_value());

  EXPECT_TRUE(ours.force_unlock("a"));
  const LockGuard guard{ours.obtain("a")};
  std::size_t copies = 0;
  const auto servers = backend.deployment().primaries_for(key());
  for (testing::RedisServer* server : servers) copies += server->probe().get(key()) == owner();
  EXPECT_GT(copies, servers.size() / 2);
}

}  // namespace redislock::contract
