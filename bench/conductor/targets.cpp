#include <algorithm>
#include <utility>

#include "conductor/report.hpp"
#include "conductor/units.hpp"

namespace redislock::bench {
namespace {

// Round by round, so that both sides of each ratio met the same machine.
Series paired_ratios(const Series& above, const Series& below) {
  Series ratios(std::min(above.size(), below.size()));
  for (std::size_t round = 0; round < ratios.size(); ++round) {
    ratios[round] = above[round] / below[round];
  }
  return ratios;
}

enum class Bound { at_least, above, at_most, under };

struct Target {
  std::string work;  // the id of a workload or a cost
  std::string figure;
  Series measured;
  Unit unit;
  Bound bound;
  double limit;

  bool met() const {
    const double value = median(measured);
    if (bound == Bound::at_least) return value >= limit;
    if (bound == Bound::above) return value > limit;
    return bound == Bound::at_most ? value <= limit : value < limit;
  }

  std::string verdict() const {
    if (measured.empty()) return "";
    constexpr const char* signs[] = {"≥", ">", "≤", "<"};
    return fmt::format("{} ({} {}): {}", unit(median(measured)), signs[static_cast<int>(bound)],
                       unit(limit), met() ? "met" : "**missed**");
  }
};

// The results of one link, as redislock against the others.
class Standing {
 public:
  Standing(const Results& results, const Link& link) : results_(results), link_(link) {}

  Series ours(const std::string& work, Metric metric) const {
    return results_.series(link_.id, work, "redislock", metric);
  }

  // How many times better than the contender we are.
  Series lead(const std::string& work, const std::string& contender) const {
    const Metric metric = work == "wake" ? &Measurement::median_wake : &Measurement::throughput;
    const Series we = ours(work, metric), they = results_.series(link_.id, work, contender, metric);
    return work == "wake" ? paired_ratios(they, we) : paired_ratios(we, they);
  }

  Series lead_over_best_peer(const std::string& work) const {
    Series least;
    for (const Contender& contender : all_contenders()) {
      const Series ratios = lead(work, contender.id);
      if (!contender.is_peer() || ratios.empty()) continue;
      if (least.empty() || median(ratios) < median(least)) least = ratios;
    }
    return least;
  }

  Series wake_in_cycles() const {
    Series cycle_ns = ours("solo", &Measurement::throughput);
    for (double& value : cycle_ns) value = 1e9 / value;
    return paired_ratios(ours("wake", &Measurement::median_wake), cycle_ns);
  }

