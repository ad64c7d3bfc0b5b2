#pragma once

#include <condition_variable>
#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "redislock/detail/recipe/group_member.hpp"
#include "redislock/detail/recipe/serve_term.hpp"

namespace REDISLOCK_NAMESPACE::detail {

// The threads behind a Balancer: one for each term that its GroupMember begins, and a supervisor
// that starts and joins those, which cannot be done under the ClientLock. Thread-safe.
class BalancerThreads final : private GroupMember::Work {
 public:
  // Throws Error if the supervisor cannot start. Call end() before dropping the result.
  static std::shared_ptr<BalancerThreads> start(const EntryRef& group, const Entries& names,
                                                TermFunction work) {
    names.registry().prepare();
    std::shared_ptr<BalancerThreads> threads(new BalancerThreads(group, names, std::move(work)),
                                             DeleteUnlessInherited());
    try {
      threads->supervisor_ = start_thread("redislock-share", [threads] { threads->supervise(); });
    } catch (const std::system_error& error) {
      throw Error(Errc::unavailable,
                  std::string("cannot start the balancer's thread: ") + error.what());
    }
    const ClientLock lock(threads->runtime());
    threads->member_->start();
    return threads;
  }

  // Stops all terms, and waits for them unless the caller is one.
  void end() {
    if (forked()) return abandon(this);
    runtime().await<UnlockStatus>([this](const Hold::Unlocked& done) { member_->end(done); });
    std::unique_lock lock(mutex_);
    has_ended_ = true;
    changed_.notify_one();
    lock.unlock();
    served_by_this_thread() == this ? supervisor_.detach() : supervisor_.join();
  }

  std::vector<std::string> held() const {
    if (forked()) return {};
    std::unique_lock lock(mutex_);
    const std::map<std::size_t, Term> terms = terms_;
    lock.unlock();
    std::vector<std::string> names;
    for (const auto& [name, term] : terms) {
      if (!term.stop.stop_requested() && term.state->valid()) {
        names.emplace_back(names_.all()[name]->name());
      }
    }
    return names;
  }

  bool forked() const noexcept { return registry().forked(); }

 private:
  struct Term {
    std::shared_ptr<LeaseState> state;
    std::stop_source stop{};
  };

  BalancerThreads(const EntryRef& group, const Entries& names, TermFunction work)
      : group_(group), names_(names), work_(std::move(work)) {
    std::vector<Target> targets;
    for (const EntryRef& entry : names.all()) targets.push_back({&entry->queue, entry->key});
    GroupMember::Work& terms = *this;
    member_ = std::make_shared<GroupMember>(registry().state(), Target{&group->queue, group->key},
                                            targets, terms);
  }

  // The balancer whose work the calling thread runs, or null. It is never reset, because the
  // destructor of a user's thread_local variable may still destroy the balancer.
  static const BalancerThreads*& served_by_this_thread() noexcept {
    thread_local const BalancerThreads* balancer = nullptr;
    return balancer;
  }

  RegistryCore& registry() const noexcept { return names_.registry(); }
  Runtime& runtime() const noexcept { return registry().runtime(); }

  void begin(std::size_t name, std::shared_ptr<Hold> hold) override {
    const std::lock_guard lock(mutex_);
    terms_.emplace(name, Term{std::make_shared<LeaseState>(Entries(names_.all()[name]),
                                                           Holds(std::move(hold)))});
    to_start_.push(name);
    changed_.notify_one();
  }

  // The token's callbacks are the user's, so a worker stops it, as it does that of lost().
  void stop(std::size_t name) override {
    const std::lock_guard lock(mutex_);
    runtime().post(WorkerKind::loss_signal,
                   [stop = terms_.at(name).stop]() mutable { stop.request_stop(); });
  }

  void supervise() {
    std::map<std::size_t, LibraryThread> threads;
    std::unique_lock lock(mutex_);
    while (!has_ended_ || !terms_.empty()) {
      if (to_start_.empty() && to_join_.empty()) {
        changed_.wait(lock);
        continue;
      }
      const bool starts = to_join_.empty();
      const std::size_t name = starts ? to_start_.pop() : to_join_.pop();
      const Term term = terms_.at(name);
      lock.unlock();
      if (starts) {
        threads[name] = start_term(name, term);
      } else {
        if (threads[name].joinable()) threads[name].join();
        threads.erase(name);
        report_finished(name);
      }
      lock.lock();
    }
  }

  LibraryThread start_term(std::size_t name, const Term& term) {
    try {
      return start_thread("redislock-work", [this, name, term] {
        served_by_this_thread() = this;
        serve_term(term.state, work_, term.stop, "the balancer's work");
        ask_to_be_joined(name);
      });
    } catch (const std::system_error& error) {
      registry().warn(
          names_.all()[name]->key->text,
          std::string("cannot start a thread for the balancer's work: ") + error.what());
      term.state->unlock();
      ask_to_be_joined(name);
      return {};
    }
  }

  void ask_to_be_joined(std::size_t name) {
    const std::lock_guard lock(mutex_);
    to_join_.push(name);
    changed_.notify_one();
  }

  // Both sides forget the term in one step, so stop() always finds the term that it means.
  void report_finished(std::size_t name) {
    const ClientLock client_lock(runtime());
    member_->finished(name);
    const std::lock_guard lock(mutex_);
    terms_.erase(name);
  }

  const EntryRef group_;
  const Entries names_;
  const TermFunction work_;
  std::shared_ptr<GroupMember> member_;
  LibraryThread supervisor_;
  mutable std::mutex mutex_;  // guards the rest; it is taken after the ClientLock
  std::condition_variable changed_;
  std::map<std::size_t, Term> terms_;  // by the name's position
  Fifo<std::size_t> to_start_, to_join_;
  bool has_ended_ = false;
};

}  // namespace REDISLOCK_NAMESPACE::detail
