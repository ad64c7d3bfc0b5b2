#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "conductor/measurement.hpp"
#include "conductor/plan.hpp"
#include "support/redis_server.hpp"
#include "support/relay.hpp"

namespace redislock::bench {

// The one server, the relay to it, and the worker processes. Workers start when they are first
// needed and then stay, so a JVM is warmed up once.
class Stage {
 public:
  Stage();

  // Throws if a worker fails, or if more held the lock at once than the workload allows.
  Measurement run(const Contender&, const Workload&, const Link&, double seconds);

  const testing::RedisServer& server() const { return server_; }

 private:
  using Workers = std::span<testing::Process>;

  std::string log_path() const;
  Workers workers_for(const Contender&, int count);
  Job job_for(const Contender&, const Workload&, const Link&);
  Usage usage_at(std::int64_t time, Workers);

  testing::RedisServer server_;
  testing::Probe probe_ = server_.probe();
  testing::Relay relay_{server_.port()};
  testing::Descriptor log_file_;
  HoldLog log_{log_path()};
  std::map<std::string, std::vector<testing::Process>> workers_;
  int runs_ = 0;
};

}  // namespace redislock::bench
