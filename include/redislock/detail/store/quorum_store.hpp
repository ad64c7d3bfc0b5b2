#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "redislock/detail/base/backoff.hpp"
#include "redislock/detail/runtime/runtime.hpp"
#include "redislock/detail/store/quorum_inspection.hpp"
#include "redislock/detail/store/store.hpp"

namespace REDISLOCK_NAMESPACE::detail {

// Redlock: asks independent stores at once and goes by their majority. The members cannot agree on
// an order, so writers ignore the queue. They still enter it, which holds back later readers.
//
// If a majority has answered a request for a lock but disagrees, the rest get 50 ms. Without a
// majority by then, the lock is released on the members that granted it. The rest get half of
// `io_timeout` if they decide whether a release found the hold, whether a job has succeeded, who
// the readers are, or who the owner is. If they stay silent, an inspection reports the owner that
// most members name.
class QuorumStore final : public Store {
 public:
  QuorumStore(Runtime& runtime, std::vector<std::unique_ptr<Store>> stores) : runtime_(runtime) {
    for (auto& store : stores) members_.push_back({std::move(store)});
  }

  void submit(Call call, Done done) override {
    runtime_.assert_locked();
    if (call.claim->access().mode == Access::Mode::permit) {
      // Different majorities could each count N holders of their own.
      return runtime_.defer([done = std::move(done)] {
        done({{Errc::unsupported, "a semaphore cannot be made safe on a quorum"}});
      });
    }
    adapt_for_members(call);
    if (!call.gives_token()) return ask_all(call, std::move(done));
    ask_all(call, [this, call, done = std::move(done)](Outcome&& outcome) {
      if (!outcome.held) return done(std::move(outcome));
      record_token(call, outcome, done);
    });
  }

  void diagnose(const Call& probe, Diagnosed done) override {
    diagnose_from(0, probe, {}, std::move(done));
  }

  // The members share their connection settings, and with them this time.
  Time last_setup_answer() const noexcept override {
    return members_.front().store->last_setup_answer();
  }

  std::string name() const override {
    std::string names;
    for (const Member& member : members_)
      names += (names.empty() ? "" : ",") + member.store->name();
    return "the quorum " + names;
  }

 private:
  // How long a member that could still grant a lock is waited for, once a majority has answered.
  static constexpr Span grace = millis(50);

  struct Member {
    std::unique_ptr<Store> store;
    Time silent_since = never;
    bool misconfigured = false;  // by its last outcome
  };

  // Stands in for a waiter towards the members.
  struct MemberWaiter final : Waiter {
    explicit MemberWaiter(Waiter& waiter) noexcept : original(waiter) {}
    void wake(Reason /*reason*/) override {}
    Waiter& original;        // valid while is_waiting
    Backoff backoff{grace};  // for the pauses after split votes
  };
  struct WaitState final : Waiter::StoreState {
    explicit WaitState(Waiter& original) : waiter(std::make_shared<MemberWaiter>(original)) {}
    ~WaitState() override { waiter->is_waiting = false; }
    const std::shared_ptr<MemberWaiter> waiter;
  };

  // The members' queues differ, so they give no turns or hand-overs, and their waiters are not
  // shown.
  static void adapt_for_members(Call& call) {
    if (auto* inspect = std::get_if<op::Inspect>(&call.step)) inspect->with_waiters = false;
    if (auto* release = std::get_if<op::Release>(&call.step)) release->offer = {};
    auto* acquire = std::get_if<op::Acquire>(&call.step);
    if (acquire == nullptr) return;
    acquire->passes_waiters = call.claim->access().exclusive();
    acquire->only_polls = true;
    acquire->offer = {};
    if (!acquire->waiter) return;
    Waiter& waiter = *acquire->waiter;
    waiter.may_be_queued = true;
    if (!waiter.store_state) waiter.store_state = std::make_unique<WaitState>(waiter);
    acquire->waiter = static_cast<WaitState&>(*waiter.store_state).waiter;
  }

