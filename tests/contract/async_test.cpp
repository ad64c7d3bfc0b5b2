// acquire_async and unlock_async.
#include <memory>

#include "fixture.hpp"

namespace redislock::contract {
namespace {

std::string outcome_of(const std::exception_ptr& error, const Lease& lease) {
  if (!error) return lease.valid() ? "acquired" : "empty";
  const std::error_code code = ERROR_OF(std::rethrow_exception(error)).code();
  if (code == Errc::closed) return "closed";
  return code == Errc::invalid_argument ? "invalid" : code.message();
}

// A move-only callback. Its last entry, made when it is destroyed, lists every call that it got.
class Witness {
 public:
  explicit Witness(Journal& journal) : calls_(new std::string, Report{&journal}) {}

  void operator()(const std::exception_ptr& error, Lease lease) {
    note(outcome_of(error, lease));
    lease.unlock();
  }
  void operator()(UnlockStatus status) { note(to_string(status)); }

 private:
  struct Report {
    Journal* journal;
    void operator()(std::string* calls) const {
      journal->add(*std::unique_ptr<std::string>(calls));
    }
  };

  void note(std::string_view outcome) {
    calls_->append(outcome);
    if (std::this_thread::get_id() == caller_) calls_->append(" inline");
  }

  std::unique_ptr<std::string, Report> calls_;
  std::thread::id caller_ = std::this_thread::get_id();
};

}  // namespace

CONTRACT_SUITE(Async, all_backends());

TEST_P(Async, AcquireCallsBackOnceAndNeverInlineWhateverTheOutcome) {
  const auto outcome = [&](const Request& request) {
    Journal journal;
    ours.obtain("a").acquire_async(request, Witness(journal));
    return journal.await(1);
  };
  std::stop_source stopped;
  stopped.request_stop();
  EXPECT_EQ(outcome({}), Strings{"acquired"});
  EXPECT_EQ(outcome({.stop = stopped.get_token()}), Strings{"empty"});
  EXPECT_EQ(outcome({.lease = 0ms}), Strings{"invalid"});
  for (const LockRegistry* holder : {&ours, &theirs}) {
    const Lease held = holder->obtain("a").acquire();
    EXPECT_EQ(outcome({.wait = 0ms}), Strings{"empty"});
    EXPECT_EQ(outcome({.wait = kBriefWait}), Strings{"empty"});
  }
  ours.close();
  EXPECT_EQ(outcome({}), Strings{"closed"});
}

TEST_P(Async, UnlockCallsBackOnceAndNeverInlineWhateverTheOutcome) {
  Journal journal;
  Lease lease = ours.obtain("a").acquire();
  lease.unlock_async(Witness(journal));
  EXPECT_FALSE(holds(lease));
  EXPECT_EQ(journal.await(1), Strings{"released"});
  EXPECT_EQ(owner(), "");

  lease.unlock_async(Witness(journal));
  EXPECT_EQ(journal.await(2).back(), "not_owner");

  lease = ours.obtain("a").acquire();
  backend.erase(key());
  lease.unlock_async(Witness(journal));
  EXPECT_EQ(journal.await(3).back(), "lost");
}

TEST_P(Async, APendingAcquireEndsOnCancellationOrClose) {
  Journal journal;
  const Lease held = theirs.obtain("a").acquire();
  std::stop_source stop;
  ours.obtain("a").acquire_async(1h, stop.get_token(), Witness(journal));
  ours.obtain("a").acquire_async({}, Witness(journal));
  stop.request_stop();
  EXPECT_EQ(journal.await(1), Strings{"empty"});
  ours.close();
  EXPECT_EQ(journal.await(2), (Strings{"empty", "closed"}));
}

TEST_P(Async, ACancellationThatRacesTheGrantLeavesNoKey) {
  constexpr std::size_t kRounds = 30;
  Journal journal;
  for (std::size_t i = 0; i < kRounds; ++i) {
    std::stop_source stop;
    ours.obtain(std::to_string(i)).acquire_async(1h, stop.get_token(), Witness(journal));
    std::this_thread::sleep_for(20us * i);
    stop.request_stop();
  }
  for (const std::string& outcome : journal.await(kRounds)) {
    EXPECT_TRUE(outcome == "acquired" || outcome == "empty") << outcome;
  }
  EXPECT_TRUE(eventually([&] { return observer.list().empty(); }));
}

TEST_P(Async, ALeaseThatTheCallbackDropsIsReleased) {
  Journal journal;
  ours.obtain("a").acquire_async({}, [&](const std::exception_ptr& error, const Lease& lease) {
    journal.add(outcome_of(error, lease));
  });
  EXPECT_EQ(journal.await(1), Strings{"acquired"});
  EXPECT_TRUE(await_free());
}

TEST_P(Async, TenThousandPendingAcquisitionsParkNoThread) {
  constexpr std::size_t kPending = 10'000;
  constexpr std::size_t kServed = 50;
  Lease held = theirs.obtain("a").acquire();
  const RedisLock lock = ours.obtain("a");
  EXPECT_FALSE(lock.try_lock(kBriefWait));  // starts the threads that any use needs
  const std::ptrdiff_t threads_before = thread_count();

  std::stop_source stop;
  std::atomic<std::size_t> granted = 0, cancelled = 0;
  for (std::size_t i = 0; i < kPending; ++i) {
    lock.acquire_async(1h, stop.get_token(),
                       [&](const std::exception_ptr& error, const Lease& lease) {
                         if (!error && !lease) ++cancelled;
                         if (lease && ++granted == kServed) stop.request_stop();
                       });
  }
  EXPECT_TRUE(await_waiting(ours, kPending));
  EXPECT_LE(thread_count(), threads_before + 8);

  held.unlock();
  EXPECT_TRUE(eventually([&] { return granted + cancelled == kPending; }));
  EXPECT_EQ(granted, kServed);
  EXPECT_LE(thread_count(), threads_before + 64);
}

}  // namespace redislock::contract
