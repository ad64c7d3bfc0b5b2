// Starts a server, and runs a program with its URL as the last argument. Exits as the program does.
#include <iostream>
#include <string>
#include <vector>

#include "support/process.hpp"
#include "support/redis_server.hpp"

int main(int argc, char** argv) {
  const redislock::testing::RedisServer server;
  std::vector<std::string> words(argv + 1, argv + argc);
  words.push_back(server.url());
  redislock::testing::Process program(words);
  while (const auto line = program.read_line()) std::cout << *line << std::endl;
  return program.wait();
}
