#include "faults/worker.hpp"

#include <cstdlib>
#include <iostream>

#include "faults/fixture.hpp"
#include "faults/this_process.hpp"

namespace redislock::testing {
namespace {

constexpr const char* this_program = "/proc/self/exe";

void hold_until_told(const LeaseSource& source) {
  Lease lease = source.acquire();
  std::cout << "held" << std::endl;
  std::cin.get();
  std::cout << (lease.valid() ? "valid " : "invalid ") << to_string(lease.unlock()) << std::endl;
}

void transfer(const LockRegistry& registry, int port, const std::string& from,
              const std::string& to) {
  Probe bank{port};
  const auto add = [&](const std::string& account, int amount) {
    bank.command({"SET", account, std::to_string(std::stoi(*bank.get(account)) + amount)});
  };
  RedisLock source = registry.obtain(from);
  RedisLock destination = registry.obtain(to);
  for (int i = 0; i < transfers_per_worker / 4; ++i) {
    const std::scoped_lock both{source, destination};
    add(from, -7);
    add(to, 7);
    add("transfers", 1);
  }
}

void run_worker(const std::string& role, int port, std::chrono::milliseconds lease) {
  const LockRegistry registry{"127.0.0.1:" + std::to_string(port),
                              "app",
                              {.lease = lease,
                               .retry_interval = role == "transfer" ? 100ms : ages,
                               .io_timeout = 5s,
                               .on_event = [](const Event&) {}}};
  if (role == "lock") return hold_until_told(registry.obtain("k"));
  if (role == "read") return hold_until_told(registry.obtain_shared("k").readers());
  if (role == "permit") return hold_until_told(registry.obtain_semaphore("k", worker_permits));
  std::vector<std::jthread> threads;
  for (int pair = 0; pair < 2; ++pair) {
    threads.emplace_back([&] { transfer(registry, port, "left", "right"); });
    threads.emplace_back([&] { transfer(registry, port, "right", "left"); });
  }
}

}  // namespace

Process start_worker(const std::string& role, int port, std::chrono::milliseconds lease) {
  return Process{
      {this_program, "--worker", role, std::to_string(port), std::to_string(lease.count())}};
}

bool ran_without_deadlock_detector() {
  const char* inherited = std::getenv("TSAN_OPTIONS");
  const std::string options = inherited != nullptr ? inherited : "";
  if (!under_thread_sanitizer() || options.ends_with("detect_deadlocks=0")) return false;
  const auto* test = ::testing::UnitTest::GetInstance()->current_test_info();
  Process rerun{
      {this_program, std::string{"--gtest_filter="} + test->test_suite_name() + '.' + test->name()},
      {.env = {"TSAN_OPTIONS=" + options + " detect_deadlocks=0"}}};
  const std::string output = rerun.read_all(ages);
  EXPECT_EQ(rerun.wait(), 0) << output;
  return true;
}

}  // namespace redislock::testing

int main(int argc, char** argv) {
  if (argc == 5 && std::string_view{argv[1]} == "--worker") {
    redislock::testing::run_worker(argv[2], std::stoi(argv[3]),
                                   std::chrono::milliseconds{std::stoi(argv[4])});
    return 0;
  }
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