  // One call to all members. Decides as soon as the answers allow it.
  class Vote : public std::enable_shared_from_this<Vote> {
   public:
    Vote(QuorumStore& quorum, const Call& call, Done done)
        : quorum_(quorum),
          call_(call),
          started_(quorum.runtime_.now()),
          done_(std::move(done)),
          outcomes_(quorum.members_.size()),
          timer_(quorum.runtime_) {}

    void count(std::size_t member, Outcome outcome) {
      if (!done_) return outcome.held ? on_late_grant() : void();
      ++(outcome.failure ? failed_ : outcome.held ? yes_ : no_);
      if (outcome.marked) ++marked_;
      outcomes_[member] = std::move(outcome);
      if (quorum_.members_[member].misconfigured) return fail();
      if (takes() && awaits_misconfigured()) return;
      if (support_for(*outcomes_[member], same_holders) >= majority()) return finish(merged(true));
      if (no_ + majority() > size() && !awaits_mark()) return refuse();
      if (yes_ + no_ + pending() < majority()) return fail();
      if (yes_ + no_ < majority()) return;
      // A split vote neither confirms an existing hold nor proves it lost, so every answer counts.
      if (call_.must_survive() && !call_.is<op::Acquire>()) {
        return pending() > 0 ? void() : fail();
      }
      const auto* release = call_.as<op::Release>();
      if (pending() == 0 || (release != nullptr && !release->is_reported)) return settle();
      timer_.set(end_of_grace(), [self = shared_from_this()] { self->settle(); });
    }

   private:
    std::size_t size() const noexcept { return outcomes_.size(); }
    std::size_t majority() const noexcept { return size() / 2 + 1; }
    std::size_t pending() const noexcept { return size() - yes_ - no_ - failed_; }
    bool takes() const noexcept { return call_.is<op::Acquire, op::Adopt>(); }
    MemberWaiter* waiter() const noexcept {
      const auto* acquire = call_.as<op::Acquire>();
      return acquire != nullptr ? static_cast<MemberWaiter*>(acquire->waiter.get()) : nullptr;
    }

    // A member that lags may still show a writer where there are readers now, name a former owner,
    // or show the present owner's former label.
    static bool same_mode(const Inspected& one, const Inspected& other) noexcept {
      return (one.sharers > 0) == (other.sharers > 0);
    }
    static bool same_owner(const Inspected& one, const Inspected& other) noexcept {
      return one.owner == other.owner;
    }
    static bool same_holders(const Inspected& one, const Inspected& other) noexcept {
      const auto same_party = [](const Party& a, const Party& b) {
        return a.owner == b.owner && a.label == b.label &&
               a.duration.has_value() == b.duration.has_value();
      };
      return same_owner(one, other) && one.finished == other.finished && one.waits == other.waits &&
             std::is_permutation(one.holders.begin(), one.holders.end(), other.holders.begin(),
                                 other.holders.end(), same_party);
    }

    // Counts the members that said yes. For an inspection, they must also have found the `same`,
    // and for a list of readers, the same readers.
    std::size_t support_for(const Outcome& answer,
                            bool (&same)(const Inspected&, const Inspected&)) const noexcept {
      const auto agrees = [&](const std::optional<Outcome>& other) {
        if (!other || !other->held) return false;
        if (other->readers) return ReaderList::same(other->readers, answer.readers);
        return !other->info || (answer.info && same(*other->info, *answer.info));
      };
      return static_cast<std::size_t>(std::count_if(outcomes_.begin(), outcomes_.end(), agrees));
    }

    // A member that reported a bad configuration must reconnect before it can report that again.
    // The other members answer sooner, so the vote waits for it, or the mistake would go unseen.
    bool awaits_misconfigured() const noexcept {
      for (std::size_t i = 0; i < size(); ++i) {
        if (!outcomes_[i] && quorum_.members_[i].misconfigured) return true;
      }
      return false;
    }

