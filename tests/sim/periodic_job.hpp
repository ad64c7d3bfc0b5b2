#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <utility>

#include "redislock/detail/recipe/periodic_attempt.hpp"
#include "sim/host.hpp"
#include "sim/registry.hpp"

namespace redislock::sim {

// A thread that calls run_once() with Every again and again, and checks each answer against the
// servers' clocks. It works out periods by itself, from what the manual says. Used under the
// ClientLock.
class PeriodicJob {
 public:
  PeriodicJob(Host& host, Ledger& ledger, const Scenario& scenario, Registry& registry)
      : host_(host),
        ledger_(ledger),
        scenario_(scenario),
        registry_(registry),
        random_(host.world.random.split()),
        timer_(registry.state->runtime) {
    rest();
  }

  // A wait or a run may be longer than what is left of the simulation.
  void hurry() {
    if (hold_) {
      timer_.set(host_.now() + 1us, [this] { finish(); });
    } else if (is_waiting_ && ledger_.phase >= Ledger::Phase::settled) {
      is_owed_skip_ = false;
      attempt_->cancel();
    }
  }
  bool has_ended() const noexcept { return !is_calling_; }

 private:
  void rest() {
    is_calling_ = false;
    const Span longest = std::min(4 * period_, scenario_.lease);
    timer_.set(host_.now() + random_.up_to(longest) + 1ms, [this] { ask(); });
  }

  // The clocks of a quorum drift apart by seconds, so there the rules of the settled phase, which
  // are exact, do not apply.
  bool is_exact() const noexcept {
    return ledger_.phase == Ledger::Phase::settled && scenario_.layout != Layout::quorum;
  }

  void ask() {
    if (ledger_.phase == Ledger::Phase::over) return;
    is_calling_ = is_waiting_ = true;
    detail::Terms terms = registry_.state->settings.defaults;
    terms.wait = random_.one_of<Span>({0s, period_, random_.scale(1ms, period_)});
    if (!is_calm() && random_.one_in(4)) {
      terms.return_by = host_.steady_now() + random_.scale(100us, scenario_.lease);
    }
    expect(terms.wait);
    attempt_ = std::make_shared<detail::PeriodicAttempt>(
        registry_.state, registry_.target_named("periodic"), terms,
        detail::Periods(Every{period_, scenario_.period_offset}));
    attempt_->start([this, deadline = terms.return_by](const detail::Acquirer::Result& result) {
      if (host_.has_missed(deadline)) ledger_.report("deadline", "a periodic call ends too late");
      on_result(result);
    });
  }

  // A caller that comes early by no more than its wait, a quarter of a period and a minute is owed
  // the next period. Any other is told at once of a success in the present one.
  void expect(Span wait) {
    const Span allowance = std::min<Span>({wait, period_ / 4, 1min});
    const Span margin = 2ms + 32 * scenario_.latency + allowance / 50;
    called_ = ledger_.fleet.server_clocks().first;
    means_ = called_ + (is_exact() ? std::max(allowance - margin, Span()) : Span());
    is_owed_skip_ = is_exact() && is_remembered(end_of_period(called_)) &&
                    end_of_period(called_) > called_ + allowance + margin;
    if (!is_owed_skip_) return;
    timer_.set(host_.now() + scenario_.io_timeout + margin, [this] {
      if (is_owed_skip_) ledger_.report("right_period", "a caller waits although it is not early");
    });
  }

  void on_result(const detail::Acquirer::Result& result) {
    is_waiting_ = false;
    if (std::exchange(is_owed_skip_, false) && !attempt_->was_done_before()) {
      ledger_.report("right_period", "a caller that is not early is not told of a success");
    }
    if (!result.holds.empty()) return run(result.holds.all().front());
    if (result.failure && result.failure.code != Errc::unavailable &&
        result.failure.code != Errc::lost) {
      ledger_.report("unexpected_error", result.failure.message);
    }
    const auto excuses_skip = [this](const FleetRecord::Success& success) {
      return success.period_end + 1ms > means_;
    };
    if (attempt_->was_done_before() &&
        std::ranges::none_of(ledger_.fleet.successes, excuses_skip)) {
      ledger_.report("no_period_skipped", "a job that is due is said to be done");
    }
    rest();
  }

  // If a period ended during the call, only the library knows on which side it got the lock.
  void run(std::shared_ptr<detail::Hold> hold) {
    const Span end = attempt_->period_end();
    host_.world.trace("client {} periodic: runs for the period until {}", host_.client, end / 1ms);
    if (end != end_of_period(end - 1ms) || end < end_of_period(called_) ||
        end > end_of_period(ledger_.fleet.server_clocks().second)) {
      ledger_.report("right_period", "a run belongs to a period in which it did not get the lock");
    }
    // A paused client may hear of a grant that has run out since.
    if (is_remembered(end) && hold->check()) {
      ledger_.report("once_a_period", "a job that has succeeded runs again");
    }
    hold_ = std::move(hold);
    const Span length =
        is_calm() ? 1us : random_.scale(1us, 2 * std::min(period_, scenario_.lease));
    timer_.set(host_.now() + length, [this] { finish(); });
  }

  void finish() {
    const std::shared_ptr<detail::Hold> hold = std::exchange(hold_, nullptr);
    if (random_.one_in(4)) {
      ledger_.fleet.last_failed_run = hold->claim().value();
      return hold->unlock([this](UnlockStatus) { rest(); });
    }
    auto& success =
        ledger_.fleet.successes.emplace_back(FleetRecord::Success{attempt_->period_end()});
    attempt_->succeed(*hold, [this, &success](UnlockStatus status) {
      success.is_confirmed = status == UnlockStatus::released;
      rest();
    });
  }

  Span end_of_period(Span clock) const noexcept {
    return scenario_.period_offset + ((clock - scenario_.period_offset) / period_ + 1) * period_;
  }

  // Whether the servers must know of a success in the period that has this end.
  bool is_remembered(Span period_end) const {
    const FleetRecord& fleet = ledger_.fleet;
    return std::any_of(
        fleet.successes.begin() + static_cast<std::ptrdiff_t>(fleet.excused_successes),
        fleet.successes.end(), [period_end](const FleetRecord::Success& success) {
          return success.is_confirmed && success.period_end == period_end;
        });
  }

  bool is_calm() const noexcept { return ledger_.phase != Ledger::Phase::faults; }

  Host& host_;
  Ledger& ledger_;
  const Scenario& scenario_;
  Registry& registry_;
  Random random_;
  const Span period_ = scenario_.period;
  detail::Timer timer_;
  std::shared_ptr<detail::PeriodicAttempt> attempt_;
  std::shared_ptr<detail::Hold> hold_;  // while the job runs
  Span called_{};                       // by the slowest server's clock
  Span means_{};  // only a success in a period that lasts beyond this excuses a skip
  bool is_calling_ = false, is_waiting_ = false, is_owed_skip_ = false;
};

}  // namespace redislock::sim
