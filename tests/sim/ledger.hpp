#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "chaos/history.hpp"
#include "redislock/detail/store/claim.hpp"
#include "sim/fleet_record.hpp"
#include "sim/keyspace.hpp"
#include "sim/scenario.hpp"

namespace redislock::sim {

inline constexpr std::string_view key_start = "sim:";

inline chaos::Time recorded(Time time) { return chaos::Time(time.time_since_epoch()); }

// What the clients of one run share outside Redis: the record of their holds, the resources that
// the locks guard, and the tickets that they pass to each other.
class Ledger {
 public:
  static constexpr std::size_t permits = 3, part_count = 3;

  struct Ticket {
    std::string value;
    detail::Access access;
    bool was_adopted = false;
    bool is_in_snapshot = false;  // restoring that undoes its adoption
  };

  // The first hold under a grant, in the settled phase.
  struct SliceStart {
    std::size_t name = 0;
    const void* registry = nullptr;
    Time time{};
  };

  enum class Phase {
    faults,
    calm,     // there are no more faults; holds are short, and calls wait for as long as it takes
    settled,  // the same, and the library has had the time to recover
    over,     // no call begins
  };

  // Where a fault can strike: just as a thread's request leaves, or as the thread gets its lock.
  enum class Step { ask, enter, unlock, other_ending };
  struct Moment {
    bool operator==(const Moment&) const = default;
    Workload workload{};
    Step step{};
  };

  Ledger(World& world, const Scenario& scenario) : world_(world) {
    history.lease = scenario.lease;
    history.permits = permits;
    history.remember = scenario.remember * 99 / 100;  // the server's clock may be fast
    for (const Workload workload : scenario.workloads) {
      first_names_.at(static_cast<std::size_t>(workload)) = history.names.size();
      const std::size_t count = workload == Workload::own     ? scenario.clients
                                : workload == Workload::parts ? part_count
                                                              : 1;
      for (std::size_t i = 0; i < count; ++i) {
        const std::string number = count > 1 ? std::to_string(i) : "";
        history.names.push_back({std::string(name_of(workload, workload_names)) + number});
      }
    }
    largest_tokens_.resize(history.names.size());
  }

  // A workload's names follow each other.
  std::size_t first_name(Workload workload) const {
    return first_names_.at(static_cast<std::size_t>(workload));
  }
  std::string key_of(std::size_t name) const {
    return std::string(key_start) + history.names[name].text;
  }

  // Each name guards a counter, which refuses a token that is smaller than one it has seen.
  std::uint32_t read_counter(chaos::Hold& hold, std::uint64_t token) {
    hold.token = token;
    largest_tokens_[hold.name] = std::max(largest_tokens_[hold.name], token);
    return history.names[hold.name].counter;
  }
  void write_counter(chaos::Hold& hold, std::uint32_t value) {
    if (hold.token == largest_tokens_[hold.name]) {
      hold.wrote = history.names[hold.name].counter = value;
    }
  }

  static bool is_mark(std::string_view value) { return value.ends_with(" finished"); }

  static bool is_lost_hold_notice(std::string_view key) {
    return key.find(" (lost hold ") != std::string_view::npos;
  }

  // Learns for how long a server will remember the job's success.
  void note_write(Words command, const Keyspace& data, std::int64_t clock) {
    if (command[0] != "SET" || !is_mark(command[2]) || !command[1].ends_with(":job")) return;
    const Keyspace::Value* mark = data.find(command[1], clock);
    if (mark == nullptr) return;
    const Span life = detail::millis(mark->expiry - clock + 1);
    job_done_until = std::max(job_done_until, world_.now() + life + life / 100);
  }

  // A server that is about to lose this data takes a job's success with it, if it has one.
  void excuse_success_in(const Keyspace& data, std::int64_t clock) {
    const auto has_mark = [&](const std::string& key) {
      const Keyspace::Value& value = *data.find(key, clock);
      if (value.members.empty()) return is_mark(value.text);
      return std::ranges::any_of(value.members, is_mark, &Keyspace::Member::name);
    };
    if (std::ranges::none_of(data.keys(clock), has_mark)) return;
    successes_excused_until = recorded(world_.now());
    fleet.excused_successes = fleet.successes.size();
    for (chaos::Hold& hold : history.holds) {
      hold.remembered &= hold.succeeded + 2 * history.remember < successes_excused_until;
    }
  }

  // For the rules that the chaos run's checker does not have.
  void report(std::string_view rule, std::string_view detail) {
    violations.push_back(fmt::format("{} violated: at {:.6f}, {}", rule,
                                     seconds(world_.now().time_since_epoch()), detail));
    world_.trace("{}", violations.back());
  }

  Phase phase = Phase::faults;
  std::function<void(Moment, std::size_t client)> on_moment;
  // Whether some primary has this value in this key.
  std::function<bool(const std::string& key, std::string_view value)> is_stored;
  chaos::History history;
  FleetRecord fleet;
  chaos::Time successes_excused_until{};
  Time job_done_until{};  // no run of the job has ended later, and no server has a mark for longer
  // Until then a server may report a true success although a later run has failed, so the rule
  // `skipped_job` does not apply. A replaced primary may have a success that its successor lacks.
  Time older_success_shows_until{};
  std::vector<Ticket> tickets;
  std::vector<SliceStart> slice_starts;
  std::set<std::string, std::less<>> held_values;  // those of a quorum's holds, once it is calm
  std::vector<std::string> violations;
  std::uint64_t acquisitions = 0;
  std::uint64_t handed_off = 0;  // those of them that used the grant of an earlier hold
  std::uint64_t found_kept = 0;  // those of these for which the grant was kept between two holds
  std::uint64_t holds_lost = 0;

 private:
  World& world_;
  std::array<std::size_t, workload_names.size()> first_names_{};
  std::vector<std::uint64_t> largest_tokens_;
};

}  // namespace redislock::sim
