// On SIGTERM, close(drain) turns new work away and lets the holders finish, so that the next
// instance finds the locks free instead of waiting for their leases to end.
#include <unistd.h>

#include <csignal>

#include "example.hpp"

void run_example(const std::string& url) {
  // Blocked before any thread starts, so that the signal waits for sigwait().
  sigset_t terminate;
  sigemptyset(&terminate);
  sigaddset(&terminate, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &terminate, nullptr);

  redislock::LockRegistry registry(url, "orders");
  registry.ping();
  std::atomic<int> started = 0, finished = 0;

  std::jthread worker([&] {
    try {
      while (true) {
        const redislock::LockGuard guard{registry.obtain("order:42")};
        if (++started == 3) kill(getpid(), SIGTERM);  // as the service manager would
        std::this_thread::sleep_for(50ms);
        if (guard.valid()) ++finished;
      }
    } catch (const redislock::Error& error) {
      expect(error.code() == redislock::Errc::closed, "new work is turned away");
    }
  });

  int signal = 0;
  sigwait(&terminate, &signal);
  expect(registry.close(20s), "the holders finished within the drain time");
  worker.join();
  expect(finished == started, "no job was cut short");

  const redislock::LockRegistry next_instance(url, "orders");
  expect(!next_instance.inspect("order:42"), "no lock was left behind");
}
