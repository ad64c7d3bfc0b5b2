// Metrics in Prometheus's text format: counters and times from on_event, gauges from stats().
#include <mutex>
#include <sstream>

#include "example.hpp"

namespace {

class Metrics {
 public:
  // Lock names make poor labels, as there is no bound on their number.
  void record(const redislock::Event& event) {
    const std::lock_guard lock(mutex_);
    ++events_[to_string(event.kind)];
    if (event.kind == redislock::Event::Kind::acquired) waited_ += event.waited;
    if (event.kind == redislock::Event::Kind::released) held_ += event.held;
  }

  // The body for GET /metrics.
  std::string render(const redislock::Stats& stats) const {
    const std::lock_guard lock(mutex_);
    std::ostringstream text;
    text.precision(15);
    text << "# TYPE redislock_events_total counter\n";
    for (const auto& [kind, count] : events_) {
      text << "redislock_events_total{kind=\"" << kind << "\"} " << count << '\n';
    }
    const auto add = [&text](const char* name, const char* type, auto value) {
      text << "# TYPE " << name << ' ' << type << '\n' << name << ' ' << value << '\n';
    };
    add("redislock_waited_seconds_total", "counter", waited_.count());
    add("redislock_held_seconds_total", "counter", held_.count());
    add("redislock_events_dropped_total", "counter", stats.events_dropped);
    add("redislock_held", "gauge", stats.held);
    add("redislock_waiting", "gauge", stats.waiting);
    add("redislock_pending_releases", "gauge", stats.pending_releases);
    return text.str();
  }

 private:
  mutable std::mutex mutex_;
  std::map<std::string_view, std::uint64_t> events_;
  std::chrono::duration<double> waited_{}, held_{};
};

}  // namespace

void run_example(const std::string& url) {
  Metrics metrics;  // outlives the registry that calls it
  const auto on_event = [&metrics](const redislock::Event& event) { metrics.record(event); };
  const redislock::LockRegistry registry(url, "orders", {.on_event = on_event});
  const redislock::LockRegistry elsewhere(url, "orders");

  for (int i = 0; i < 3; ++i) registry.execute_locked("order:1", [] {});
  const auto ours = registry.obtain("order:2").acquire();
  const auto theirs = elsewhere.obtain("order:3").acquire();
  expect(!registry.obtain("order:3").try_lock(), "one attempt finds its lock busy");

  // Events arrive in order on another thread, so scrape until the last is there.
  std::string page;
  const auto shows = [&page](const char* line) { return page.find(line) != std::string::npos; };
  while (!shows("{kind=\"busy\"} 1\n")) {
    std::this_thread::sleep_for(10ms);
    page = metrics.render(registry.stats());
  }
  std::cout << page;
  expect(shows("{kind=\"acquired\"} 4\n") && shows("{kind=\"released\"} 3\n"), "holds are counted");
  expect(shows("\nredislock_held 1\n"), "one lock is still held");
}
