#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "redislock/detail/machine/acquisition.hpp"
#include "redislock/detail/recipe/member_label.hpp"
#include "redislock/detail/recipe/term_rules.hpp"

namespace REDISLOCK_NAMESPACE::detail {

// The decisions of one Balancer. Its membership is a read hold on the group's name, whose label
// says which names it has. It polls the labels of all members, works out its share, gives up the
// names that are not in it, and waits for those that are. Each name is an ordinary lock, so members
// that disagree cost time but never exclusion. Used under the ClientLock.
class GroupMember final : public Machine {
 public:
  // Works on the names, which it knows by their positions. It is called under the ClientLock, and
  // not after end().
  class Work {
   public:
    // When the work is over, for any reason, it must unlock the hold and then call finished().
    virtual void begin(std::size_t name, std::shared_ptr<Hold> hold) = 0;
    virtual void stop(std::size_t name) = 0;

   protected:
    ~Work() = default;
  };

  // The targets' queues must live until end(), and until all work has finished.
  GroupMember(std::shared_ptr<RegistryState> registry, Target group,
              const std::vector<Target>& names, Work& work)
      : Machine(std::move(registry)), group_(std::move(group)), work_(work), timer_(runtime()) {
    group_.access = shared_access;
    for (const Target& target : names) list_.push_back(names_.emplace_back(runtime(), target).id);
    sort_ids(list_);
    list_id_ = MemberLabel::id_of_list(list_);
  }

  void start() {
    join_registry();
    join();
  }

  void finished(std::size_t index) {
    Name& name = names_[index];
    name.hold = nullptr;
    name.is_stopping = name.is_expected_back = false;
    name.overdue.cancel();
    pause_before_asking(index);
  }

  // Stops all work and leaves the group. `done` may be empty, and follows within io_timeout. It may
  // be called more than once.
  void end(const Hold::Unlocked& done = nullptr) {
    if (!std::exchange(has_ended_, true)) {
      timer_.cancel();
      leave_registry();
      if (joining_) joining_->cancel();
      for (std::size_t index = 0; index < names_.size(); ++index) {
        names_[index].is_in_share = false;
        tend(index);
      }
    }
    if (membership_) return std::exchange(membership_, nullptr)->unlock(done);
    if (done) done(UnlockStatus::not_owner);
  }

