#include "conductor/plan.hpp"

#include <algorithm>

namespace redislock::bench {

using namespace std::chrono_literals;

bool Workload::admits(const Contender& contender) const {
  return contender.id == broken_contender().id || std::ranges::count(contenders, contender.id) > 0;
}

int Workload::holder_limit() const {
  if (job.own_keys || job.side == "read") return 0;
  return job.side == "permit" ? job.permits : 1;
}

const std::vector<Contender>& all_contenders() {
  static const std::vector<Contender> contenders{
      {"redislock", "redislock", "cpp", "cpp"},
      {"literal", "Literal port", "cpp", "cpp", 100ms},
      {"floor", "SET NX floor", "cpp", "cpp"},
      {"spring-spin", "Spring, spin", "java", "spring", 100ms, 1},
      {"spring-pubsub", "Spring, pub/sub", "java", "spring", 0ms, 1},
      {"redisson", "Redisson", "java", "redisson", 0ms, 2},
      {"redisson-fair", "Redisson, fair", "java", "redisson", 0ms, 2},
      {"rueidis", "rueidislock", "go", "rueidis"},
  };
  return contenders;
}

const Contender& broken_contender() {
  static const Contender broken{"broken", "No lock at all", "cpp", "cpp"};
  return broken;
}

const std::vector<Workload>& all_workloads() {
  static const auto workloads = [] {
    const std::vector<std::string> native{"redislock", "literal"}, family{"redislock", "redisson"};
    std::vector<std::string> everyone;
    for (const auto& contender : all_contenders()) everyone.push_back(contender.id);
    auto waiting = everyone;
    std::erase(waiting, "floor");

    constexpr std::int64_t ms = 1'000'000;
    const Job working{.hold_ns = ms};
    const Job permits{.side = "permit", .threads = 4, .permits = 4, .hold_ns = ms};
    return std::vector<Workload>{
        {"solo", "1 thread, uncontended", 1, {.own_keys = true}, everyone},
        {"spread", "64 threads, own keys", 1, {.threads = 64, .own_keys = true}, everyone},
        {"hot", "16 threads, one key", 1, {.threads = 16}, waiting},
        {"mixed", "4 processes × 4 threads, one key", 4, {.threads = 4}, waiting},
        {"crowd", "16 processes, one key", 16, {}, native},
        {"queue4", "4 processes, one key, 1 ms holds", 4, working, waiting},
        // Longer, so that one acquisition more or less is a small part of a process's share.
        {"queue16", "16 processes, one key, 1 ms holds", 16, working, native, 1.5},
        {"queue40", "40 processes, one key, 1 ms holds", 40, working, native, 4},
        {"wake",
         "From unlock to the next process's return",
         2,
         {.hold_ns = 10 * ms, .take_turns = true},
         waiting},
        {"readers", "4 processes × 4 readers, one key", 4, {.side = "read", .threads = 4}, family},
        {"permits", "4 processes × 4 threads, 4 permits, 1 ms holds", 4, permits, family},
    };
  }();
  return workloads;
}

const std::vector<Cost>& all_costs() {
  static const std::vector<Cost> costs{
      {"obtain", "`obtain` of a cached name"},
      {"names", "100,000 and 1,000,000 names"},
      {"renewal", "100,000 holds on 30 s leases"},
      {"include", "Including `redislock.hpp`"},
  };
  return costs;
}

const std::vector<Link>& all_links() {
  static const std::vector<Link> links{{"loopback", "Loopback"}, {"1ms", "1 ms added", 1ms}};
  return links;
}

}  // namespace redislock::bench
