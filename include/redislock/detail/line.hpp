#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <list>
#include <memory>
#include <utility>

#include "redislock/detail/store.hpp"

namespace redislock::detail {

// A lease that the store has granted.
struct Grant {
  std::shared_ptr<const Claim> claim;
  Time sent{};      // the winning request; the lease counts from here
  Time received{};  // its answer
  Time deadline{};
  std::uint64_t token = 0;
  bool stray = false;  // an earlier copy of the request went unanswered
};

// One registry's callers for one name, in arrival order. Only those that could hold the name
// together are admitted to ask the store; the rest wait here, and learn from the line whether the
// lock is busy or the store is out. Used inside a Section.
class Line {
 public:
  class Place {
   public:
    virtual Access access() const noexcept = 0;
    // It may now ask for the lock. It must call leave() when it has given up or unlocked.
    // `back_to_back`: it waited for the last holder, whose release its request would travel with.
    virtual void on_admitted(bool back_to_back) = 0;
    // It is a writer that waits for local readers, and may queue in the store meanwhile.
    virtual void on_behind_readers() = 0;
    // The store has answered someone ahead, or failed to.
    virtual void on_news() = 0;
    virtual bool accepts_handoff() const noexcept = 0;
    // It is admitted and holds the lock.
    virtual void on_handoff(const Grant& grant) = 0;

   protected:
    ~Place() = default;

   private:
    friend class Line;
    std::list<Place*>::iterator position_;
  };

  void join(Place& place) {
    if (waiting_.empty() && access_.has_room(admitted_, place.access())) {
      unbroken_since_ = never;
      return admit(place);
    }
    // Only the store knows whether those who hold another number of permits are still live.
    if (admitted_ > 0 && access_.disputes(place.access())) return admit(place);
    place.position_ = waiting_.insert(waiting_.end(), &place);
    if (waiting_.size() == 1) advance();
  }

  // Admits at once, whoever else is there: for taking over a hold that exists already.
  void admit(Place& place, bool waited = false) {
    if (admitted_++ == 0) access_ = place.access();
    place.on_admitted(waited && admitted_ == 1);
  }

  // For one that was not admitted.
  void withdraw(Place& place) {
    waiting_.erase(place.position_);
    advance();
  }

  // For one that was admitted.
  void leave(bool held) {
    if (held) --holders_;
    --admitted_;
    advance();
  }

  bool can_hand_off() const noexcept {
    return admitted_ == 1 && !waiting_.empty() && waiting_.front()->accepts_handoff();
  }
  // Passes the only holder's lease to the first waiter, in place of leave().
  void hand_off(const Grant& grant) {
    Place& next = *waiting_.front();
    waiting_.pop_front();
    next.on_handoff(grant);
  }

  // Back-to-back holds never leave the key free, which would starve Spring and whoever else cannot
  // queue. Call this before each: after a long run of them, it says how long to wait first.
  Span gap_owed(Time now) noexcept {
    unbroken_since_ = std::min(unbroken_since_, now);
    if (now - unbroken_since_ < longest_run) return {};
    unbroken_since_ = never;
    return gap;
  }

  // Each request for the lock is noted when it is sent, and then once more by one of the next
  // four.
  void note_asking(Time now) noexcept {
    ++asking_;
    if (silent_since_ == never) silent_since_ = now;
  }
  void note_answer(Time now, bool granted) {
    if (granted) {
      ++holders_;
    } else {
      unbroken_since_ = never;
    }
    silent_since_ = --asking_ > 0 ? now : never;
    outage_.reset();
    if (std::exchange(news_wanted_, false)) tell_waiting();
  }
  // Queueing needs no majority and no replica, so it is no news of those who ask for a grant.
  void note_place_kept(Time now) {
    if (admitted_ == holders_) return note_answer(now, false);
    if (--asking_ == 0 && !outage_) silent_since_ = never;
    if (std::exchange(news_wanted_, false)) tell_waiting();
  }
  void note_outage(const Failure& failure) {
    --asking_;
    outage_ = std::make_unique<Failure>(failure);
    tell_waiting();
  }
  void note_abandoned() noexcept { --asking_; }

  // Asks for on_news() at the next answer. Outages are always told.
  void want_news() noexcept { news_wanted_ = true; }

  bool is_held() const noexcept { return holders_ > 0; }
  bool is_asking() const noexcept { return asking_ > 0; }
  // The last failure, if no answer has followed it.
  const Failure* outage() const noexcept { return outage_.get(); }
  // Since when the store has owed this line an answer.
  Time silent_since() const noexcept { return silent_since_; }

 private:
  // One poll in twenty finds the gap, and it is long enough for a woken Spring waiter.
  static constexpr Span longest_run = millis(100), gap = millis(5);

  void advance() {
    while (!waiting_.empty() && access_.has_room(admitted_, waiting_.front()->access())) {
      Place& next = *waiting_.front();
      waiting_.pop_front();
      admit(next, true);
    }
    if (!waiting_.empty()) {
      if (access_ == shared_access) waiting_.front()->on_behind_readers();
    } else if (admitted_ == holders_) {  // nobody is left whom old news could concern
      outage_.reset();
      silent_since_ = never;
    }
  }

  // From the back, because one that withdraws from the front may get others admitted.
  void tell_waiting() {
    if (waiting_.empty()) return;
    for (auto at = std::prev(waiting_.end()); at != waiting_.begin();) (*at--)->on_news();
    waiting_.front()->on_news();
  }

  std::list<Place*> waiting_;
  Access access_;  // of those admitted
  std::size_t admitted_ = 0, holders_ = 0, asking_ = 0;
  std::unique_ptr<Failure> outage_;
  Time silent_since_ = never;
  Time unbroken_since_ = never;
  bool news_wanted_ = false;
};

}  // namespace redislock::detail
