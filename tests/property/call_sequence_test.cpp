// Random calls by three registries on two names. A model that only keeps a list of who is inside
// predicts each result.
#include <gtest/gtest.h>

#include <algorithm>
#include <list>
#include <map>
#include <random>
#include <redislock/redislock.hpp>

#include "support/redis_server.hpp"

namespace redislock {
namespace {

class CallSequence {
 public:
  CallSequence(const Client& client, unsigned seed) : random_(seed) {
    const Options options{.lease = std::chrono::hours(1),
                          .io_timeout = std::chrono::minutes(1),
                          .cache_capacity = 1,
                          .on_event = [](const Event&) {}};
    for (int i = 0; i < 3; ++i)
      registries_.emplace_back(client, "seed" + std::to_string(seed), options);
  }
  ~CallSequence() {
    while (!holders_.empty()) unlock(holders_.begin());
  }

  void step() {
    const std::string name = pick(2) == 0 ? "a" : "b";
    const std::size_t action = pick(10);
    if (action < 4) return take(pick(registries_.size()), name, static_cast<Kind>(pick(4)));
    if (action == 4 && pick(4) == 0) return force(name);
    if (action == 4 || holders_.empty()) return inspect(name);
    const auto holder =
        std::next(holders_.begin(), static_cast<std::ptrdiff_t>(pick(holders_.size())));
    if (action == 5) return renew(*holder);
    if (action == 6) return fence(*holder);
    if (action == 7) return pass_on(*holder);
    unlock(holder);
  }

 private:
  enum class Kind { thread, lease, reader, permit };
  static constexpr std::size_t permits = 2;

  struct Holder {
    std::size_t registry;
    std::string name;
    Kind kind;
    Lease lease;
    int depth = 1;
    bool in_store = true;
    bool knows_loss = false;
    std::uint64_t token = 0;
  };

  std::size_t pick(std::size_t count) { return random_() % count; }
  RedisLock lock_of(const Holder& holder) const {
    return registries_[holder.registry].obtain(holder.name);
  }

  // Whether `kind` fits beside those holders of `name` that `counts` selects.
  template <class Counts>
  bool fits(const std::string& name, Kind kind, Counts counts) const {
    std::size_t inside = 0;
    for (const Holder& holder : holders_) {
      if (holder.name != name || !counts(holder)) continue;
      if (holder.kind != kind || kind == Kind::thread || kind == Kind::lease) return false;
      ++inside;
    }
    return kind != Kind::permit || inside < permits;
  }
  bool is_held(const std::string& name) const {
    return !fits(name, Kind::lease, [](const Holder& holder) { return holder.in_store; });
  }

  template <class Call>
  static std::error_code error_of(Call call) {
    try {
      call();
    } catch (const Error& error) {
      return error.code();
    }
    return {};
  }

  Lease try_lease(std::size_t index, const std::string& name, Kind kind) const {
    const LockRegistry& registry = registries_[index];
    const std::chrono::seconds no_wait(0);
    if (kind == Kind::reader) return registry.obtain_shared(name).readers().acquire(no_wait);
    if (kind == Kind::permit) return registry.obtain_semaphore(name, permits).acquire(no_wait);
    return registry.obtain(name).acquire(no_wait);
  }

  void take(std::size_t registry, const std::string& name, Kind kind) {
    for (Holder& own : holders_) {
      if (own.kind == Kind::thread && own.registry == registry && own.name == name)
        return reenter(own, kind);
    }
    // A holder that has lost its key still keeps out the others of its own registry.
    const bool expected =
        fits(name, kind, [](const Holder& holder) { return holder.in_store; }) &&
        fits(name, kind, [&](const Holder& holder) { return holder.registry == registry; });
    Holder holder{registry, name, kind,
                  kind == Kind::thread ? Lease() : try_lease(registry, name, kind)};
    const bool acquired = kind == Kind::thread ? lock_of(holder).try_lock() : holder.lease.valid();
    EXPECT_EQ(acquired, expected);
    if (acquired) holders_.push_back(std::move(holder));
  }

