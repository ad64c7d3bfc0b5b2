// Runs jobs on the C++ contenders, by the protocol of workers/job.hpp.

#include <iostream>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "workers/cpp/hiredis_contenders.hpp"
#include "workers/cpp/redislock_contender.hpp"
#include "workers/hold_log.hpp"

namespace redislock::bench {
namespace {

// Lets everyone in, to show that the conductor's check of exclusion can fail.
class Broken : public Contender {
  struct OpenDoor : Lock {
    void lock() override {}
    void unlock() override {}
  };
  std::unique_ptr<Lock> obtain(const std::string&) override { return std::make_unique<OpenDoor>(); }
};

std::unique_ptr<Contender> open_contender(const Job& job) {
  if (job.contender == "redislock") return std::make_unique<RedislockContender>(job);
  if (job.contender == "literal") return std::make_unique<LiteralPort>(job);
  if (job.contender == "floor") return std::make_unique<Floor>(job);
  if (job.contender == "broken") return std::make_unique<Broken>();
  throw std::invalid_argument("unknown contender " + job.contender);
}

class Worker {
 public:
  Worker(const std::string& log_path, int process) : log_(log_path), process_(process) {}

  void run(const Job& job) {
    const auto contender = open_contender(job);
    std::vector<std::unique_ptr<Lock>> locks(job.threads);
    for (int thread = 0; thread < job.threads; ++thread) {
      locks[thread] =
          contender->obtain(job.own_keys ? fmt::format("key-{}-{}", process_, thread) : "key");
    }
    std::cout << "ready" << std::endl;
    std::string line;
    std::getline(std::cin, line);
    const std::int64_t end = std::stoll(line);

    std::vector<std::jthread> threads;
    threads.reserve(locks.size());
    for (const auto& lock : locks) {
      threads.emplace_back([&, lock = lock.get()] { cycle_until(end, job, *lock); });
    }
  }

 private:
  void cycle_until(std::int64_t end, const Job& job, Lock& lock) {
    while (now_ns() < end) {
      const std::int64_t number = cycle(job, lock);
      while (job.take_turns && log_.count() == number && now_ns() < end) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      }
    }
  }

  // Takes the lock once, logs the hold, and returns its number.
  std::int64_t cycle(const Job& job, Lock& lock) {
    const std::int64_t asked = now_ns();
    lock.lock();
    const std::int64_t acquired = now_ns();
    const std::int64_t number = log_.next_number();
    std::this_thread::sleep_for(std::chrono::nanoseconds(job.length_of_hold(number)));
    log_.record(number, {process_, asked, acquired, now_ns()});
    lock.unlock();
    return number;
  }

  HoldLog log_;
  int process_;
};

}  // namespace
}  // namespace redislock::bench

int main(int argc, char** argv) try {
  using namespace redislock::bench;
  if (argc != 3) throw std::invalid_argument("expected the hold log's path and a process number");
  Worker worker(argv[1], std::stoi(argv[2]));
  for (std::string line; std::getline(std::cin, line);) {
    worker.run(Job::parse(line));
    std::cout << "done" << std::endl;
  }
} catch (const std::exception& error) {
  std::cerr << "benchmark worker: " << error.what() << '\n';
  return 1;
}
