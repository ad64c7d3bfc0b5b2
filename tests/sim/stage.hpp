#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "sim/deployment.hpp"
#include "sim/process.hpp"

namespace redislock::sim {

// Everything that takes part in one run.
struct Stage {
  Stage(const Scenario& its_scenario, std::string* trace)
      : scenario(its_scenario),
        world(Random(scenario.seed).split(), trace),
        network(world, scenario.latency),
        deployment(Deployment::make(world, network, scenario)),
        ledger(world, scenario),
        processes(scenario.clients + 1) {
    ledger.fleet.server_clocks = [this] {
      std::pair<Span, Span> range{Span::max(), Span::min()};
      for (const DataServer& server : deployment->servers()) {
        const Span clock = detail::millis(server.millis());
        range = {std::min(range.first, clock), std::max(range.second, clock)};
      }
      return range;
    };
    ledger.is_stored = [this](const std::string& key, std::string_view value) {
      return std::ranges::any_of(deployment->shards(), [&](const Shard& shard) {
        const Keyspace::Value* stored =
            shard.primary->keyspace().find(key, shard.primary->millis());
        return stored != nullptr && stored->text == value;
      });
    };
    for (DataServer& server : deployment->servers()) {
      server.on_write = [this, &server](Words command) {
        ledger.note_write(command, server.keyspace(), server.millis());
        if (command[0] == "SET") expect_use_or_release(command[1], command[2]);
        if (command[0] == "SET") expect_one_mark(server, command[1], command[2]);
        if (command[0] == "DEL") network.on_key_deleted(server);
      };
    }
  }

  // The last place is for a client that joins for a while.
  std::size_t newcomer() const noexcept { return scenario.clients; }

  void start_client(std::size_t client) {
    processes[client] =
        std::make_unique<Process>(world, network, ledger, scenario, deployment->url(), client);
  }

  // Without faults, a grant by one member of a quorum must soon become a hold or be released.
  void expect_use_or_release(std::string_view key, std::string_view value) {
    if (scenario.layout != Layout::quorum || ledger.phase != Ledger::Phase::settled) return;
    if (key != "sim:mutex" && key != "sim:busy") return;
    const Span vote_and_release = 50ms + 64 * scenario.latency;
    world.after(vote_and_release, [this, key = std::string(key), value = std::string(value)] {
      if (ledger.held_values.contains(value) || !ledger.is_stored(key, value)) return;
      ledger.report("outvoted_grant", value + " is kept although it has no majority");
    });
  }

  // A server that forgets nothing stores each success of the job once, so no late request prolongs
  // it. A quorum's member may store it again after it has run out.
  void expect_one_mark(const DataServer& server, std::string_view key, std::string_view value) {
    if (key != "sim:job" || !Ledger::is_mark(value) || scenario.layout == Layout::quorum) return;
    if (!scenario.upheavals.empty() || scenario.has(Fault::eviction) || !server.is_primary())
      return;
    if (!stored_marks.emplace(value).second) {
      ledger.report("success_prolonged", fmt::format("{} is stored again", value));
    }
  }

  const Scenario scenario;
  World world;
  Network network;
  const std::unique_ptr<Deployment> deployment;
  Ledger ledger;
  std::vector<std::unique_ptr<Process>> processes;  // null while one is dead
  std::set<std::string> stored_marks;
};

}  // namespace redislock::sim
