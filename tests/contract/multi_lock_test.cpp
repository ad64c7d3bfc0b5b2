// obtain_all. On a Cluster of three shards, "{a}", "{b}" and "{c}" each live on a different one.
#include "fixture.hpp"

namespace redislock::contract {

CONTRACT_SUITE(SeveralNames, all_backends());

TEST_P(SeveralNames, AreAllHeldByOneLeaseWithoutDuplicates) {
  Lease lease = ours.obtain_all({"{c}", "{a}", "{b}", "{a}"}).acquire(0ms);
  EXPECT_TRUE(lease.valid());
  EXPECT_EQ(observer.list().size(), 3U);
  lease.renew(10min);
  for (const char* name : {"{a}", "{b}", "{c}"}) {
    EXPECT_FALSE(theirs.obtain(name).try_lock());
    EXPECT_GT(ttl(name), 9min);
  }
  EXPECT_EQ(lease.unlock(), UnlockStatus::released);
  EXPECT_TRUE(observer.list().empty());
}

TEST_P(SeveralNames, AreAllGivenBackWhenOneStaysBusy) {
  const Lease held = theirs.obtain("{c}").acquire();
  EXPECT_FALSE(holds(ours.obtain_all({"{a}", "{b}", "{c}"}).acquire(kBriefWait)));
  EXPECT_TRUE(await_free("{a}"));
  EXPECT_TRUE(await_free("{b}"));
  EXPECT_EQ(ours.stats().held, 0U);
}

TEST_P(SeveralNames, AreTakenInSortedOrder) {
  Lease held = theirs.obtain("{b}").acquire();
  const std::jthread waiter = start([&] {
    EXPECT_TRUE(ours.obtain_all({"{c}", "{b}", "{a}"}).acquire().valid());
  });
  EXPECT_TRUE(eventually([&] { return !owner("{a}").empty(); }));
  EXPECT_EQ(owner("{c}"), "");
  held.unlock();
}

TEST_P(SeveralNames, AreLostWithAnyOne) {
  Lease lease = ours.obtain_all({"{a}", "{b}", "{c}"}).acquire();
  const std::stop_token lost = lease.lost();
  backend.erase(key("{b}"));
  EXPECT_FAILS(lost, lease.renew());
  EXPECT_FALSE(lease.valid());
  EXPECT_TRUE(await_stop(lost));
  EXPECT_EQ(lease.unlock(), UnlockStatus::lost);
  EXPECT_TRUE(await_free("{a}"));
  EXPECT_TRUE(await_free("{c}"));
}

TEST_P(SeveralNames, EachHaveTheirOwnToken) {
  Lease lease = ours.obtain_all({"{a}", "{b}"}).acquire();
  const std::uint64_t token = lease.fencing_token("{b}");
  EXPECT_GT(lease.fencing_token("{a}"), 0U);
  EXPECT_EQ(lease.fencing_token("{b}"), token);
  EXPECT_FAILS(invalid_argument, lease.fencing_token("{c}"));
  EXPECT_FAILS(invalid_argument, lease.fencing_token());
  lease.unlock();
  lease = theirs.obtain("{b}").acquire();
  EXPECT_GT(lease.fencing_token("{b}"), token);
}

TEST_P(SeveralNames, RefuseANameThatTheThreadOwns) {
  const LockGuard guard{ours.obtain("{b}")};
  EXPECT_FAILS(unsupported, ours.obtain_all({"{a}", "{b}"}).acquire());
  EXPECT_TRUE(await_free("{a}"));
}

TEST_P(SeveralNames, OpposingTransfersNeverDeadlockAndKeepTheTotal) {
  const Strings accounts{"{a}", "{b}", "{c}"};
  std::atomic<int> balances[3] = {100, 100, 100};
  in_parallel(6, [&](std::size_t thread) {  // one for each ordered pair of accounts
    const std::size_t from = thread % 3;
    const std::size_t to = (from + 1 + thread / 3) % 3;
    const MultiLock both = (thread < 3 ? ours : theirs).obtain_all({accounts[from], accounts[to]});
    for (int i = 0; i < 10; ++i) {
      const Lease lease = both.acquire();
      const int from_balance = balances[from];
      const int to_balance = balances[to];
      std::this_thread::sleep_for(200us);
      balances[from] = from_balance - 1;
      balances[to] = to_balance + 1;
    }
  });
  for (const std::atomic<int>& balance : balances) EXPECT_EQ(balance, 100);
}

}  // namespace redislock::contract
