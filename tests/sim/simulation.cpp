#include "sim/simulation.hpp"

#include <algorithm>
#include <exception>

#include "chaos/checker.hpp"
#include "redislock/detail/store/key_names.hpp"
#include "sim/cancelled_waits.hpp"
#include "sim/faults.hpp"
#include "sim/rebalancing.hpp"

namespace redislock::sim {
namespace {

class Run {
 public:
  Run(const Scenario& scenario, std::string* trace, Wiretap* wiretap) : stage_(scenario, trace) {
    stage_.deployment->servers().front().wiretap = wiretap;
  }

  Result play() {
    try {
      for (std::size_t client = 0; client < scenario_.clients; ++client)
        faults_.start_client(client);
      for (std::size_t round = 0; round < scenario_.rounds; ++round) faults_.play_round();
      if (scenario_.shared_names > 0) Rebalancing(stage_).play();
      calm_down();
      end();
    } catch (const std::exception& error) {
      ledger_.report("progress", error.what());
    }
    Result result{{1, ledger_.acquisitions, ledger_.handed_off, ledger_.found_kept, scripts_run(),
                   faults_.count(), ledger_.holds_lost, world_.now().time_since_epoch()}};
    for (const chaos::Violation& violation : chaos::check(ledger_.history).violations) {
      result.violations.push_back(
          fmt::format("{} violated: {}", to_string(violation.rule), violation.detail));
    }
    result.violations.insert(result.violations.end(), ledger_.violations.begin(),
                             ledger_.violations.end());
    return result;
  }

 private:
  void enter(Ledger::Phase phase, std::string_view name) {
    world_.trace("phase: {}", name);
    ledger_.phase = phase;
    for (std::size_t client = 0; client < scenario_.clients; ++client) {
      stage_.processes[client]->hurry();
    }
  }

  void calm_down() {
    enter(Ledger::Phase::calm, "calm");
    // A client may need one timeout to give up a broken link, and a pause before it dials again.
    world_.run_for(2 * scenario_.io_timeout + 1s);
    if (scenario_.has(Workload::job)) world_.run_for(scenario_.remember);
    ledger_.history.recoveries.push_back({"the faults", recorded(world_.now())});
    world_.run_for(scenario_.lease);

    enter(Ledger::Phase::settled, "settled");
    const Time from = world_.now();
    world_.run_for(scenario_.lease);
    // A quorum keeps no order among writers.
    if (scenario_.layout == Layout::quorum || !scenario_.has(Workload::busy)) return;
    ledger_.history.contests.push_back(
        {"the faults", ledger_.first_name(Workload::busy), recorded(from), recorded(world_.now())});
    for (std::size_t client = 0; client < scenario_.clients; ++client) {
      ledger_.history.clients_owed_a_share.push_back(client);
    }
  }

  void end() {
    enter(Ledger::Phase::over, "over");
    for (const auto& process : stage_.processes) {
      if (!process || scenario_.shared_names == 0) continue;
      process->run_locked([&] { process->balancer().leave(); });
    }
    world_.run_for(scenario_.lease / 2 + scenario_.io_timeout);
    for (std::size_t client = 0; client < scenario_.clients; ++client) {
      if (stage_.processes[client]->has_calls()) {
        ledger_.report("recovery", fmt::format("a call of client {} does not end", client));
      }
    }
    for (const Shard& shard : stage_.deployment->shards()) check_keys(*shard.primary);
    CancelledWaits(stage_).play();

    // A release is repeated for one lease, if an old acquire may still land.
    world_.run_for(scenario_.lease + scenario_.lease / 8);
    for (std::size_t client = 0; client < scenario_.clients; ++client) {
      const std::string left = stage_.processes[client]->leftovers();
      if (!left.empty()) ledger_.report("leftover", fmt::format("client {} has {}", client, left));
    }
    const std::uint64_t scripts = scripts_run();
    world_.run_for(2 * scenario_.retry_interval);
    if (scripts_run() != scripts) ledger_.report("leftover", "an idle client runs scripts");
  }

  // All locks have been released, so only helper keys may be left, and those must expire.
  void check_keys(const DataServer& server) {
    constexpr std::int64_t longest_helper_life = 302'000;  // that of the last token
    // A note outlasts its hold by as long as that has lasted, and a balancer's lasts the whole run.
    const std::int64_t longest_note_life =
        detail::to_millis(world_.now().time_since_epoch() + 2 * scenario_.lease);
    const std::int64_t now = server.millis();
    for (const std::string& key : server.keyspace().keys(now)) {
      const Keyspace::Value& value = *server.keyspace().find(key, now);
      const auto report = [&](std::string_view what) {
        ledger_.report("leftover", fmt::format("server {} has {} {}", server.port(), what, key));
      };
      const std::size_t mark = key.find(detail::helper_mark);
      if (mark == std::string::npos) {
        // The periodic job's last success stays for the rest of its period.
        const Span latest = ledger_.fleet.server_clocks().second + scenario_.period;
        const bool is_success = key == "sim:periodic" && Ledger::is_mark(value.text);
        if (!is_success || value.expiry > latest / 1ms) report("the lock");
        continue;
      }
      const auto kind = static_cast<detail::Helper>(key[mark + detail::helper_mark.size()]);
      if (kind == detail::Helper::records) {
        // The key of the periodic job runs out by itself after a success, and may do so after a
        // failed run, which can back off. Its record then stays until the next hold sweeps it.
        const auto awaits_sweep = [&](const Keyspace::Member& member) {
          return member.name.starts_with("sim:periodic") ||
                 member.name.starts_with(ledger_.fleet.last_failed_run + ' ') ||
                 (key.starts_with("sim:periodic") && Ledger::is_mark(member.name));
        };
        if (!std::ranges::all_of(value.members, awaits_sweep)) report("dead records in");
      } else if (value.expiry >
                 now + (kind == detail::Helper::notes ? longest_note_life : longest_helper_life)) {
        report("the lasting key");
      } else if (kind == detail::Helper::turn &&
                 value.members.back().score > static_cast<double>(now)) {
        report("a live queue entry in");
      }
    }
  }

  std::uint64_t scripts_run() const {
    std::uint64_t count = 0;
    for (const DataServer& server : stage_.deployment->servers()) count += server.scripts_run();
    return count;
  }

  Stage stage_;
  const Scenario& scenario_ = stage_.scenario;
  World& world_ = stage_.world;
  Ledger& ledger_ = stage_.ledger;
  Faults faults_{stage_};
};

}  // namespace

Totals& Totals::operator+=(const Totals& other) noexcept {
  seeds += other.seeds;
  acquisitions += other.acquisitions;
  handed_off += other.handed_off;
  found_kept += other.found_kept;
  scripts += other.scripts;
  faults += other.faults;
  holds_lost += other.holds_lost;
  simulated += other.simulated;
  return *this;
}

Result simulate(const Scenario& scenario, std::string* trace, Wiretap* wiretap) {
  return Run(scenario, trace, wiretap).play();
}

}  // namespace redislock::sim
