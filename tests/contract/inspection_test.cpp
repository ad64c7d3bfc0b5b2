// What an operator can see and do: inspect, list, force_unlock and ping.
#include <algorithm>

#include "fixture.hpp"

namespace redislock::contract {
namespace {

using namespace std::string_literals;

Strings listed_names(const LockRegistry& registry) {
  Strings names;
  for (const LockInfo& info : registry.list()) names.push_back(info.name);
  std::sort(names.begin(), names.end());
  return names;
}

// Special to a glob, a hash tag, Lua, a format string, a C string or the wire protocol.
Strings awkward_texts() {
  Strings texts{"*",  "?",    "[a-z]", "\\",    "\\*",     "{",     "}",     "{}",   "{x}",
                "}{", "%s%n", "a b",   "a:b#1", "'\"]]--", "a\0b"s, "a\0c"s, "\r\n", "\xff\xfe"};
  std::sort(texts.begin(), texts.end());
  return texts;
}

}  // namespace

CONTRACT_SUITE(Inspection, all_backends());

TEST_P(Inspection, DescribesAHeldLock) {
  EXPECT_FALSE(theirs.inspect("a").has_value());
  EXPECT_TRUE(theirs.list().empty());

  const Lease lease = ours.obtain("a").acquire({.lease = 10min});
  for (const LockInfo& info : {theirs.inspect("a").value(), theirs.list().at(0)}) {
    EXPECT_EQ(info.name, "a");
    EXPECT_TRUE(info.owner.starts_with(ours.client_id() + "#")) << info.owner;
    EXPECT_GT(info.ttl.value(), 9min);
    EXPECT_EQ(info.waiters, 0U);
  }
}

TEST_P(Inspection, ListsEveryLockOnceAndNoHelperKey) {
  Strings names{"read"};
  std::vector<Lease> leases;
  leases.push_back(ours.obtain_shared("read").readers().acquire());
  for (int i = 0; i < 30; ++i) {
    names.push_back("name" + std::to_string(i));
    leases.push_back(ours.obtain(names.back()).acquire({.fence = true}));
  }
  std::sort(names.begin(), names.end());
  EXPECT_EQ(listed_names(theirs), names);
}

TEST_P(Inspection, TakesAnyBytesInAName) {
  std::vector<Lease> leases;
  for (const std::string& name : awkward_texts()) {
    leases.push_back(ours.obtain(name).acquire({.wait = 0ms, .fence = true}));
    EXPECT_TRUE(holds(leases.back())) << name;
    EXPECT_FALSE(theirs.obtain(name).try_lock()) << name;
    EXPECT_EQ(theirs.inspect(name).value().name, name);
  }
  EXPECT_EQ(listed_names(theirs), awkward_texts());
  for (Lease& lease : leases) EXPECT_EQ(lease.unlock(), UnlockStatus::released);
}

TEST_P(Inspection, TakesAnyBytesInAPrefixAndListsOnlyItsOwn) {
  const Client client = backend.client();
  const LockRegistry neighbour(client, prefix + "x");  // what an unescaped pattern would match
  const Lease bait = neighbour.obtain("bait").acquire();
  for (const std::string& text : awkward_texts()) {
    const LockRegistry registry(client, prefix + text);
    const Lease written = registry.obtain("a}").acquire({.fence = true});
    const Lease read = registry.obtain_shared("b").readers().acquire();
    EXPECT_EQ(listed_names(registry), (Strings{"a}", "b"})) << text;
  }
}

TEST_P(Inspection, ForceUnlockTakesTheLockFromItsHolder) {
  EXPECT_FALSE(theirs.force_unlock("a"));
  Lease lease = ours.obtain("a").acquire();
  EXPECT_TRUE(theirs.force_unlock("a"));
  EXPECT_TRUE(is_available(theirs.obtain("a")));
  EXPECT_EQ(lease.unlock(), UnlockStatus::lost);
}

TEST_P(Inspection, ForceUnlockOfOneOwnerSparesItsSuccessor) {
  Lease lease = ours.obtain("a").acquire();
  const std::string former_owner = owner();
  lease.unlock();
  lease = ours.obtain("a").acquire();
  EXPECT_FALSE(theirs.force_unlock("a", former_owner));
  EXPECT_FALSE(theirs.force_unlock("a", ""));
  EXPECT_TRUE(theirs.force_unlock("a", owner()));
  EXPECT_EQ(owner(), "");
}

TEST_P(Inspection, ForceUnlockRemovesReadersToo) {
  Lease reader = ours.obtain_shared("a").readers().acquire();
  EXPECT_TRUE(theirs.force_unlock("a"));
  const Lease later_reader = theirs.obtain_shared("a").readers().acquire(0ms);
  EXPECT_TRUE(holds(later_reader));
  EXPECT_FAILS(lost, reader.renew());
  EXPECT_EQ(reader.unlock(), UnlockStatus::lost);
  EXPECT_NE(owner(), "");
}

TEST_P(Inspection, PingLeavesNoTrace) {
  in_parallel(3, [&](std::size_t) { ours.ping(); });
  EXPECT_TRUE(observer.list().empty());
  EXPECT_EQ(ours.stats().acquired, 0U);
}

CONTRACT_SUITE(QueueInspection, queueing_backends());

TEST_P(QueueInspection, ForceUnlockWakesTheWaiterThatListShows) {
  LockRegistry patient = make_registry({.retry_interval = 1h});
  const Lease stuck = ours.obtain("a").acquire({.lease = 1h});
  const std::jthread waiter = start([&] { EXPECT_TRUE(holds(patient.obtain("a").acquire())); });
  EXPECT_TRUE(await_queued(1));
  EXPECT_EQ(listed_names(observer), Strings{"a"});
  EXPECT_EQ(observer.list().at(0).waiters, 1U);

  EXPECT_TRUE(theirs.force_unlock("a"));
  EXPECT_TRUE(eventually([&] { return patient.stats().acquired == 1; }));
  patient.close();
}

}  // namespace redislock::contract