 private:
  const Results& results_;
  const Link& link_;
};

// The same rows for every link.
std::vector<Target> link_targets(const Results& results, const Link& link) {
  using enum Bound;
  const Standing standing(results, link);
  const bool delayed = link.added_round_trip.count() > 0;
  const auto over_literal = [&](const std::string& work, double limit) -> Target {
    return {work, "Against the literal port", standing.lead(work, "literal"), as_ratio, at_least,
            limit};
  };
  const auto over_peers = [&](const std::string& work, double limit = 1) -> Target {
    return {work,     "Against the best peer",      standing.lead_over_best_peer(work),
            as_ratio, limit > 1 ? at_least : above, limit};
  };
  const auto share = [&](const std::string& work, double limit) -> Target {
    return {work,
            "Least share of a process",
            standing.ours(work, &Measurement::least_share),
            as_percent,
            at_least,
            limit};
  };
  const auto flat_commands = [&](const std::string& work) -> Target {
    const Series growth = paired_ratios(standing.ours(work, &Measurement::commands),
                                        standing.ours("queue4", &Measurement::commands));
    return {work, "Commands, against 4 processes", growth, as_ratio, at_most, 1.25};
  };
  // Fifty times sooner than half a poll is less than the added round trip itself.
  Target wake_over_literal = over_literal("wake", 50);
  if (delayed) wake_over_literal.measured.clear();

  return {
      // The allowance is for the cycles that straddle either end of a run.
      {"solo", "Round trips", standing.ours("solo", &Measurement::requests), as_number, under,
       2.05},
      over_literal("solo", 0.9),
      over_peers("solo"),
      over_literal("spread", 1.7),
      over_peers("spread"),
      over_literal("hot", delayed ? 10 : 5),
      over_peers("hot", delayed ? 10 : 5),
      {"hot", "Longest wait", standing.ours("hot", &Measurement::longest_wait), as_time, under,
       50e6},
      over_literal("mixed", 4),
      over_peers("mixed", 4),
      share("mixed", 0.8),
      share("queue4", 0.9),
      share("queue16", 0.9),
      flat_commands("queue16"),
      share("queue40", 0.9),
      flat_commands("queue40"),
      {"wake", "In uncontended cycles", standing.wake_in_cycles(), as_number, at_most, 2.5},
      wake_over_literal,
      over_peers("wake"),
      over_peers("readers"),
      over_peers("permits"),
  };
}

std::vector<Target> cost_targets(const Results& results) {
  using enum Bound;
  const auto ratio = [&](const std::string& numerator, const std::string& denominator) {
    return paired_ratios(results.cost(numerator), results.cost(denominator));
  };
  return {
      {"obtain", "Part of a round trip", ratio("obtain_ns", "round_trip_ns"), as_percent, under,
       0.01},
      {"obtain", "Allocations", results.cost("obtain_allocations"), as_number, at_most, 0},
      {"obtain", "Calls a second, 16 threads against 1", ratio("obtain_ns", "obtain_16_threads_ns"),
       as_ratio, at_least, 0.5},
      {"names", "Bytes per idle name, of 100,000", results.cost("bytes_among_100000"), as_number,
       at_most, 512},
      {"names", "Bytes per idle name, of 1,000,000", results.cost("bytes_among_1000000"), as_number,
       at_most, 512},
      {"names", "Time per call, 1,000,000 against 100,000",
       ratio("obtain_among_1000000_ns", "obtain_among_100000_ns"), as_ratio, at_most, 2},
      {"renewal", "Part of a core that renewal takes", results.cost("renewal_cores"), as_percent,
       under, 0.1},
      {"include", "Compile time, against its standard headers",
       ratio("compile_library_ns", "compile_standard_ns"), as_ratio, at_most, 2.5},
  };
}

std::string label_of(const std::string& work) {
  const auto workload = std::ranges::find(all_workloads(), work, &Workload::id);
  if (workload != all_workloads().end()) return workload->label;
  return std::ranges::find(all_costs(), work, &Cost::id)->label;
}

// Each column holds the same targets under one heading.
std::string verdict_table(const std::vector<std::pair<std::string, std::vector<Target>>>& columns) {
  std::string head = "| Work | Figure |", rule = "|---|---|", body, last_work;
  for (const auto& column : columns) {
    head += " " + column.first + " |";
    rule += "---|";
  }
  const auto& rows = columns.front().second;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    std::string verdicts;
    bool measured = false;
    for (const auto& column : columns) {
      verdicts += " " + column.second[row].verdict() + " |";
      measured |= !column.second[row].measured.empty();
    }
    if (!measured) continue;
    const bool repeated = std::exchange(last_work, rows[row].work) == rows[row].work;
    body += fmt::format("| {} | {} |{}\n", repeated ? "" : label_of(last_work), rows[row].figure,
                        verdicts);
  }
  return body.empty() ? "" : fmt::format("{}\n{}\n{}\n", head, rule, body);
}

}  // namespace

std::string target_table(const Settings& settings, const Results& results) {
  std::vector<std::pair<std::string, std::vector<Target>>> by_link;
  by_link.reserve(settings.links.size());
  for (const Link& link : settings.links) {
    by_link.emplace_back(link.label + " (target)", link_targets(results, link));
  }
  return verdict_table(by_link) + verdict_table({{"Measured (target)", cost_targets(results)}});
}

}  // namespace redislock::bench
