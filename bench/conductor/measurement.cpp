#include "conductor/measurement.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace redislock::bench {

double quantile(std::vector<double> values, double part) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  if (values.empty()) return NAN;
  const double position = part * static_cast<double>(values.size() - 1);
  const auto ranked = [&](double rank) {
    const auto place = values.begin() + static_cast<std::ptrdiff_t>(rank);
    std::nth_element(values.begin(), place, values.end());
    return *place;
  };
  const double below = ranked(std::floor(position)), above = ranked(std::ceil(position));
  return below == above ? below : std::lerp(below, above, position - std::floor(position));
}

Measurement measure(std::span<const Hold> holds, int processes, const Usage& start,
                    const Usage& end) {
  std::vector<double> waits, wakes, by_process(processes);
  double count = 0;
  const Hold* previous = nullptr;
  for (const Hold& hold : holds) {
    const Hold* before = std::exchange(previous, &hold);
    if (hold.acquired < start.time) continue;
    // A wait that outlasts the run still counts, or starving a thread would look good.
    waits.push_back(static_cast<double>(hold.acquired - std::max(hold.asked, start.time)));
    if (before && before->process != hold.process && hold.asked < before->released) {
      wakes.push_back(static_cast<double>(hold.acquired - before->released));
    }
    if (hold.acquired >= end.time) continue;
    ++count;
    ++by_process.at(hold.process);
  }
  return {
      .throughput = count * 1e9 / static_cast<double>(end.time - start.time),
      .median_wait = median(waits),
      .p99_wait = quantile(waits, 0.99),
      .longest_wait = quantile(waits, 1),
      .median_wake = median(wakes),
      .least_share = quantile(by_process, 0) * processes / count,
      .greatest_share = quantile(by_process, 1) * processes / count,
      .requests = (end.requests - start.requests) / count,
      .commands = (end.commands - start.commands) / count,
      .client_cpu = (end.client_cpu_ns - start.client_cpu_ns) / count,
  };
}

int most_holders_at_once(std::span<const Hold> holds) {
  std::vector<std::pair<std::int64_t, int>> changes;  // at one instant, leaving sorts first
  changes.reserve(2 * holds.size());
  for (const Hold& hold : holds) {
    changes.emplace_back(hold.acquired, 1);
    changes.emplace_back(hold.released, -1);
  }
  std::sort(changes.begin(), changes.end());
  int inside = 0, most = 0;
  for (const auto& change : changes) most = std::max(most, inside += change.second);
  return most;
}

}  // namespace redislock::bench