    // True while some members have found a mark and those yet to answer could make them a majority.
    // A minority is not enough, because a member that got the release late also drops the mark
    // late.
    bool awaits_mark() const noexcept {
      return marked_ > 0 && marked_ < majority() && marked_ + pending() >= majority();
    }

    // When to stop waiting for the members that have not answered. A refused acquisition asks again
    // soon, so it waits briefly. The other results are final for their callers, so those votes wait
    // longer. The wait counts from when a member fell silent, so it may already be over.
    Time end_of_grace() const {
      const Time now = quorum_.runtime_.now();
      const bool is_final = call_.is<op::Release, op::Inspect, op::ListReaders>() || awaits_mark();
      const Span wait = is_final ? call_.timeout / 2 : grace;
      Time end{};
      for (std::size_t i = 0; i < size(); ++i) {
        if (!outcomes_[i])
          end = std::max(end, std::min(quorum_.members_[i].silent_since, now) + wait);
      }
      // However late the members came to differ, the vote ends within the caller's `io_timeout`.
      return is_final ? std::min(end, after(started_, wait)) : end;
    }

    // Ends a vote in which a majority has answered but disagrees. An acquisition is refused. For
    // other calls the key counts as held, because the silent members may have it too.
    void settle() { takes() ? refuse() : finish(merged(true)); }

    void refuse() { finish(refusal()); }

    Outcome refusal() {
      Outcome outcome = merged(false);
      // Retiring a value also removes its queue entries, and a writer needs those to hold back
      // readers. So a waiter retires only when it knows of a grant. Whatever a silent member may
      // have granted is released when the wait or the hold ends.
      outcome.retire = waiter() == nullptr ? takes() && no_ < size() : yes_ > 0;
      if (waiter() == nullptr || !outcome.retire) return outcome;
      // Rivals that split the vote all release their part. Random pauses let one of them win next.
      // The pauses grow, because a member that lacks the holder's key grants every request.
      waiter()->backoff.set_ceiling(call_.as<op::Acquire>()->next_attempt_in);
      outcome.retry_after = std::min(outcome.retry_after, waiter()->backoff.next(grace));
      return outcome;
    }

    // A member has granted the lock after the vote was decided. A waiter that was refused gives
    // that grant back now. If it kept it until its next poll, its rivals might find no majority.
    void on_late_grant() {
      if (waiter() == nullptr || !waiter()->is_waiting || call_.claim->is_given_up) return;
      ++yes_;
      waiter()->original.amend_refusal(refusal());
    }

    Outcome merged(bool yes) {
      Outcome result{.held = yes};
      result.marked = marked_ >= majority();
      // Members that were outvoted keep the waiter's entry, and its requests may still reach them.
      result.may_be_queued = call_.is<op::Acquire>();
      std::array<std::size_t, 3> best_support{};
      std::vector<ReaderList::Ptr> reader_lists;
      QuorumFindings findings{.answers = yes_ + no_, .majority = majority()};
      for (std::optional<Outcome>& outcome : outcomes_) {
        if (!outcome) continue;
        // A member that ran the release twice finds nothing the second time. The caller needs to
        // know of the first run, or it would report the hold as lost.
        if (call_.is<op::Release>() && !outcome->failure)
          result.failure.effect = std::max(result.failure.effect, outcome->failure.effect);
        result.token = std::max(result.token, outcome->token);
        result.retry_after = std::min(result.retry_after, outcome->retry_after);
        // One of the members that hold the lock had the last mark, and its clock is past that.
        result.clock = std::max(result.clock, outcome->clock);
        if (outcome->readers) reader_lists.push_back(outcome->readers);
        result.presence.resize(std::max(result.presence.size(), outcome->presence.size()));
        for (std::size_t i = 0; i < outcome->presence.size(); ++i)
          result.presence[i] = std::max(result.presence[i], outcome->presence[i]);
        if (!outcome->info) continue;
        findings.held.push_back(outcome->info.get());
        const std::array support{support_for(*outcome, same_mode),
                                 support_for(*outcome, same_owner),
                                 support_for(*outcome, same_holders)};
        if (support <= best_support) continue;
        best_support = support;
        result.info = outcome->info;
      }
      if (!reader_lists.empty()) result.readers = ReaderList::merge(reader_lists, majority());
      if (result.info) result.info = findings.join(*result.info);
      return result;
    }

