#pragma once

#include <cstdlib>
#include <stdexcept>
#include <string>

#include <fmt/format.h>

#include "support/process.hpp"
#include "support/redis_server.hpp"

namespace redislock::testing {

// A JVM running driver/ on one release of Spring Integration, with a server of its own.
class SpringService {
 public:
  // `release` names a folder that scripts/test-spring has built.
  explicit SpringService(const std::string& release)
      : jvm_({"java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-cp",
              class_path(release), "redislock.spring.Driver", std::to_string(server_.port())}) {}

  const RedisServer& server() const { return server_; }

  void tell(const std::string& command) { jvm_.write_line(command); }
  std::string answer(std::chrono::milliseconds limit = 3 * patience) {
    return jvm_.read_line(limit).value_or("no answer");
  }
  std::string ask(const std::string& command) {
    tell(command);
    return answer();
  }

 private:
  static std::string class_path(const std::string& release) {
    const char* drivers = std::getenv("REDISLOCK_SPRING_DRIVERS");
    if (drivers == nullptr) throw std::runtime_error("run these tests with scripts/test-spring");
    return fmt::format("{0}/{1}/classes:{0}/{1}/dependency/*", drivers, release);
  }

  RedisServer server_;
  Process jvm_;
};

}  // namespace redislock::testing
