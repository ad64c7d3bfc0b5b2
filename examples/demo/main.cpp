// Several processes sell one limited stock: with no lock, with the lock, and with the lock while a
// holder is killed. scripts/demo starts a server and runs this.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <atomic>
#include <chrono>
#include <numeric>
#include <redislock/redislock.hpp>
#include <thread>

#include "workers.hpp"

namespace demo {
namespace {

using namespace std::chrono_literals;
using redislock::Clock;
using Seconds = std::chrono::duration<double>;

constexpr int initial_stock = 1'000;
constexpr std::size_t workers = 4;
constexpr auto lease = 2s;

enum class Round { unlocked, locked, holder_killed };

// Stands in for a database: each read and each write is atomic, but a read and a write are not.
struct Shop {
  std::atomic<int> stock = initial_stock;
  std::array<std::atomic<int>, workers> sold{};
  std::atomic<std::size_t> ready = 0;

  std::atomic<pid_t> victim = 0;
  std::atomic<Clock::time_point> killed_at{}, resumed_at{};
};

// False once the stock is sold out.
bool sell_one(Shop& shop, std::size_t worker) {
  const int left = shop.stock;
  if (left <= 0) return false;
  std::this_thread::sleep_for(50us);  // takes the payment
  shop.stock = left - 1;
  ++shop.sold[worker];
  return true;
}

// The first worker to find half the stock gone dies on the spot, and the next notes the time.
void crash_halfway(Shop& shop) {
  if (shop.stock != initial_stock / 2) return;
  if (shop.victim != 0) {
    shop.resumed_at = Clock::now();
    return;
  }
  shop.victim = getpid();
  shop.killed_at = Clock::now();
  raise(SIGKILL);
}

void work(const std::string& url, Round round, Shop& shop, std::size_t worker) {
  const redislock::LockRegistry registry(url, "shop", {.lease = lease});
  registry.ping();
  ++shop.ready;
  while (shop.ready < workers) std::this_thread::sleep_for(1ms);

  if (round == Round::unlocked) {
    while (sell_one(shop, worker)) {
    }
    return;
  }
  while (true) {
    const redislock::LockGuard guard{registry.obtain("stock")};
    if (round == Round::holder_killed) crash_halfway(shop);
    if (!sell_one(shop, worker)) return;
  }
}

// Returns how many items were sold.
int play(const std::string& url, Round round, std::string_view title) {
  fmt::print("\n{}\n", title);
  const auto shop = make_process_shared<Shop>();
  const auto start = Clock::now();
  for (std::size_t worker = 0; worker < workers; ++worker) {
    start_worker([&] { work(url, round, *shop, worker); });
  }
  int killed = 0;
  for (std::size_t ended = 0; ended < workers; ++ended) {
    const int status = wait_for_worker();
    if (status != 0 && (!WIFSIGNALED(status) || ++killed > 1 || shop->victim == 0)) {
      throw std::runtime_error("a worker failed");
    }
  }
  const Seconds elapsed = Clock::now() - start;

  if (round == Round::holder_killed) {
    if (killed == 0) throw std::runtime_error("no holder was killed");
    const Seconds pause = shop->resumed_at.load() - shop->killed_at.load();
    fmt::print("   process {} got SIGKILL inside the lock; the rest carried on {:.2f} s later\n",
               shop->victim.load(), pause.count());
  }
  const std::vector<int> shares(shop->sold.begin(), shop->sold.end());
  const int sold = std::accumulate(shares.begin(), shares.end(), 0);
  fmt::print("   sold {} of {}, oversold {}\n", sold, initial_stock, sold - initial_stock);
  fmt::print("   by process: {}; {:.0f} sales/s over {:.2f} s\n", fmt::join(shares, ", "),
             sold / elapsed.count(), elapsed.count());
  return sold;
}

bool run(const std::string& url) {
  fmt::print("{} processes sell {} items. A sale reads the stock, then writes it back less one.\n",
             workers, initial_stock);
  play(url, Round::unlocked, "1. Without the lock");
  const int locked = play(url, Round::locked, "2. With the lock");
  const int crashed =
      play(url, Round::holder_killed,
           fmt::format("3. With the lock ({} s lease), killing a holder", lease.count()));
  const bool exact = locked == initial_stock && crashed == initial_stock;
  fmt::print("\n{}\n", exact ? "With the lock, exactly the stock was sold."
                             : "FAILED: the count under the lock is wrong.");
  return exact;
}

}  // namespace
}  // namespace demo

int main(int argc, char** argv) {
  try {
    if (argc != 2) throw std::invalid_argument("give the server's URL, or run scripts/demo");
    return demo::run(argv[1]) ? EXIT_SUCCESS : EXIT_FAILURE;
  } catch (const std::exception& error) {
    fmt::print(stderr, "demo: {}\n", error.what());
    return EXIT_FAILURE;
  }
}
