#pragma once

#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <system_error>
#include <thread>
#include <utility>

#include "redislock/detail/handle/acquire_call.hpp"
#include "redislock/detail/recipe/serve_term.hpp"
#include "redislock/detail/recipe/term_rules.hpp"

namespace REDISLOCK_NAMESPACE::detail {

// The loop behind a LeaderElection: on a thread of its own it acquires the lock, runs the leader's
// function, unlocks, and begins again. Thread-safe.
class Campaign {
 public:
  // Throws Error if the thread cannot start. Call end() before dropping the result.
  static std::shared_ptr<Campaign> start(const Entries& entries, TermFunction lead,
                                         const std::string& label) {
    entries.registry().prepare();
    std::shared_ptr<Campaign> campaign(new Campaign(entries, std::move(lead), checked_label(label)),
                                       DeleteUnlessInherited());
    try {
      const std::lock_guard lock(campaign->mutex_);
      campaign->thread_ = start_thread("redislock-lead", [campaign] { campaign->run(); });
    } catch (const std::system_error& error) {
      throw Error(Errc::unavailable,
                  std::string("cannot start the election's thread: ") + error.what());
    }
    return campaign;
  }

  // Stops the term, and waits for the thread unless it is the caller.
  void end() {
    if (forked()) return abandon(this);
    ended_.request_stop();
    std::unique_lock lock(mutex_);
    LibraryThread thread = std::move(thread_);
    lock.unlock();
    thread.get_id() == std::this_thread::get_id() ? thread.detach() : thread.join();
  }

  bool is_leader() const noexcept {
    if (forked()) return false;
    const Term term = this->term();
    return term.state && !term.stop.stop_requested() && term.state->valid();
  }

  void resign() noexcept {
    if (!forked()) term().stop.request_stop();
  }

  bool forked() const noexcept { return registry().forked(); }

 private:
  struct Term {
    std::shared_ptr<LeaseState> state{};
    std::stop_source stop{std::nostopstate};
  };

  Campaign(const Entries& entries, TermFunction lead, Label label)
      : entries_(entries), lead_(std::move(lead)), label_(std::move(label)) {}

  RegistryCore& registry() const noexcept { return entries_.registry(); }

  void run() {
    const std::stop_callback on_close(registry().closing(), [this] { ended_.request_stop(); });
    Terms terms = terms_for_a_term(registry().settings());
    terms.label = label_;
    while (!ended_.stop_requested()) {
      try {
        if (const auto state = acquire(entries_, {}, terms, ended_.get_token())) serve(state);
      } catch (const Error& error) {
        if (error.code() == Errc::closed) return;
        warn_of(error);
      }
      await_stop(ended_.get_token(), pause_between_terms(registry().settings()));
    }
  }

  void serve(const std::shared_ptr<LeaseState>& state) {
    last_warning_.clear();
    std::stop_source stop;
    const std::stop_callback on_end(ended_.get_token(), [&stop] { stop.request_stop(); });
    set_term({state, stop});
    serve_term(state, lead_, stop, "the leader");
    set_term({});
  }

  Term term() const {
    const std::lock_guard lock(mutex_);
    return term_;
  }
  void set_term(Term term) {
    const std::lock_guard lock(mutex_);
    std::swap(term_, term);
  }

  // No caller receives the campaign's errors, so a wrong password would otherwise go unseen.
  void warn_of(const Error& error) {
    if (std::exchange(last_warning_, error.what()) == error.what()) return;
    registry().warn(entries_.first()->key->text, "the campaign goes on after: " + last_warning_);
  }

  const Entries entries_;
  const TermFunction lead_;
  const Label label_;
  std::stop_source ended_;
  std::string last_warning_;  // used by the campaign's thread alone
  mutable std::mutex mutex_;  // guards the next two
  LibraryThread thread_;
  Term term_;
};

}  // namespace REDISLOCK_NAMESPACE::detail
