#include <unistd.h>

#include <array>

#include "support/relay.hpp"
#include "tool_fixture.hpp"

namespace redislock::testing {
namespace {

using ::testing::ContainsRegex;
using ToolInspect = Tool;

constexpr const char* spring_owner = "3f2b8c1e-9d4a-4e6f-8a7b-0c1d2e3f4a5b";

std::string host_and_pid(const Process& process) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return host.data() + (" pid " + std::to_string(process.pid()));
}

bool prints_line_with(Process& process, const std::string& text) {
  return eventually(
      [&] { return process.read_line().value_or("").find(text) != std::string::npos; });
}

TEST_F(ToolInspect, ShowsOwnerTimeLeftAndWaiters) {
  const auto holder = hold({"--lease", "10m"});
  const auto waiter = start({"run", "job", "--", "true"});
  ASSERT_TRUE(has_waiters(1));

  EXPECT_THAT(tool({"show", "job"}).out,
              AllOf(HasSubstr("owner:     " + host_and_pid(holder) + "\n"),
                    ContainsRegex("time left: (9m..|10m00)s")));
  EXPECT_THAT(tool({"ls"}).out,
              AllOf(HasSubstr("\njob   " + host_and_pid(holder)), ContainsRegex("s +1\n$")));
  EXPECT_THAT(tool({"show", "job", "--json"}).out,
              ContainsRegex("\"pid\":" + std::to_string(holder.pid()) +
                            ",\"sharers\":0,\"ttl_ms\":[0-9]{6},\"waiters\":1}"));
}

TEST_F(ToolInspect, ListsOtherClientsLocksInOrderAndOnlyUnderThePrefix) {
  probe.command({"MSET", "app:b", spring_owner, "app:a", "by hand", "other:c", "x"});
  EXPECT_EQ(tool({"ls"}).out,
            "NAME  OWNER                                        TIME LEFT  WAITERS\n"
            "a     by hand                                      no expiry        0\n"
            "b     Spring 3f2b8c1e-9d4a-4e6f-8a7b-0c1d2e3f4a5b  no expiry        0\n");
}

TEST_F(ToolInspect, CountsReadersInsteadOfNamingTheFirst) {
  const auto reader = hold({"-s"});
  const auto another = hold({"-s"});
  EXPECT_THAT(tool({"ls", "--json"}).out, HasSubstr(R"("host":null,"pid":null,"sharers":2,)"));
  EXPECT_EQ(tool({"unlock", "--force", "job"}).out, "removed job, held by 2 sharing it\n");
  EXPECT_FALSE(probe.exists("app:job"));
}

TEST_F(ToolInspect, AFreeLockIsNotListedShownOrRemoved) {
  EXPECT_EQ(tool({"ls", "--json"}).out, "[]\n");
  expect_failure(tool({"show", "job"}), 1, "job is not held");
  expect_failure(tool({"unlock", "--force", "job"}), 1, "job is not held");
}

TEST_F(ToolInspect, ControlBytesNeverReachTheOutput) {
  const std::string name = "a\x1b[2J\nb";
  probe.command({"SET", "app:" + name, "\x1b]0;title\a"});
  for (const Words& words : std::vector<Words>{{"ls"},
                                               {"show", name},
                                               {"run", "-n", name, "--", "true"},
                                               {"unlock", "--force", name}}) {
    const auto result = tool(words);
    EXPECT_THAT(result.out + result.err,
                AllOf(HasSubstr(R"(a\x1b[2J\x0ab)"), HasSubstr(R"(\x1b]0;title\x07)"),
                      Not(HasSubstr("\x1b"))));
  }
}

TEST_F(ToolInspect, JsonIsValidForEveryByte) {
  std::string ascii;
  for (int byte = 0; byte < 128; ++byte) ascii += static_cast<char>(byte);
  probe.command({"MSET", "app:" + ascii, "é" + ascii, "app:z\xff", "\xc3"});

  // The server's own JSON parser reads it back.
  const auto* parse =
      "local l = cjson.decode(ARGV[1]) "
      "return {l[1].name, l[1].owner, l[2].name, l[2].name_hex, l[2].owner_hex}";
  EXPECT_EQ(probe.command({"EVAL", parse, "0", tool({"ls", "--json"}).out}).texts(),
            (Words{ascii, "é" + ascii, "z\ufffd", "7aff", "c3"}));
}

TEST_F(ToolInspect, UnlockSaysWhoseLockItRemoved) {
  auto holder = hold();
  const auto result = tool({"unlock", "--force", "job"});
  EXPECT_EQ(result.status, 0);
  EXPECT_EQ(result.out, "removed job, held by " + host_and_pid(holder) + "\n");
  EXPECT_FALSE(probe.exists("app:job"));
}

TEST_F(ToolInspect, UnlockSparesAHolderThatCameAfterItLooked) {
  probe.command({"SET", "app:job", "first-owner"});
  Relay relay(server.port());
  relay.on_request("first-owner", Relay::Fault::hold_request);
  auto unlock = start({"unlock", "--force", "job", "--url", relay.url()});
  ASSERT_TRUE(eventually([&] { return relay.faults_struck() == 1; }));
  probe.command({"SET", "app:job", "second-owner"});
  relay.release();

  expect_failure(finish(unlock), 1, "nothing was removed");
  EXPECT_EQ(probe.get("app:job"), "second-owner");
}

TEST_F(ToolInspect, WatchFollowsChangesAndRidesOutARestart) {
  auto watch = start({"watch", "--interval", "50ms"});
  ASSERT_TRUE(prints_line_with(watch, "0 held"));
  probe.command({"SET", "app:job", spring_owner});
  ASSERT_TRUE(prints_line_with(watch, spring_owner));
  server.kill();
  ASSERT_TRUE(prints_line_with(watch, server.address()));
  server.start();
  EXPECT_TRUE(prints_line_with(watch, "0 held"));
}

TEST_F(ToolInspect, EverySubcommandReportsAnAbsentServer) {
  server.kill();
  for (const Words& words : std::vector<Words>{{"ls"},
                                               {"show", "job"},
                                               {"watch"},
                                               {"unlock", "--force", "job"},
                                               {"run", "job", "--", "echo", "ran"}}) {
    const auto result = tool(words);
    expect_failure(result, 69, server.address());
    EXPECT_EQ(result.out, "");
  }
}

}  // namespace
}  // namespace redislock::testing
