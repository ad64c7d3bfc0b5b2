// Looking at a registry's keys from outside any hold. All of it blocks.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "redislock/detail/errand.hpp"
#include "redislock/detail/registry_core.hpp"
#include "redislock/detail/release.hpp"
#include "redislock/lock_info.hpp"

namespace redislock::detail {

// Thread-safe; never used inside a Section.
class Inspection {
 public:
  explicit Inspection(RegistryCore& registry) : registry_(registry), session_(registry.session()) {
    registry.prepare();
    if (closed()) throw registry_closed().error();
  }

  std::optional<LockInfo> inspect(std::string_view name) const {
    const std::string key = checked_key(name);
    return info_of(key, run(call(Call::Op::inspect, key)));
  }

  std::vector<LockInfo> list() const {
    std::vector<std::string> keys = run(call(Call::Op::scan, registry_.cache().key_of("*"))).keys;
    std::erase_if(keys, is_helper_key);
    std::sort(keys.begin(), keys.end());
    keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
    std::vector<LockInfo> locks;
    for (std::size_t first = 0; first < keys.size(); first += batch_size) {
      std::vector<Call> batch;
      for (std::size_t i = first; i < std::min(first + batch_size, keys.size()); ++i) {
        batch.push_back(call(Call::Op::inspect, keys[i]));
        batch.back().skip_other_types = true;
      }
      std::size_t i = first;
      for (Outcome& outcome : run_all(batch)) {
        if (auto info = info_of(keys[i++], std::move(outcome))) locks.push_back(std::move(*info));
      }
    }
    return locks;
  }

  // Naming the owner makes a resend harmless to whoever holds the lock next.
  bool force_unlock(std::string_view name, std::string_view owner) const {
    return run(call(Call::Op::release, checked_key(name), std::string(owner))).yes;
  }

  // Takes and releases a key that no lock can have, which meets every obstacle that a lock would.
  void ping() const {
    const Outcome outcome = session_->runtime.await<Outcome>([this](Store::Done done) {
      Call probe = session_->call(Call::Op::acquire, session_->make_claim(probe_key(), {}));
      probe.lease = std::min(session_->settings.defaults.lease, millis(5'000));
      Errand::run(session_, probe, [this, probe, done = std::move(done)](const Outcome& outcome) {
        if (outcome.yes) {
          Release::start(session_, {probe.claim, probe.lease},
                         [done](UnlockStatus, const Failure& failure) { done({failure}); });
        } else {
          if (outcome.failure.effect != Effect::none)
            Release::start(session_, {probe.claim, probe.lease});
          done(outcome);
        }
      });
    });
    outcome.failure.throw_if_set();
  }

  std::vector<ServerReport> diagnose() const {
    using Findings = std::pair<std::vector<ServerReport>, Failure>;
    Findings findings = session_->runtime.await<Findings>([this](auto done) {
      session_->store.diagnose(call(Call::Op::inspect, probe_key()),
                               [done](std::vector<ServerReport> reports, Failure failure) {
                                 done({std::move(reports), std::move(failure)});
                               });
    });
    findings.second.throw_if_set();
    return std::move(findings.first);
  }

 private:
  static constexpr std::size_t batch_size = 256;

  bool closed() const {
    const Runtime::Section section(session_->runtime);
    return session_->state() == Session::State::closed;
  }

  std::string checked_key(std::string_view name) const {
    std::string key = registry_.cache().key_of(name);
    check_name(name, key);
    return key;
  }

  std::string probe_key() const {
    return registry_.cache().key_of(helper_mark) + "ping" +
           std::to_string(random_below(1ULL << 62U));
  }

  Call call(Call::Op op, const std::string& key, std::string value = {}) const {
    return session_->call(
        op, std::make_shared<Claim>(Claim{key, session_->prefix.size(), std::move(value)}));
  }

  Outcome run(Call call) const { return std::move(run_all({std::move(call)}).front()); }

  // Pipelined. Throws the first failure.
  std::vector<Outcome> run_all(const std::vector<Call>& calls) const {
    std::vector<Outcome> outcomes(calls.size());
    std::size_t left = calls.size();
    session_->runtime.await<bool>([&](auto done) {
      for (std::size_t i = 0; i < calls.size(); ++i) {
        Errand::run(session_, calls[i], [&outcomes, &left, i, done](Outcome outcome) {
          outcomes[i] = std::move(outcome);
          if (--left == 0) done(true);
        });
      }
    });
    for (const Outcome& outcome : outcomes) outcome.failure.throw_if_set();
    return outcomes;
  }

  std::optional<LockInfo> info_of(const std::string& key, Outcome outcome) const {
    if (!outcome.yes) return std::nullopt;
    LockInfo info{key.substr(session_->prefix.size() + 1),
                  std::move(outcome.owner),
                  {},
                  outcome.waiters,
                  outcome.sharers};
    if (outcome.ttl != forever) info.ttl = std::chrono::milliseconds(to_millis(outcome.ttl));
    return info;
  }

  RegistryCore& registry_;
  const std::shared_ptr<Session>& session_;
};

}  // namespace redislock::detail
