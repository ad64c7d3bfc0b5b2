// Who runs what, and over which links.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "workers/job.hpp"

namespace redislock::bench {

struct Contender {
  std::string id, label;
  std::string runtime;               // "cpp", "java" or "go"
  std::string library;               // contenders of one library share their worker processes
  std::chrono::milliseconds poll{};  // of one that has no wake-ups
  double warm_up = 0;                // as a multiple of --warm-up

  bool is_peer() const { return runtime != "cpp"; }
};

struct Workload {
  std::string id, label;
  int processes = 1;
  Job job{};
  std::vector<std::string> contenders{};
  double length = 1;  // as a multiple of --seconds

  bool admits(const Contender&) const;
  // How many may hold at once; zero where nothing is to be excluded.
  int holder_limit() const;
};

// Measured on redislock alone, and on no link.
struct Cost {
  std::string id, label;
};

struct Link {
  std::string id, label;
  std::chrono::microseconds added_round_trip{};
};

const std::vector<Contender>& all_contenders();
const Contender& broken_contender();  // runs only when asked for by name
const std::vector<Workload>& all_workloads();
const std::vector<Cost>& all_costs();
const std::vector<Link>& all_links();

}  // namespace redislock::bench
