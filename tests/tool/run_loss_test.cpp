// Whatever befalls the lock or the program, the command does not go on without the lock.
#include <csignal>

#include "support/relay.hpp"
#include "tool_fixture.hpp"

namespace redislock::testing {
namespace {

using ToolRunLoss = Tool;

// Prints the pid of a grandchild. Both it and the shell outlast SIGTERM, and the shell reports it.
constexpr const char* stubborn_script =
    "trap 'echo TERM' TERM; sh -c 'trap \"\" TERM; echo $$; exec sleep 300' & until wait; do :; "
    "done";

TEST_F(ToolRunLoss, RenewsPastTheLease) {
  auto holder = hold({"--lease", "1500ms"});
  EXPECT_EQ(tool({"run", "-w", "1800ms", "job", "--", "true"}).status, 75);
  holder.write_line("");
  EXPECT_EQ(finish(holder).status, 0);
}

TEST_F(ToolRunLoss, ALossEndsTheGroupByTermThenKill) {
  auto holder = start_script({"--lease", "3s", "--kill-after", "700ms"}, stubborn_script);
  const pid_t grandchild = std::stoi(holder.read_line().value());
  probe.command({"SET", "app:job", "successor"});

  const auto result = finish(holder);
  expect_failure(result, 76, "lost the lock job");
  EXPECT_EQ(result.out, "TERM\n");
  EXPECT_TRUE(reaches_state(grandchild, 'Z'));
  EXPECT_EQ(probe.get("app:job"), "successor");
}

TEST_F(ToolRunLoss, ALossThatOnlyTheReleaseFindsIsReported) {
  auto holder = hold({"--lease", "1h"});
  probe.command({"DEL", "app:job"});
  holder.write_line("");
  expect_failure(finish(holder), 76, "lost the lock job");
}

TEST_F(ToolRunLoss, ACutOffCommandIsWarnedAndThenKilledAtTheEndOfItsLease) {
  Relay relay(server.port());
  auto holder =
      start_script({"--url", relay.url(), "--lease", "3s", "--kill-after", "1h"}, stubborn_script);
  const pid_t grandchild = std::stoi(holder.read_line().value());
  relay.refuse();

  const auto result = finish(holder);
  expect_failure(result, 76, "lost the lock job");
  EXPECT_EQ(result.out, "TERM\n");
  EXPECT_TRUE(reaches_state(grandchild, 'Z'));
}

TEST_F(ToolRunLoss, AnUnconfirmedReleaseKeepsTheCommandsStatus) {
  auto holder = hold();
  server.kill();
  holder.write_line("");
  expect_failure(finish(holder), 0, "did not confirm the release");
}

TEST_F(ToolRunLoss, TheGroupDiesWithAKilledProgram) {
  auto holder = start_script({"--lease", "1h"}, stubborn_script);
  const pid_t grandchild = std::stoi(holder.read_line().value());
  ASSERT_EQ(killpg(holder.pid(), SIGKILL), 0);
  EXPECT_TRUE(reaches_state(grandchild, 'Z'));
}

TEST_F(ToolRunLoss, TheGroupDoesNotOutrunAFrozenProgram) {
  auto holder = start_script({"--lease", "1s"}, stubborn_script);
  const pid_t grandchild = std::stoi(holder.read_line().value());
  holder.freeze();
  EXPECT_TRUE(reaches_state(grandchild, 'Z'));
  holder.thaw();
  expect_failure(finish(holder), 76, "lost the lock job");
}

}  // namespace
}  // namespace redislock::testing
