// Format 1, byte for byte. Released versions write it, so these expectations never change.
#include <regex>

#include "fixture.hpp"
#include "support/redis_server.hpp"

namespace redislock::contract {

class Format1 : public Fixture {
 protected:
  Format1() : Fixture("tcp") {}

  std::int64_t server_millis() {
    const Strings time = probe.command({"TIME"}).texts();
    return std::stoll(time[0]) * 1000 + std::stoll(time[1]) / 1000;
  }
  Strings members(const std::string& key) {
    return probe.command({"ZRANGE", key, "0", "-1", "WITHSCORES"}).texts();
  }

  testing::RedisServer& server = backend.deployment().server(0);
  testing::Probe probe = server.probe();
  LockRegistry shop{backend.client(), "shop", {.lease = 1min, .io_timeout = kPatience}};
};

TEST_F(Format1, ALockIsOneStringWithATtl) {
  const Lease lease = shop.obtain("plain").acquire();
  EXPECT_EQ(probe.keys("shop:plain*"), Strings{"shop:plain"});
  EXPECT_TRUE(
      std::regex_match(probe.get("shop:plain").value(), std::regex(R"(\S+:\d+:[0-9a-f]{24}#\d+)")));
  EXPECT_GT(probe.pttl("shop:plain"), 0);
  EXPECT_LE(probe.pttl("shop:plain"), 60'000);
}

TEST_F(Format1, AWaiterIsAnEntryInTheQueueAndTurnKeys) {
  probe.command({"SET", "shop:queue", "old:1:00#1", "PX", "60000"});
  const std::jthread waiter([&](const std::stop_token& stop) {
    EXPECT_FALSE(holds(shop.obtain("queue").acquire({.stop = stop})));
  });
  ASSERT_TRUE(eventually([&] { return probe.exists("shop:queue~rl1~qafmp"); }));
  const std::string entry = members("shop:queue~rl1~qafmp").at(0);
  EXPECT_TRUE(
      std::regex_match(entry, std::regex(R"(x \S+#\d+ publish redislock:wake:[0-9a-f]{24})")));
  EXPECT_EQ(members("shop:queue~rl1~taiwo").at(0), entry);
  EXPECT_GT(probe.pttl("shop:queue~rl1~qafmp"), 0);
  EXPECT_GT(probe.pttl("shop:queue~rl1~taiwo"), 0);
}

TEST_F(Format1, AStoredEntryGetsItsTurnWhateverFieldsFollow) {
  testing::Probe listener = server.probe();
  listener.command({"SUBSCRIBE", "its-channel"});
  Lease lease = shop.obtain("turn").acquire();
  const std::string entry = "x old:1:00#1 publish its-channel later fields";
  probe.command({"ZADD", "shop:turn~rl1~qbakv", "1", entry});
  probe.command({"ZADD", "shop:turn~rl1~tbfxq", std::to_string(server_millis() + 60'000), entry});
  lease.unlock();
  EXPECT_EQ(listener.receive().texts(), (Strings{"message", "its-channel", "old:1:00#1"}));
}

TEST_F(Format1, TheNextTokenFollowsTheStoredOne) {
  probe.command({"SET", "shop:fence~rl1~fbxum", "4000000000000000"});
  const Lease lease = shop.obtain("fence").acquire();
  EXPECT_EQ(lease.fencing_token(), 4'000'000'000'000'001U);
  EXPECT_EQ(probe.get("shop:fence~rl1~fbxum"), "4000000000000001");
  EXPECT_GT(probe.pttl("shop:fence~rl1~fbxum"), 0);
}

TEST_F(Format1, ReadersAndPermitsAreScoredByTheEndOfTheirLease) {
  const auto expect_stored = [&](const std::string& key, const std::string& readers_key,
                                 const std::string& generation_score) {
    const std::string value = probe.get(key).value();
    const Strings stored = members(readers_key);
    ASSERT_EQ(stored.size(), 4U);
    EXPECT_EQ(Strings(stored.begin(), stored.end() - 1),
              (Strings{"=" + value, generation_score, value}));
    EXPECT_GT(std::stoll(stored[3]), server_millis());
    EXPECT_LE(std::stoll(stored[3]), server_millis() + 60'000);
  };
  const Lease reader = shop.obtain_shared("read").readers().acquire();
  expect_stored("shop:read", "shop:read~rl1~racxh", "0");
  const Lease permit = shop.obtain_semaphore("permit", 3).acquire();
  expect_stored("shop:permit", "shop:permit~rl1~raeee", "-3");
}

TEST_F(Format1, AStoredReaderIsJoinedByReadersAndKeepsWritersOut) {
  probe.command({"SET", "shop:old", "old:1:00#1", "PX", "60000"});
  probe.command({"ZADD", "shop:old~rl1~rbkpd", "0", "=old:1:00#1",
                 std::to_string(server_millis() + 60'000), "old:1:00#1"});
  EXPECT_TRUE(is_available(shop.obtain_shared("old").readers()));
  EXPECT_FALSE(is_available(shop.obtain("old")));
}

TEST_F(Format1, AStoredTicketIsAdopted) {
  probe.command({"SET", "shop:ticket", "old:1:00#1", "PX", "60000"});
  EXPECT_TRUE(shop.adopt("rl1.x.shop%3Aticket.old%3A1%3A00%231.10866").valid());
}

}  // namespace redislock::contract