    void fail() {
      Failure failure{Errc::unavailable, "no majority of the quorum"};
      if (yes_ > 0 || pending() > 0) failure.effect = Effect::partial;
      std::size_t lasting = 0;
      Errc lasting_code{};
      for (const std::optional<Outcome>& outcome : outcomes_) {
        if (!outcome || !outcome->failure) continue;
        failure.message += "; " + outcome->failure.message;
        failure.effect = std::max(failure.effect, outcome->failure.effect);
        failure.grants_resume = std::max(failure.grants_resume, outcome->failure.grants_resume);
        failure.waited_for_start |= outcome->failure.waited_for_start;
        if (outcome->failure.transient) continue;
        ++lasting;
        failure.never_reached |= outcome->failure.never_reached;
        if (lasting_code != Errc::invalid_argument) lasting_code = outcome->failure.code;
      }
      failure.transient = lasting + majority() <= size() && lasting_code != Errc::invalid_argument;
      if (!failure.transient) failure.code = lasting_code;
      failure.never_reached &= failure.code == Errc::unavailable;
      finish({std::move(failure)});
    }

    void finish(Outcome outcome) {
      timer_.cancel();
      std::exchange(done_, nullptr)(std::move(outcome));
    }

    QuorumStore& quorum_;
    const Call call_;
    const Time started_;
    Done done_;
    std::vector<std::optional<Outcome>> outcomes_;
    std::size_t yes_ = 0, no_ = 0, failed_ = 0;
    std::size_t marked_ = 0;  // those of the refusals that report a mark
    Timer timer_;
  };

  void ask_all(const Call& call, Done done) {
    const auto vote = std::make_shared<Vote>(*this, call, std::move(done));
    for (std::size_t i = 0; i < members_.size(); ++i) {
      members_[i].silent_since = std::min(members_[i].silent_since, runtime_.now());
      members_[i].store->submit(call, [this, vote, i](Outcome&& outcome) {
        if (!outcome.failure) members_[i].silent_since = never;
        members_[i].misconfigured = outcome.failure.code == Errc::invalid_argument;
        vote->count(i, std::move(outcome));
      });
    }
  }

  // Writes the chosen token to a majority. The next holder's majority overlaps that one, so its
  // token will be larger.
  void record_token(Call call, const Outcome& granted, Done done) {
    call.step = op::Fence{granted.token};
    call.note = nullptr;
    ask_all(call, [granted, done = std::move(done)](Outcome&& outcome) {
      outcome.token = granted.token;
      outcome.may_be_queued = granted.may_be_queued;
      outcome.retire = !outcome.held;
      if (outcome.failure)
        outcome.failure.effect = std::max(outcome.failure.effect, Effect::partial);
      done(std::move(outcome));
    });
  }

  void diagnose_from(std::size_t member, const Call& probe, std::vector<ServerReport> reports,
                     Diagnosed done) {
    if (member == members_.size()) return done(std::move(reports), {});
    members_[member].store->diagnose(
        probe, [this, member, probe, reports = std::move(reports), done = std::move(done)](
                   const std::vector<ServerReport>& more, const Failure& /*none*/) mutable {
          reports.insert(reports.end(), more.begin(), more.end());
          diagnose_from(member + 1, probe, std::move(reports), std::move(done));
        });
  }

  Runtime& runtime_;
  std::vector<Member> members_;
};

}  // namespace REDISLOCK_NAMESPACE::detail
