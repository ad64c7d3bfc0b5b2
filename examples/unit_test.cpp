// MemoryStore tests business code with no Redis: contention, loss, outage and passing time.
#include "example.hpp"

namespace {

enum class Result { charged, busy, abandoned, try_later };

// The code under test.
Result charge(
    const redislock::LockRegistry& locks, const std::function<void()>& prepare = [] {}) {
  try {
    const redislock::LockGuard guard{locks.obtain("invoice:1"), 0s};
    if (!guard) return Result::busy;
    prepare();
    return guard.valid() ? Result::charged : Result::abandoned;
  } catch (const redislock::Error& error) {
    if (error.code() == redislock::Errc::unavailable) return Result::try_later;
    throw;
  }
}

}  // namespace

void run_example(const std::string& /*url*/) {
  redislock::MemoryStore store;
  const redislock::LockRegistry locks(store.client(), "billing");
  const redislock::LockRegistry rival(store.client(), "billing");

  expect(charge(locks) == Result::charged, "it charges when the lock is free");

  const auto lose_the_lock = [&store] { store.lose("billing:invoice:1"); };
  expect(charge(locks, lose_the_lock) == Result::abandoned, "it stops when the lock is lost");

  store.fail(redislock::Errc::unavailable);
  expect(charge(locks) == Result::try_later, "it reports an outage");
  store.fail(std::nullopt);

  const auto held = rival.obtain("invoice:1").acquire({.lease = 10min, .auto_renew = false});
  expect(charge(locks) == Result::busy, "it backs off while a rival holds the lock");
  store.advance(11min);
  expect(charge(locks) == Result::charged, "it charges once the rival's lease has run out");
}
