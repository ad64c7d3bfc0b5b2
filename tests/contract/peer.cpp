#include "peer.hpp"

#include <redislock/redislock.hpp>

#include <filesystem>
#include <fstream>
#include <iostream>
#include <thread>

namespace redislock::contract {
namespace {

void increment_file(const std::string& path) {
  int number = 0;
  std::ifstream(path) >> number;
  std::this_thread::yield();
  std::ofstream(path) << number + 1;
}

void count_in_file(const LockRegistry& registry, const std::string& path, int threads, int rounds) {
  std::cout << "ready" << std::endl;
  std::cin.get();
  std::vector<std::jthread> workers(threads);
  for (std::jthread& worker : workers) {
    worker = std::jthread([&] {
      for (int i = 0; i < rounds; ++i) registry.execute_locked("a", [&] { increment_file(path); });
    });
  }
}

}  // namespace

testing::Process start_peer(const std::string& url, const std::string& prefix,
                            const std::vector<std::string>& job) {
  std::vector<std::string> command{std::filesystem::read_symlink("/proc/self/exe"),
                                   std::string(kPeerFlag), url, prefix};
  command.insert(command.end(), job.begin(), job.end());
  return testing::Process(command);
}

int run_peer(const std::vector<std::string>& arguments) {
  const LockRegistry registry(arguments.at(0), arguments.at(1),
                              {.io_timeout = std::chrono::seconds(10)});
  if (arguments.at(2) == "count") {
    count_in_file(registry, arguments.at(3), std::stoi(arguments.at(4)),
                  std::stoi(arguments.at(5)));
  } else {
    std::cout << registry.obtain("a").acquire().detach() << std::endl;
  }
  return 0;
}

}  // namespace redislock::contract
