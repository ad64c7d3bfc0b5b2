// Passing a hold on: Lease::detach and LockRegistry::adopt.
#include "fixture.hpp"

namespace redislock::contract {

CONTRACT_SUITE(Ticket, all_backends());

TEST_P(Ticket, PassesTheHoldOnWithoutAGap) {
  Lease lease = ours.obtain("a").acquire();
  const std::uint64_t first_token = lease.fencing_token();
  const std::string ticket = std::move(lease).detach();
  lease = Lease{};
  EXPECT_EQ(ours.stats().held, 0U);
  EXPECT_FALSE(ours.obtain("a").try_lock());

  Lease adopted = theirs.adopt(ticket, {.lease = 10min});
  ASSERT_TRUE(adopted.valid());
  EXPECT_TRUE(owner().starts_with(theirs.client_id() + "#")) << owner();
  EXPECT_GT(ttl(), 9min);
  EXPECT_GT(adopted.fencing_token(), first_token);
  EXPECT_FALSE(theirs.obtain("a").try_lock());
  EXPECT_EQ(adopted.unlock(), UnlockStatus::released);
  EXPECT_EQ(owner(), "");
}

TEST_P(Ticket, WorksOnce) {
  const std::string ticket = ours.obtain("a").acquire().detach();
  Lease adopted = ours.adopt(ticket);
  EXPECT_TRUE(adopted.valid());
  EXPECT_FALSE(holds(ours.adopt(ticket)));
  EXPECT_FALSE(holds(theirs.adopt(ticket)));

  const std::string next_ticket = std::move(adopted).detach();
  EXPECT_FALSE(holds(theirs.adopt(ticket)));
  EXPECT_TRUE(holds(theirs.adopt(next_ticket)));
  EXPECT_FALSE(holds(theirs.adopt(next_ticket)));
  EXPECT_EQ(owner(), "");
}

TEST_P(Ticket, GetsPastWaitersInBothRegistries) {
  const std::string ticket = observer.obtain("a").acquire().detach();
  Journal journal;
  const auto visit = [&](const LockRegistry& registry) {
    registry.execute_locked("a", [&] { journal.add("waiter"); });
  };
  const std::jthread here = start([&] { visit(ours); });
  const std::jthread there = start([&] { visit(theirs); });
  EXPECT_TRUE(await_waiting(ours, 1));
  EXPECT_TRUE(await_waiting(theirs, 1));
  {
    const Lease adopted = ours.adopt(ticket);
    journal.add(adopted.valid() ? "adopter" : "refused");
    if (!adopted) theirs.force_unlock("a");
  }
  EXPECT_EQ(journal.await(3), (Strings{"adopter", "waiter", "waiter"}));
}

TEST_P(Ticket, EndsWithItsLeaseUnlessAdopted) {
  const std::string dropped = ours.obtain("a").acquire({.lease = kRenewedLease}).detach();
  const std::string taken = ours.obtain("b").acquire({.lease = kRenewedLease}).detach();
  const Lease adopted = theirs.adopt(taken, {.lease = kRenewedLease});
  backend.pass(kRenewedLease + 100ms);
  EXPECT_TRUE(adopted.valid());
  EXPECT_FALSE(holds(theirs.adopt(dropped)));
  EXPECT_EQ(owner(), "");
}

TEST_P(Ticket, IsNotIssuedForALostHold) {
  Lease lease = ours.obtain("a").acquire();
  backend.erase(key());
  EXPECT_FAILS(lost, lease.renew());
  EXPECT_FAILS(lost, std::move(lease).detach());
}

TEST_P(Ticket, IsPrintableWhateverTheName) {
  const std::string name("a\0\n \"#:\xff", 8);
  const std::string ticket = ours.obtain(name).acquire().detach();
  for (const char byte : ticket) EXPECT_TRUE(byte > ' ' && byte <= '~') << ticket;
  const Lease adopted = theirs.adopt(ticket);
  EXPECT_TRUE(owner(name).starts_with(theirs.client_id()));
}

TEST_P(Ticket, IsRefusedWhenMalformedOrForAnotherPrefix) {
  const std::string ticket = ours.obtain("a").acquire().detach();
  for (const std::string& bad :
       Strings{"", "junk", owner(), "x" + ticket, ticket + "!", ticket.substr(0, 5)}) {
    EXPECT_FAILS(invalid_argument, theirs.adopt(bad)) << bad;
  }
  const LockRegistry elsewhere(backend.client(), prefix + "x");
  EXPECT_FAILS(invalid_argument, elsewhere.adopt(ticket));
  EXPECT_TRUE(holds(theirs.adopt(ticket)));
}

}  // namespace redislock::contract
