#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "redislock/detail/handle/registry_core.hpp"
#include "redislock/detail/handle/wait_graph.hpp"
#include "redislock/detail/machine/bounded_call.hpp"
#include "redislock/detail/machine/release.hpp"
#include "redislock/lock_info.hpp"

namespace REDISLOCK_NAMESPACE::detail {

// The blocking calls that look at a registry's keys from outside any hold. Thread-safe. It takes
// the ClientLock itself, so the caller must not hold that.
class Inspection {
 public:
  // Throws Errc::closed if the registry is closed.
  explicit Inspection(RegistryCore& registry) : cache_(registry.cache()), state_(registry.state()) {
    registry.prepare();
    const ClientLock lock(state_->runtime);
    if (state_->phase() == RegistryState::Phase::closed) throw registry_closed().error();
  }

  std::optional<LockInfo> inspect(std::string_view name) const {
    const auto key = cache_.checked_key(name);
    return info_of(name, run(state_->call(key, op::Inspect{.detail = Detail::all})));
  }

  std::vector<LockInfo> list(const std::function<bool(std::string_view)>& matches) const {
    const Names all = scan_names();
    Names names;
    std::copy_if(all.begin(), all.end(), std::back_inserter(names), matches);
    std::vector<LockInfo> locks;
    WaitGraph graph;
    inspect_each(names, graph, [&locks](Inspected& lock) { locks.push_back(std::move(lock)); });
    // A cycle may lead through locks that do not match.
    std::set<std::string> seen(names.begin(), names.end());
    while (!(names = graph.take_awaited_names()).empty()) {
      std::erase_if(names, [&](const std::string& name) {
        return !std::binary_search(all.begin(), all.end(), name) || !seen.insert(name).second;
      });
      inspect_each(names, graph, [](const Inspected&) {});
    }
    for (const Names& cycle : confirmed_cycles(graph)) {
      for (auto name = cycle.begin(); name != cycle.end(); ++name) {
        const auto lock = std::partition_point(
            locks.begin(), locks.end(), [&](const LockInfo& other) { return other.name < *name; });
        if (lock == locks.end() || lock->name != *name || !lock->deadlock.empty()) continue;
        std::rotate_copy(cycle.begin(), name, cycle.end(), std::back_inserter(lock->deadlock));
      }
    }
    return locks;
  }

  std::vector<std::vector<std::string>> deadlocks() const {
    WaitGraph graph = read_waits(scan_names());
    return confirmed_cycles(graph);
  }

  // Naming the owner makes a resend harmless to whoever holds the lock next.
  bool force_unlock(std::string_view name, std::string_view owner) const {
    return run(state_->call(cache_.checked_key(name), op::Release{}, owner)).held;
  }

