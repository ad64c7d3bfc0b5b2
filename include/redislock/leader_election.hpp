#pragma once

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>

#include "redislock/redis_lock.hpp"

namespace redislock {

// Campaigns on its own thread, through outages, and runs `lead` there once for each term. The token
// stops on loss, resign() or destruction; `lead` must then return, and only then is the key
// released. A leader that is cut off is stopped a fifth of a lease before a successor can start. If
// `lead` returns or throws by itself, the term ends too. Closing the registry ends the campaign.
//
// Thread safety: any threads may call it at once, `lead` included, except to move or destroy it.
class LeaderElection {
 public:
  using Lead = std::function<void(const Lease&, std::stop_token)>;

  [[nodiscard]] LeaderElection(RedisLock lock, Lead lead) {
    if (!lead) throw Error(Errc::invalid_argument, "a leader election needs a function to run");
    lock.entry()->registry().prepare();
    campaign_ = std::make_shared<Campaign>(std::move(lock), std::move(lead));
    thread_ = std::make_unique<std::thread>(
        detail::start_thread("redislock-lead", [campaign = campaign_] { campaign->run(); }));
  }
  LeaderElection(LeaderElection&&) noexcept = default;

  // Stops the term, and waits for `lead` to return and the key to be released.
  ~LeaderElection() {
    if (!campaign_) return;
    if (campaign_->forked()) {
      detail::abandon(campaign_.get());
      detail::abandon(thread_.release());
      return;
    }
    campaign_->end.request_stop();
    if (thread_->get_id() == std::this_thread::get_id()) {
      thread_->detach();
    } else {
      thread_->join();
    }
  }

  [[nodiscard]] bool is_leader() const noexcept {
    if (!campaign_ || campaign_->forked()) return false;
    const Term term = campaign_->term();
    return term.tenure && !term.stop.stop_requested() && term.tenure->valid();
  }

  // Ends the current term, if any, and campaigns again from the back of the queue. Does not wait.
  void resign() noexcept {
    if (campaign_ && !campaign_->forked()) campaign_->term().stop.request_stop();
  }

 private:
  struct Term {
    std::shared_ptr<detail::Tenure> tenure{};
    std::stop_source stop{std::nostopstate};
  };

  class Campaign {
   public:
    Campaign(RedisLock lock, Lead lead) : lock_(std::move(lock)), lead_(std::move(lead)) {}

    void run() {
      detail::Terms terms = lock_.terms({.auto_renew = true});
      terms.notice = terms.lease / 5;
      while (!end.stop_requested()) {
        try {
          const Lease lease(detail::acquire({lock_.entry()}, {}, terms, end.get_token()));
          if (lease) serve(lease);
        } catch (const Error& error) {
          if (error.code() == Errc::closed) return;
          warn_of(error);
        }
        pause();
      }
    }

    Term term() const {
      const std::lock_guard lock(mutex_);
      return term_;
    }
    bool forked() const noexcept { return registry().forked(); }

    std::stop_source end;

   private:
    detail::RegistryCore& registry() const noexcept { return lock_.entry()->registry(); }

    void serve(const Lease& lease) {
      last_warning_.clear();
      std::stop_source stop;
      const auto stop_term = [&stop] { stop.request_stop(); };
      const std::stop_callback on_end(end.get_token(), stop_term);
      const std::stop_callback on_loss(lease.lost(), stop_term);
      set_term({lease.tenure_, stop});
      try {
        if (!stop.stop_requested()) lead_(lease, stop.get_token());
      } catch (const std::exception& error) {
        registry().warn(lock_.key(), "the leader threw " + detail::quote(error.what()));
      } catch (...) {
        registry().warn(lock_.key(), "the leader threw an exception");
      }
      stop_term();
      set_term({});
    }

    void set_term(Term term) {
      const std::lock_guard lock(mutex_);
      std::swap(term_, term);
    }

    // Nobody receives the campaign's errors, so a wrong password would otherwise go unseen.
    void warn_of(const Error& error) {
      if (std::exchange(last_warning_, error.what()) == error.what()) return;
      registry().warn(lock_.key(), "the campaign goes on after: " + last_warning_);
    }

    // Long enough for a rival that only polls to get its turn.
    void pause() const {
      const detail::Span poll = registry().session()->settings.retry_interval;
      std::mutex mutex;
      std::unique_lock lock(mutex);
      std::condition_variable_any().wait_for(
          lock, end.get_token(), 2 * std::min(poll, detail::millis(125)), [] { return false; });
    }

    const RedisLock lock_;
    const Lead lead_;
    std::string last_warning_;
    mutable std::mutex mutex_;
    Term term_;
  };

  std::shared_ptr<Campaign> campaign_;
  std::unique_ptr<std::thread> thread_;
};

}  // namespace redislock