 private:
  // A change is noticed within the slow pause, which leaves the rest of 3 s for the moves. More
  // changes often follow one, so the pause is short for a while.
  static constexpr Span slow_pause = millis(1'500), fast_pause = millis(400);
  static constexpr Span fast_for = millis(2'000);
  // A poll costs the server a step for each member, so the members of a huge group poll less often.
  static constexpr Span pause_per_member = millis(4);
  static constexpr Span time_to_stop = millis(10'000);  // before a warning

  struct Name {
    Name(Runtime& runtime, Target its_target)
        : target(std::move(its_target)), pause(runtime), overdue(runtime) {}
    bool is_held() const { return hold && hold->check(); }

    const Target target;
    const NameId id = id_of(target.key->name());
    bool is_in_share = false;
    // It has been held since it came into the share. That lasts between two terms, so that work
    // which returns by itself does not disturb the group.
    bool is_claimed = false;
    bool is_asking = false, is_stopping = false;
    bool is_expected_back = false;             // its work was told to stop, or has lost the lock
    std::shared_ptr<Acquisition> acquisition;  // the last one
    std::shared_ptr<Hold> hold;                // set until the work has finished
    Timer pause, overdue;
  };

  static void sort_ids(NameIds& ids) {
    std::sort(ids.begin(), ids.end());
    ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  }

  void on_phase(RegistryState::Phase /*phase*/) override { end(); }

  // ---- Membership ----

  void join() {
    Terms terms = registry_->settings.terms({.auto_renew = true}, forever);
    terms.max_hold = forever;
    terms.label = std::make_shared<const std::string>(published_ = label().text());
    joining_ = std::make_shared<Acquisition>(registry_, group_, terms);
    joining_->start([this](const Acquirer::Result& result) {
      if (has_ended_) return;
      if (result.failure.code == Errc::closed) return end();
      if (!result.holds.empty()) membership_ = result.holds.all().front();
      warn_of(result.failure);
      timer_.set(after(now(), membership_ ? Span::zero() : slow_pause), [this] { poll(); });
    });
  }

  // The others have taken over by now, so it keeps only what it still holds.
  void join_again() {
    if (membership_) std::exchange(membership_, nullptr)->unlock(nullptr);
    members_ = nullptr;
    for (std::size_t index = 0; index < names_.size(); ++index) {
      if (!names_[index].is_held()) set_in_share(index, false);
    }
    join();
  }

  MemberLabel label() const {
    MemberLabel label{.list_id = list_id_, .list = tells_list_ ? list_ : NameIds()};
    for (const Name& name : names_) {
      if (name.is_claimed) label.held.push_back(name.id);
    }
    sort_ids(label.held);
    return label;
  }

  // If this fails, the next poll finds the wrong label and tries again.
  void publish() {
    if (!membership_ || is_publishing_) return;
    std::string text = label().text();
    if (text == published_) return;
    is_publishing_ = true;
    membership_->set_label(std::make_shared<const std::string>(published_ = std::move(text)),
                           [this, self = shared_from_this()](const Failure& failure) {
                             is_publishing_ = false;
                             if (!failure) publish();
                           });
  }

  // ---- The group ----

  void poll() {
    if (!membership_ || !membership_->check()) return join_again();
    for (Name& name : names_) {
      if (name.hold && name.hold->failure().code == Errc::lost) expect_back(name);
    }
    const auto nobody = std::make_shared<Claim>(group_.key, shared_access, "");
    BoundedCall::run(registry_, registry_->call(nobody, op::ListReaders{members_}),
                     [this, self = shared_from_this(), sent = now()](const Outcome& outcome) {
                       if (has_ended_) return;
                       if (outcome.readers) on_members(outcome.readers);
                       if (!outcome.failure.transient) warn_of(outcome.failure);
                       timer_.set(after(sent, poll_pause()), [this] { poll(); });
                     });
  }

  Span poll_pause() const noexcept {
    const auto count = static_cast<Span::rep>(members_ ? members_->readers.size() : 0);
    return std::max(now() < after(changed_, fast_for) ? fast_pause : slow_pause,
                    pause_per_member * count);
  }

  void on_members(const ReaderList::Ptr& members) {
    const bool has_changed = !ReaderList::same(members, members_);
    members_ = members;
    const auto own = std::find_if(members->readers.begin(), members->readers.end(),
                                  [this](const auto& reader) { return is_own(reader); });
    const bool is_listed = own != members->readers.end();
    if (!is_publishing_ && (!is_listed || own->label != published_)) published_.clear();
    if (has_changed) changed_ = now();
    if (has_changed && is_listed) take_share(read_labels());
    if (!is_listed && now() > after(changed_, registry_->settings.defaults.lease)) {
      warn_of({Errc::unsupported, "Redis does not keep the label by which the group knows it"});
    }
    publish();
  }

  bool is_own(const ReaderList::Reader& reader) const noexcept {
    return reader.value == membership_->claim().value();
  }

  // The members in their order. A reader that is no Balancer is left out.
  struct Labels {
    std::vector<MemberLabel> all;
    std::size_t own = 0;
    NameIds claimed_elsewhere;
  };

  // The store's copy of this member's label may be behind, so what it knows itself counts. Of a
  // name that two claim, it knows whether it is the one that holds it.
  Labels read_labels() {
    Labels labels;
    NameIds held_here;
    NameIds& claimed_elsewhere = labels.claimed_elsewhere;
    for (const Name& name : names_) {
      if (name.is_claimed && name.is_held()) held_here.push_back(name.id);
    }
    sort_ids(held_here);
    for (const ReaderList::Reader& reader : members_->readers) {
      if (is_own(reader)) {
        labels.own = labels.all.size();
        labels.all.emplace_back();
      } else if (auto other = MemberLabel::read(reader.label)) {
        std::erase_if(other->held, [&](NameId id) { return has_id(held_here, id); });
        claimed_elsewhere.insert(claimed_elsewhere.end(), other->held.begin(), other->held.end());
        labels.all.push_back(std::move(*other));
      }
    }
    sort_ids(claimed_elsewhere);
    for (Name& name : names_) name.is_claimed &= !has_id(claimed_elsewhere, name.id);
    labels.all[labels.own] = label();
    return labels;
  }

  // A list can be long, so only one of the members that have it tells it: the first that offers to.
  // The others remember it for the moment in which that member leaves.
  void learn_lists(const Labels& labels) {
    std::map<NameId, NameIds> lists{{list_id_, list_}};
    const MemberLabel* teller = nullptr;
    for (const MemberLabel& member : labels.all) {
      if (!member.list.empty()) lists.try_emplace(member.list_id, member.list);
      if (!member.list.empty() && member.list_id == list_id_ && teller == nullptr) teller = &member;
      lists.insert(lists_.extract(member.list_id));
    }
    lists_ = std::move(lists);
    tells_list_ = teller == nullptr || teller == &labels.all[labels.own];
  }

  void take_share(Labels labels) {
    learn_lists(labels);
    std::vector<WorkerState> workers;
    for (MemberLabel& member : labels.all) {
      const auto list = lists_.find(member.list_id);
      if (list == lists_.end()) return;  // a member is about to tell it, or to run out
      workers.push_back({&list->second, std::move(member.held)});
    }
    const NameIds share = std::move(shares_of(workers)[labels.own]);
    // Each waiting name polls, so it asks for a name only once the other member has let go of it.
    for (std::size_t index = 0; index < names_.size(); ++index) {
      const NameId id = names_[index].id;
      set_in_share(index, has_id(share, id) && !has_id(labels.claimed_elsewhere, id));
    }
  }

  // ---- One name ----

  void set_in_share(std::size_t index, bool is_in_share) {
    Name& name = names_[index];
    name.is_claimed &= is_in_share;
    if (std::exchange(name.is_in_share, is_in_share) == is_in_share) return;
    runtime().defer([this, self = shared_from_this(), index] { tend(index); });
  }

  // Starts or stops what the name needs.
  void tend(std::size_t index) {
    Name& name = names_[index];
    if (name.is_in_share) {
      if (!name.hold && !name.is_asking && name.pause.time() == never) ask(index);
      return;
    }
    name.pause.cancel();
    if (name.is_asking) name.acquisition->cancel();
    if (!name.hold || std::exchange(name.is_stopping, true)) return;
    expect_back(name);
    work_.stop(index);
  }

  // Work that ignores its stop token keeps its name from moving or starting again.
  void expect_back(Name& name) {
    if (std::exchange(name.is_expected_back, true)) return;
    name.overdue.set(after(now(), time_to_stop), [this, &name] {
      registry_->emit(Event::Kind::warning, name.hold->claim(), {}, {}, {},
                      {Errc::unavailable, "the balancer's work has not returned " +
                                              std::to_string(time_to_stop / millis(1'000)) +
                                              " s after its stop token was stopped"});
    });
  }

  void ask(std::size_t index) {
    Name& name = names_[index];
    name.is_asking = true;
    name.acquisition = std::make_shared<Acquisition>(registry_, name.target,
                                                     terms_for_a_term(registry_->settings));
    name.acquisition->start([this, &name, index](const Acquirer::Result& result) {
      name.is_asking = false;
      warn_of(result.failure);
      if (result.holds.empty()) return pause_before_asking(index);
      name.hold = result.holds.all().front();
      name.is_claimed = name.is_in_share;
      work_.begin(index, name.hold);
      publish();
    });
  }

  void pause_before_asking(std::size_t index) {
    if (!names_[index].is_in_share) return;
    names_[index].pause.set(after(now(), pause_between_terms(registry_->settings)),
                            [this, index] { tend(index); });
  }

  // No caller receives these errors, so a wrong password would otherwise go unseen.
  void warn_of(const Failure& failure) {
    if (!failure || failure.code == Errc::closed) return;
    // Many names fail alike, and each one's message names it.
    const bool is_repeat = failure.code == last_warning_.first && now() < last_warning_.second;
    if (is_repeat) return;
    last_warning_ = {failure.code, after(now(), std::chrono::minutes(10))};
    registry_->emit(Event::Kind::warning, Claim(group_.key, shared_access, ""), {}, {}, {},
                    {failure.code, "the balancer goes on after: " + failure.message});
  }

  Target group_;
  Work& work_;
  std::deque<Name> names_;
  NameIds list_;
  NameId list_id_ = 0;
  bool has_ended_ = false;
  Timer timer_;                           // for the next poll
  std::pair<Errc, Time> last_warning_{};  // and until when one like it is left out

  std::shared_ptr<Acquisition> joining_;  // the last one
  std::shared_ptr<Hold> membership_;      // null while it is joining, and after the end
  std::string published_;                 // the label that the store has, or is about to get
  bool is_publishing_ = false, tells_list_ = false;

  ReaderList::Ptr members_;          // from the last poll
  Time changed_{};                   // when a poll last found a change
  std::map<NameId, NameIds> lists_;  // those of the present members, by their ids
};

}  // namespace REDISLOCK_NAMESPACE::detail