  // Takes and releases a key that no lock can have, so it meets every obstacle that a lock would.
  void ping() const {
    const Span lease = std::min(state_->settings.defaults.lease, millis(5'000));
    const auto key = probe_key();
    const auto begin = [&](std::function<void(Failure)> done) {
      if (state_->phase() != RegistryState::Phase::open) return done(registry_closed());
      const auto claim = state_->make_claim(key, {});
      BoundedCall::run(state_, state_->call(claim, op::Acquire{lease}),
                       [this, claim, lease, done = std::move(done)](Outcome&& outcome) {
                         if (outcome.held) {
                           return Release::run(
                               state_, {claim, lease},
                               [done](UnlockStatus, const Failure& failure) { done(failure); });
                         }
                         if (outcome.failure.effect != Effect::none) {
                           Release::run(state_, {claim, lease});
                         }
                         done(std::move(outcome.failure));
                       });
    };
    state_->runtime.await<Failure>(begin).throw_if_set();
  }

  std::vector<ServerReport> diagnose() const {
    using Findings = std::pair<std::vector<ServerReport>, Failure>;
    const Call probe = state_->call(probe_key(), op::Inspect{});
    Findings findings = state_->runtime.await<Findings>([&](auto done) {
      state_->store.diagnose(probe, [done](std::vector<ServerReport> reports, Failure failure) {
        done({std::move(reports), std::move(failure)});
      });
    });
    findings.second.throw_if_set();
    return std::move(findings.first);
  }

 private:
  using Detail = op::Inspect::Detail;
  using Names = WaitGraph::Names;
  static constexpr std::size_t batch_size = 256;

  // Calls `visit` for each of the names that is held, and adds its holders' waits to the graph.
  template <class Visit>
  void inspect_each(const Names& names, WaitGraph& graph, Visit visit) const {
    for (std::size_t first = 0; first < names.size(); first += batch_size) {
      std::vector<Call> batch;
      for (std::size_t i = first; i < std::min(first + batch_size, names.size()); ++i) {
        batch.push_back(inspection_of(names[i]));
      }
      std::size_t i = first;
      for (const Outcome& outcome : run_all(batch)) {
        auto info = info_of(names[i++], outcome);
        if (!info) continue;
        add_waits(*info, graph);
        visit(*info);
      }
    }
  }

  Call inspection_of(std::string_view name, std::string page = {}) const {
    return state_->call(cache_.key_of(name), op::Inspect{true, Detail::all, true, std::move(page)});
  }

  void add_waits(const Inspected& lock, WaitGraph& graph) const {
    const std::string& start = cache_.key_start();
    Outcome later;
    for (const Inspected* page = &lock; page != nullptr; page = later.info.get()) {
      for (const auto& [holder, key, revision] : page->waits) {
        if (key.starts_with(start))
          graph.add(lock.name, {key.substr(start.size()), holder, revision});
      }
      if (page->next_page.empty()) return;
      later = run(inspection_of(lock.name, page->next_page));
    }
  }

  WaitGraph read_waits(const Names& names) const {
    WaitGraph graph;
    inspect_each(names, graph, [](const Inspected&) {});
    return graph;
  }

  // The locks were read at different times, so their waits may never have existed together. Those
  // that a second reading finds too did: all were there between the two readings.
  std::vector<Names> confirmed_cycles(WaitGraph& graph) const {
    if (graph.cycles().empty()) return {};
    graph.keep_only_waits_in(read_waits(graph.names()));
    return graph.cycles();
  }

  // Sorted, and without helper keys.
  std::vector<std::string> scan_names() const {
    if (cache_.key_start().empty()) {
      throw Error(Errc::unsupported,
                  "a registry with no prefix cannot list its locks: nothing sets them apart from "
                  "the other keys");
    }
    const auto progress = std::make_shared<ScanProgress>();
    const Call scan = state_->call(cache_.key_of("*"), op::Scan{progress});
    std::vector<std::vector<std::string>> pages;
    const auto begin = [&](auto done) {
      BoundedCall::run(state_, scan, [&, done](Outcome&& outcome) {
        pages = std::exchange(progress->pages, {});
        progress->is_wanted = false;
        done(std::move(outcome.failure));
      });
    };
    state_->runtime.await<Failure>(begin).throw_if_set();

    std::vector<std::string> names;
    for (const auto& page : pages) {
      for (const std::string& key : page) {
        if (!is_helper_key(key)) names.push_back(key.substr(cache_.key_start().size()));
      }
    }
    std::sort(names.begin(), names.end());
    names.erase(std::unique(names.begin(), names.end()), names.end());
    return names;
  }

  std::shared_ptr<const LockKey> probe_key() const {
    return cache_.key_of(std::string(helper_mark) + "ping" + random_id());
  }

  Outcome run(Call call) const { return std::move(run_all({std::move(call)}).front()); }

  // Sends all the calls at once. Throws the first failure.
  std::vector<Outcome> run_all(const std::vector<Call>& calls) const {
    std::vector<Outcome> outcomes(calls.size());
    std::size_t left = calls.size();
    state_->runtime.await<bool>([&](auto done) {
      for (std::size_t i = 0; i < calls.size(); ++i) {
        BoundedCall::run(state_, calls[i], [&outcomes, &left, i, done](Outcome&& outcome) {
          outcomes[i] = std::move(outcome);
          if (--left == 0) done(true);
        });
      }
    });
    for (const Outcome& outcome : outcomes) outcome.failure.throw_if_set();
    return outcomes;
  }

  const Cache& cache_;
  const std::shared_ptr<RegistryState>& state_;
};

}  // namespace REDISLOCK_NAMESPACE::detail
