#include "shell_session.hpp"
#include "tool_fixture.hpp"

namespace redislock::testing {
namespace {

class ToolOnTerminal : public Tool {
 protected:
  static constexpr const char* ctrl_c = "\x03";
  static constexpr const char* ctrl_z = "\x1a";

  void SetUp() override {
    server.dir().write("ask", "echo $$ >pid; echo ready; read word; echo \"got $word\"");
    server.dir().write("idle", "echo $$ >pid; echo ready; exec sleep 300");
    ASSERT_TRUE(shell.shows("]> "));
  }

  void TearDown() override {
    if (HasFailure()) ADD_FAILURE() << "The terminal showed:\n" << shell.screen();
  }

  // Types a line, and waits until the command in it runs.
  [[nodiscard]] bool starts(const std::string& line) {
    shell.type(line + "\n");
    return shell.shows("ready");
  }

  [[nodiscard]] bool answers_and_succeeds() {
    shell.type("hello\n");
    return shell.shows("got hello") && shell.shows("[0]> ");
  }

  pid_t command() const { return std::stoi(server.dir().read("pid")); }

  ShellSession shell{{.env =
                          [this] {
                            env.emplace_back("R=" REDISLOCK_TOOL);
                            return env;
                          }(),
                      .directory = server.dir().path()}};
};

TEST_F(ToolOnTerminal, AnInteractiveCommandGetsTheTerminal) {
  ASSERT_TRUE(starts(R"("$R" run job -- sh ask)"));
  EXPECT_EQ(shell.foreground_group(), command());
  EXPECT_TRUE(answers_and_succeeds());
}

TEST_F(ToolOnTerminal, AScriptLendsTheTerminalAndGetsItBack) {
  ASSERT_TRUE(starts(R"(sh -c '"$R" run job -- sh ask; sh ask')"));
  shell.type("first\n");
  ASSERT_TRUE(shell.shows("got first"));
  EXPECT_TRUE(answers_and_succeeds());
}

TEST_F(ToolOnTerminal, APagerGetsTheTerminalBackFromTheCommand) {
  server.dir().write("feed", "read word; echo $word; until [ -e done ]; do sleep 0.02; done");
  shell.type(R"("$R" run job -- sh feed | sh -c 'read word; sh ask </dev/tty; touch done')"
             "\nfirst\n");
  ASSERT_TRUE(shell.shows("ready"));
  shell.type("hello\n");
  EXPECT_TRUE(shell.shows("got hello"));
}

TEST_F(ToolOnTerminal, CtrlCEndsTheCommandAndALoopAroundIt) {
  for (const char* line :
       {R"(while :; do "$R" run job -- sh idle; done)",
        R"(bash -c 'while :; do "$R" run job -- sh idle; done')",
        R"(bash -c 'while :; do "$R" run job -- sh -c "stty -echo; . ./idle"; done')"}) {
    ASSERT_TRUE(starts(line));
    shell.type(ctrl_c);
    ASSERT_TRUE(shell.shows("[130]> ")) << line;
    EXPECT_FALSE(probe.exists("app:job"));
  }
}

TEST_F(ToolOnTerminal, CtrlZSuspendsTheJobAndFgResumesIt) {
  for (const char* line : {R"("$R" run job -- sh ask)", R"("$R" run job -- sh ask | cat)"}) {
    ASSERT_TRUE(starts(line));
    ASSERT_TRUE(eventually(
        [&] { return shell.foreground_group() == command() && process_state(command()) == 'S'; }));
    shell.type(ctrl_z);
    ASSERT_TRUE(shell.shows("[148]> ")) << line;
    EXPECT_EQ(process_state(command()), 'T');
    EXPECT_TRUE(probe.exists("app:job"));
    shell.type("fg\n");
    ASSERT_TRUE(answers_and_succeeds()) << line;
  }
}

TEST_F(ToolOnTerminal, CtrlZReachesACommandThatNeverAskedForTheTerminal) {
  ASSERT_TRUE(starts(R"("$R" run job -- sh idle | cat)"));
  shell.type(ctrl_z);
  ASSERT_TRUE(shell.shows("[148]> "));
  EXPECT_EQ(process_state(command()), 'T');
  shell.type("bg\n");
  EXPECT_TRUE(reaches_state(command(), 'S'));
}

TEST_F(ToolOnTerminal, AJobSuspendedPastItsLeaseNeverRunsAgain) {
  ASSERT_TRUE(starts(R"("$R" run --lease 1500ms job -- sh ask)"));
  shell.type(ctrl_z);
  ASSERT_TRUE(reaches_state(command(), 'Z'));
  shell.type("fg\n");
  EXPECT_TRUE(shell.shows("lost the lock job") && shell.shows("[76]> "));
}

TEST_F(ToolOnTerminal, ABackgroundJobStopsForInputUntilFg) {
  ASSERT_TRUE(starts(R"("$R" run job -- sh ask &)"));
  ASSERT_TRUE(shell.shows("Stopped"));
  shell.type("fg\n");
  EXPECT_TRUE(answers_and_succeeds());
}

TEST_F(ToolOnTerminal, AKilledCommandDoesNotLeaveTheTerminalRaw) {
  shell.type(R"("$R" run job -- sh -c 'stty raw; kill -KILL $$')"
             "\n");
  ASSERT_TRUE(shell.shows("[137]> "));
  EXPECT_TRUE(shell.reads_lines());
}

TEST_F(ToolOnTerminal, ALongWaitShowsTheHolderAndCtrlCEndsIt) {
  const auto holder = hold();
  shell.type("\"$R\" run job -- true\n");
  ASSERT_TRUE(shell.shows("waiting for job, held by "));
  ASSERT_TRUE(shell.shows("pid " + std::to_string(holder.pid())));
  shell.type(ctrl_c);
  EXPECT_TRUE(shell.shows("[130]> "));
}

TEST_F(ToolOnTerminal, WatchRepaintsInPlaceAndFitsTheWindow) {
  shell.type("\"$R\" watch --interval 50ms\n");
  ASSERT_TRUE(shell.shows("0 held"));
  for (char name = 'a'; name <= 'z'; ++name)
    probe.command({"SET", std::string("app:") + name, "someone"});
  ASSERT_TRUE(shell.shows("\x1b[H") && shell.shows("26 held") && shell.shows("... and 20 more"));
  shell.type(ctrl_c);
  EXPECT_TRUE(shell.shows("[130]> "));
}

}  // namespace
}  // namespace redislock::testing
