// obtain_all() takes several names, all or none, in an order that cannot deadlock.
#include "example.hpp"

void run_example(const std::string& url) {
  std::map<std::string, std::atomic<int>> balances;  // stands in for a database
  balances["checking"] = 1'000;
  balances["savings"] = 1'000;

  in_parallel(2, [&](int process) {
    const redislock::LockRegistry registry(url, "accounts");
    const std::string from = process == 0 ? "checking" : "savings";
    const std::string to = process == 0 ? "savings" : "checking";
    const int amount = process == 0 ? 3 : 1;

    for (int transfer = 0; transfer < 50; ++transfer) {
      const auto both = registry.obtain_all({from, to}).acquire();
      const int from_balance = balances.at(from);
      const int to_balance = balances.at(to);
      std::this_thread::sleep_for(1ms);
      balances.at(from) = from_balance - amount;
      balances.at(to) = to_balance + amount;
    }
  });

  expect(balances["checking"] == 900 && balances["savings"] == 1'100,
         "opposing transfers all finished, and none overwrote another");
}
