#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <unordered_map>
#include <utility>

#include "redislock/detail/attempt.hpp"

namespace redislock::detail {

// The locks that the calling thread owns. Ownership is having a record here, so no later thread can
// inherit it, and re-entry needs no shared state. A thread that exits releases what is left.
class ThreadHolds final : public ThreadState {
 public:
  // Null if the thread does not own the lock.
  static Tenure* find(const Cache::Ref& entry) noexcept {
    const Record* record = record_of(entry);
    return record != nullptr ? record->tenure.get() : nullptr;
  }

  // Refuses a wait that only the waiting thread itself could end. That includes a reader's second
  // read hold, which would line up behind a writer that waits for the first.
  static void check_no_deadlock(const Cache::Ref& entry, Access wanted) {
    const Record* record = record_of(entry);
    if (record == nullptr) return;
    const bool upgrades = !record->access.exclusive() && wanted.exclusive();
    throw about(entry->key, {Errc::unsupported,
                             upgrades ? "this thread reads under it, and cannot upgrade"
                                      : "this thread owns it already, and could wait for itself"})
        .error();
  }

  // Null when the lock stayed busy or the wait was cancelled.
  static Tenure* lock(const Cache::Ref& entry, Access access, const Request& request,
                      Span default_wait) {
    const Terms terms = entry->registry().session()->settings.terms(request, default_wait);
    if (Record* record = record_of(entry); record != nullptr && record->access == access) {
      return reenter(*record, request);
    }
    check_no_deadlock(entry, access);
    auto tenure = acquire({entry}, access, terms, request.stop);
    if (!tenure) return nullptr;
    // The line has let this thread alone through. Trying first keeps deadlock detectors from
    // taking a timed acquisition for a blocking one.
    if (access.exclusive() && !entry->mutex.try_lock()) entry->mutex.lock();
    if (get() == nullptr) set(new ThreadHolds);
    Record record{std::move(tenure), access};
    return of_this_thread()
        ->records_.emplace(entry.get(), std::move(record))
        .first->second.tenure.get();
  }

  static UnlockStatus unlock(const Cache::Ref& entry, Access access) noexcept {
    Record* record = record_of(entry);
    if (record == nullptr || record->access != access) {
      entry->registry().warn(entry->key, "unlock by a thread that does not own it was ignored");
      return UnlockStatus::not_owner;
    }
    if (--record->depth > 0) {
      return record->tenure->valid() ? UnlockStatus::still_held : UnlockStatus::lost;
    }
    const Record last = std::move(*record);
    of_this_thread()->records_.erase(entry.get());
    return release(last);
  }

  ~ThreadHolds() override {
    for (const auto& [entry, record] : records_) {
      entry->registry().warn(entry->key, "released, because the thread that owned it exited");
      release(record);
    }
  }

 private:
  struct Record {
    std::shared_ptr<Tenure> tenure;
    Access access;
    std::size_t depth = 1;
  };

  static ThreadHolds* of_this_thread() noexcept { return static_cast<ThreadHolds*>(get()); }

  static Record* record_of(const Cache::Ref& entry) noexcept {
    ThreadHolds* holds = of_this_thread();
    if (holds == nullptr || entry->registry().forked()) return nullptr;
    const auto found = holds->records_.find(entry.get());
    return found != holds->records_.end() ? &found->second : nullptr;
  }

  static Tenure* reenter(Record& record, const Request& request) {
    Tenure& tenure = *record.tenure;
    tenure.throw_unless_valid();
    if (!tenure.holds().front()->terms().auto_renew) tenure.renew(request.lease);
    if (request.fence) tenure.fencing_token(std::nullopt);
    ++record.depth;
    return &tenure;
  }

  static UnlockStatus release(const Record& record) noexcept {
    if (record.access.exclusive()) record.tenure->entries().front()->mutex.unlock();
    return record.tenure->unlock();
  }

  std::unordered_map<const Cache::Entry*, Record> records_;
};

}  // namespace redislock::detail