  void reenter(Holder& own, Kind kind) {
    if (kind != Kind::thread) {
      EXPECT_EQ(error_of([&] { static_cast<void>(try_lease(own.registry, own.name, kind)); }),
                Errc::unsupported);
    } else if (own.knows_loss) {
      EXPECT_EQ(error_of([&] { lock_of(own).lock(); }), Errc::lost);
    } else {
      EXPECT_TRUE(lock_of(own).try_lock());
      ++own.depth;
    }
  }

  void unlock(std::list<Holder>::iterator holder) {
    const UnlockStatus status =
        holder->kind == Kind::thread ? lock_of(*holder).unlock() : holder->lease.unlock();
    if (--holder->depth > 0) {
      EXPECT_EQ(status, holder->knows_loss ? UnlockStatus::lost : UnlockStatus::still_held);
      return;
    }
    EXPECT_EQ(status, holder->in_store ? UnlockStatus::released : UnlockStatus::lost);
    holders_.erase(holder);
  }

  void renew(Holder& holder) {
    const auto error = error_of(
        [&] { holder.kind == Kind::thread ? lock_of(holder).renew() : holder.lease.renew(); });
    holder.knows_loss = !holder.in_store;
    EXPECT_EQ(error, holder.knows_loss ? make_error_code(Errc::lost) : std::error_code());
  }

  void fence(Holder& holder) {
    std::uint64_t token = 0;
    const auto error = error_of([&] {
      token = holder.kind == Kind::thread ? lock_of(holder).fencing_token()
                                          : holder.lease.fencing_token();
    });
    holder.knows_loss |= holder.token == 0 && !holder.in_store;
    if (holder.knows_loss) {
      EXPECT_EQ(error, Errc::lost);
    } else if (holder.token != 0) {
      EXPECT_EQ(token, holder.token);
    } else {
      EXPECT_GT(token, last_tokens_[holder.name]);
      last_tokens_[holder.name] = holder.token = token;
    }
  }

  void pass_on(Holder& holder) {
    if (holder.kind == Kind::thread || !holder.in_store) return;
    const std::string ticket = std::move(holder.lease).detach();
    const LockRegistry& registry = registries_[holder.registry];
    holder.lease = registry.adopt(ticket);
    holder.token = 0;
    EXPECT_TRUE(holder.lease.valid());
    EXPECT_FALSE(registry.adopt(ticket).valid());
  }

  void force(const std::string& name) {
    EXPECT_EQ(registries_[0].force_unlock(name), is_held(name));
    for (Holder& holder : holders_) holder.in_store &= holder.name != name;
  }

  void inspect(const std::string& name) const {
    const std::optional<LockInfo> info = registries_[0].inspect(name);
    EXPECT_EQ(info.has_value(), is_held(name));
    const auto shares = [&](const Holder& holder) {
      return holder.name == name && holder.in_store && holder.kind >= Kind::reader;
    };
    EXPECT_EQ(info ? info->sharers : 0, std::count_if(holders_.begin(), holders_.end(), shares));
    EXPECT_EQ(registries_[0].list().size(), (is_held("a") ? 1U : 0U) + (is_held("b") ? 1U : 0U));
  }

  std::mt19937 random_;
  std::vector<LockRegistry> registries_;
  std::list<Holder> holders_;
  std::map<std::string, std::uint64_t> last_tokens_;
};

void run_sequences(const Client& client) {
  for (unsigned seed = 1; seed <= 15; ++seed) {
    CallSequence sequence(client, seed);
    for (int step = 0; step < 400; ++step) {
      sequence.step();
      ASSERT_FALSE(::testing::Test::HasFailure()) << "seed " << seed << ", step " << step;
    }
  }
}

TEST(CallSequenceProperty, MemoryStoreAgreesWithTheModel) { run_sequences(Client("memory://")); }

TEST(CallSequenceProperty, RedisAgreesWithTheModel) {
  const testing::RedisServer server;
  run_sequences(Client(server.url()));
}

}  // namespace
}  // namespace redislock
