// Asio: co_await a lock without blocking the event loop.
#include "example.hpp"

// Asio 1.22 does not see that clang has standard coroutines.
#define ASIO_HAS_CO_AWAIT 1
#define ASIO_HAS_STD_COROUTINE 1

#include <asio/co_spawn.hpp>
#include <asio/io_context.hpp>
#include <asio/steady_timer.hpp>
#include <asio/use_awaitable.hpp>
#include <redislock/asio.hpp>

namespace {

// A Lease belongs to no thread, so it may be kept across a co_await. A LockGuard may not.
asio::awaitable<void> deposit(redislock::RedisLock lock, int& balance) {
  // Name the Request: g++ 12 miscompiles a braced one inside a co_await expression.
  const redislock::Request request{.wait = 60s};
  auto lease = co_await redislock::async_acquire(lock, request, asio::use_awaitable);
  if (!lease) co_return;

  const int before = balance;
  asio::steady_timer database(co_await asio::this_coro::executor, 2ms);
  co_await database.async_wait(asio::use_awaitable);
  balance = before + 1;

  co_await redislock::async_unlock(std::move(lease), asio::use_awaitable);
}

}  // namespace

void run_example(const std::string& url) {
  asio::io_context loop;
  const redislock::LockRegistry registry(url, "bank");
  int balance = 0;

  for (int i = 0; i < 20; ++i) {
    asio::co_spawn(loop, deposit(registry.obtain("account:7"), balance),
                   [](const std::exception_ptr& error) {
                     if (error) std::rethrow_exception(error);
                   });
  }
  loop.run();
  expect(balance == 20, "20 coroutines on one thread took turns, and lost no deposit");
}
