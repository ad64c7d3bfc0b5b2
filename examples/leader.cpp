// One replica at a time runs the scheduler, and another takes over when it stops.
#include "example.hpp"

namespace {

struct Terms {
  std::atomic<int> begun = 0, running = 0, overlapping = 0;
};

redislock::LeaderElection campaign(const redislock::LockRegistry& registry, Terms& terms) {
  return {registry.obtain("scheduler"),
          [&terms](const redislock::Lease&, const std::stop_token& stop) {
            if (++terms.running > 1) ++terms.overlapping;
            ++terms.begun;
            terms.begun.notify_all();
            while (!stop.stop_requested()) std::this_thread::sleep_for(10ms);  // the leader's work
            --terms.running;
          }};
}

}  // namespace

void run_example(const std::string& url) {
  const redislock::LockRegistry replica_1(url, "service");
  const redislock::LockRegistry replica_2(url, "service");
  replica_1.ping();  // an election rides out any outage, so check the URL first
  Terms terms;

  std::optional first = campaign(replica_1, terms);
  terms.begun.wait(0);
  const auto second = campaign(replica_2, terms);
  expect(first->is_leader() && !second.is_leader(), "the first replica leads");

  first.reset();
  terms.begun.wait(1);
  expect(second.is_leader(), "the second takes over when the first shuts down");
  expect(terms.overlapping == 0, "their terms did not overlap");
}
