// run_once, when the server or the network is in trouble just as the job begins or succeeds.

#include "faults/fixture.hpp"

namespace redislock::testing {
namespace {

using RunOnceFault = FaultTest;

TEST_F(RunOnceFault, ASuccessIsRecordedOnAServerThatIsOutOfMemory) {
  const LockRegistry registry = direct({.io_timeout = patience});
  const auto fill_memory = [&] { redis.command({"CONFIG", "SET", "maxmemory", "1"}); };
  EXPECT_EQ(registry.run_once("k", ages, fill_memory), Once::ran);
  EXPECT_TRUE(rival.inspect("k").value().finished);
}

TEST_F(RunOnceFault, ASuccessThatIsNotConfirmedGivesAWarning) {
  const LockRegistry registry = relayed({.lease = 3s});
  EXPECT_EQ(registry.run_once("k", ages, [&] { relay.hold(); }, {.wait = patience}), Once::ran);
  EXPECT_TRUE(events.wait_for(Event::Kind::warning));
  relay.release();
}

TEST_F(RunOnceFault, ALateReportOfASuccessDoesNotCountForACallThatBeganAfterItWasForgotten) {
  ASSERT_EQ(rival.run_once("k", ages, [] {}), Once::ran);
  const LockRegistry registry = relayed({.io_timeout = patience});
  const auto call = [&] { return registry.run_once("k", ages, [] {}, {.wait = patience}); };
  const std::int64_t scripts_before = redis.calls("evalsha");
  relay.hold(Direction::replies);
  auto earlier = in_thread(call);
  EXPECT_TRUE(eventually([&] { return redis.calls("evalsha") > scripts_before; }));

  redis.command({"DEL", key});
  auto later = in_thread(call);
  EXPECT_TRUE(eventually([&] { return registry.stats().waiting == 2; }));
  relay.release();
  EXPECT_EQ(earlier.get(), Once::done_before);
  EXPECT_EQ(later.get(), Once::ran);
}

TEST_F(RunOnceFault, ALateConfirmationOfASuccessDoesNotCountForACallThatBeganAfterItWasForgotten) {
  const LockRegistry registry = relayed({.io_timeout = patience});
  const auto hold_replies = [&] { relay.hold(Direction::replies); };
  auto earlier = in_thread([&] { return registry.run_once("k", ages, hold_replies); });
  EXPECT_TRUE(eventually([&] { return rival.inspect("k").value_or(LockInfo{}).finished; }));

  redis.command({"DEL", key});
  auto later = in_thread([&] { return registry.run_once("k", ages, [] {}, {.wait = patience}); });
  EXPECT_TRUE(eventually([&] { return registry.stats().waiting == 1; }));
  relay.release();
  EXPECT_EQ(earlier.get(), Once::ran);
  EXPECT_EQ(later.get(), Once::ran);
}

TEST_F(RunOnceFault, ALateRequestDoesNotBringBackASuccessThatWasForgotten) {
  const LockRegistry registry = relayed({.lease = ages, .io_timeout = 300ms});
  relay.on_request(key, Fault::hold_request);
  ASSERT_EQ(registry.run_once("k", ages, [] {}, {.wait = patience}), Once::ran);
  redis.command({"DEL", key});
  ASSERT_TRUE(held_request_runs("set"));
  EXPECT_EQ(rival.run_once("k", ages, [] {}, {.wait = patience}), Once::ran);
}

TEST_F(RunOnceFault, ALateCopyOfASuccessDoesNotProlongIt) {
  const LockRegistry registry = relayed({.lease = ages, .io_timeout = 300ms});
  const auto delay_release = [&] { relay.on_request(key, Fault::hold_request); };
  ASSERT_EQ(registry.run_once("k", ages, delay_release, {.wait = patience}), Once::ran);
  const std::int64_t rest = ages.count() / 2;
  redis.command({"PEXPIRE", key, std::to_string(rest)});  // as if that much time had passed
  ASSERT_TRUE(held_request_runs("pexpire"));
  EXPECT_LE(redis.pttl(key), rest);
}

TEST_F(RunOnceFault, ACallWithoutAWaitRunsTheJobAlthoughItsConnectionBreaks) {
  const LockRegistry registry = relayed({.lease = ages, .io_timeout = patience});
  for (const Fault fault : {Fault::cut_request, Fault::cut_reply}) {
    relay.on_request("xM", fault);
    EXPECT_EQ(registry.run_once("k", ages, [] {}), Once::ran);
    redis.command({"DEL", key});
  }
  EXPECT_EQ(relay.faults_struck(), 2U);
}

// The server does not know the release's script, so a request that did not wait for the release
// would overtake it.
TEST_F(RunOnceFault, ACallWhoseGrantWasLostIsNotToldBusyAtTheEndOfItsWait) {
  const LockRegistry registry = relayed({.lease = ages, .io_timeout = patience});
  redis.command({"SCRIPT", "FLUSH"});
  relay.on_request("\r\nEVAL\r\n", Fault::drop_reply);
  auto result = in_thread([&] { return registry.run_once("k", ages, [] {}, {.wait = 100ms}); });
  ASSERT_TRUE(key_appears());
  sleep_for(100ms);  // to the end of the wait
  relay.cut();
  EXPECT_EQ(result.get(), Once::ran);
}

// The call takes a new value when its answer is lost, and it never polls.
TEST_F(RunOnceFault, AWaiterWhoseAnswerWasLostIsStillWoken) {
  Lease held = rival_takes_lock();
  const LockRegistry registry = relayed({.retry_interval = ages, .io_timeout = patience});
  auto result =
      in_thread([&] { return registry.run_once("k", ages, [] {}, {.wait = 3 * patience}); });
  const auto waiter = [&] {
    const std::vector<Party> queue = rival.inspect("k").value().queue;
    return queue.size() == 1 ? std::optional(queue[0].owner) : std::nullopt;
  };
  ASSERT_TRUE(queue_reaches(1));
  const std::string former = waiter().value();

  relay.on_request(key, Fault::cut_reply);
  redis.command({"PUBLISH", redis.command({"PUBSUB", "CHANNELS"}).texts().at(0), former});
  EXPECT_TRUE(eventually([&] { return waiter().value_or(former) != former; }));
  held.unlock();
  EXPECT_TRUE(is_ready(result, patience));
  EXPECT_EQ(result.get(), Once::ran);
  EXPECT_FALSE(relay.connection_that_sent("xQMAP")) << "it has fallen back to polling";
}

TEST_F(RunOnceFault, ASuccessIsSentForAsLongAsTheLeaseLasts) {
  const LockRegistry registry = relayed({.lease = ages, .io_timeout = 300ms});
  auto result = in_thread(
      [&] { return registry.run_once("k", ages, [&] { relay.drop(); }, {.wait = patience}); });
  ASSERT_TRUE(eventually([&] { return relay.connections_accepted() >= 5; }));
  EXPECT_FALSE(is_ready(result));
  relay.release();
  EXPECT_EQ(result.get(), Once::ran);
  EXPECT_TRUE(rival.inspect("k").value().finished);
}

TEST_F(RunOnceFault, ASuccessWhoseAnswerIsLostIsConfirmedByTheNextRequest) {
  LockRegistry registry = relayed({.io_timeout = patience});
  EXPECT_EQ(registry.run_once("k", ages, [&] { relay.on_request("EVALSHA", Fault::cut_reply); }),
            Once::ran);
  registry.close();
  EXPECT_EQ(relay.faults_struck(), 1U);
  EXPECT_EQ(events.count(Event::Kind::warning), 0U);
}

}  // namespace
}  // namespace redislock::testing
