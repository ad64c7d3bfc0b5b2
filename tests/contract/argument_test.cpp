// Bad input is Errc::invalid_argument, names its cause, and changes nothing.
#include "fixture.hpp"

namespace redislock::contract {
namespace {

void expect_refusal(const Error& error, std::string_view cause) {
  EXPECT_EQ(error.code(), make_error_code(Errc::invalid_argument)) << cause << ": " << error.what();
  EXPECT_TRUE(mentions(error.what(), cause)) << cause << ": " << error.what();
}

constexpr std::size_t kLongestText = 4096;

}  // namespace

CONTRACT_SUITE(Arguments, all_backends());

TEST_P(Arguments, BadNamesAndPrefixesAreRefusedEverywhere) {
  const std::pair<std::string, std::string_view> cases[] = {
      {"", "empty"}, {std::string(kLongestText + 1, 'x'), "4096"}, {"a~rl1~q", "~rl1~"}};
  for (const auto& bad : cases) {
    const std::string& text = bad.first;
    const std::string_view cause = bad.second;
    expect_refusal(ERROR_OF(LockRegistry(backend.client(), text)), cause);
    expect_refusal(ERROR_OF(ours.obtain(text)), cause);
    expect_refusal(ERROR_OF(ours.obtain_shared(text)), cause);
    expect_refusal(ERROR_OF(ours.obtain_all({"a", text})), cause);
    expect_refusal(ERROR_OF(ours.execute_locked(text, [] {})), cause);
    expect_refusal(ERROR_OF(ours.inspect(text)), cause);
    expect_refusal(ERROR_OF(ours.force_unlock(text)), cause);
  }
}

TEST_P(Arguments, TheLongestNameAndPrefixWork) {
  const std::string longest = prefix + std::string(kLongestText - prefix.size(), 'x');
  const LockRegistry registry(backend.client(), longest);
  const Lease lease = registry.obtain(longest).acquire({.fence = true});
  EXPECT_EQ(registry.list().at(0).name, longest);
}

TEST_P(Arguments, ALeaseThatCannotOutlastTheDriftMarginIsRefused) {
  Lease held = ours.obtain("held").acquire();
  for (const std::chrono::microseconds lease : {0us, -1000us, 500us, 2000us}) {
    const auto whole = std::chrono::ceil<milliseconds>(lease);
    expect_refusal(ERROR_OF(make_registry({.lease = whole})), "lease");
    expect_refusal(ERROR_OF(ours.obtain("a").acquire({.lease = lease})), "lease");
    expect_refusal(ERROR_OF(ours.obtain("a").try_lock({.lease = lease})), "lease");
    expect_refusal(ERROR_OF(held.renew(lease)), "lease");
  }
  EXPECT_EQ(held.unlock(), UnlockStatus::released);
  EXPECT_TRUE(is_available(ours.obtain("a")));
}

TEST(Settings, ThatMakeNoSenseAreRefusedByName) {
  const auto refusal = [](const Options& options) {
    return ERROR_OF(LockRegistry("memory://", "p", options));
  };
  expect_refusal(refusal({.max_hold = -1ms}), "max_hold");
  expect_refusal(refusal({.retry_interval = 0ms}), "retry_interval");
  expect_refusal(refusal({.io_timeout = 0ms}), "io_timeout");
  expect_refusal(refusal({.outage_limit = -1ms}), "outage_limit");
  expect_refusal(refusal({.local_handoff = -1ms}), "local_handoff");

  const LockRegistry registry("memory://", "p");
  expect_refusal(ERROR_OF(registry.obtain_semaphore("a", 0)), "permit");
  expect_refusal(ERROR_OF(registry.obtain_all({})), "name");
  expect_refusal(ERROR_OF(LeaderElection(registry.obtain("a"), nullptr)), "lead");
}

TEST(Settings, ABadUrlIsRefusedAtConstructionWithoutItsPassword) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"http://:hunter2@localhost", "scheme"},
      {"redis://:hunter2@localhost:99999", "port"},
      {"redis://:hunter2@localhost?colour=red", "colour"}};
  for (const auto& bad : cases) {
    const Error error = ERROR_OF(LockRegistry(bad.first, "p"));
    expect_refusal(error, bad.second);
    EXPECT_FALSE(mentions(error.what(), "hunter2")) << error.what();
  }
}

}  // namespace redislock::contract
