// No lease can stop a holder that was paused from waking up and writing. A fencing token can, if
// the resource remembers the largest one it has seen.
#include "example.hpp"

namespace {

// In SQL:  UPDATE account SET balance = $1, token = $2 WHERE id = $3 AND token <= $2
class Account {
 public:
  // A read raises the token too, or a stale write could land between it and the write it leads to.
  int read(std::uint64_t token) {
    newest_token_ = std::max(newest_token_, token);
    return balance_;
  }

  [[nodiscard]] bool write(std::uint64_t token, int balance) {
    if (token < newest_token_) return false;
    newest_token_ = token;
    balance_ = balance;
    return true;
  }

 private:
  std::uint64_t newest_token_ = 0;
  int balance_ = 100;
};

}  // namespace

void run_example(const std::string& url) {
  const redislock::LockRegistry slow_process(url, "bank");
  const redislock::LockRegistry other_process(url, "bank");
  Account account;

  // Take the token before the first read. This holder then stalls, and so renews nothing.
  auto slow =
      slow_process.obtain("account:7").acquire({.lease = 1s, .auto_renew = false, .fence = true});
  const auto stale_token = slow.fencing_token();
  const int stale_balance = account.read(stale_token);

  const auto next = other_process.obtain("account:7").acquire({.fence = true});
  const auto token = next.fencing_token();
  expect(token > stale_token, "the next holder gets a larger token");
  expect(account.write(token, account.read(token) + 50), "its write is accepted");

  expect(!account.write(stale_token, stale_balance - 30), "the late write is rejected");
  expect(account.read(token) == 150, "the deposit was not overwritten");
  expect(slow.unlock() == redislock::UnlockStatus::lost, "the slow holder learns of its loss");
}
