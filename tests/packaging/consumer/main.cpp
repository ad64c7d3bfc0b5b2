// A user's program: takes a lock on the server at the given URL and checks that it excludes.
#include <chrono>
#include <cstdio>
#include <redislock/redislock.hpp>

#if defined(HIREDIS_MAJOR) || defined(OPENSSL_VERSION_NUMBER) || defined(FMT_VERSION) || \
    defined(AF_INET)
#error "redislock.hpp must not include hiredis, OpenSSL, fmt or a socket header"
#endif

using namespace std::chrono_literals;

int main(int argc, char** argv) {
  if (argc != 3) {
    std::fputs("usage: consumer URL PREFIX\n", stderr);
    return 2;
  }
  const redislock::LockRegistry ours(argv[1], argv[2]);
  const redislock::LockRegistry theirs(argv[1], argv[2]);

  redislock::LockGuard guard{ours.obtain("order"), 30s};
  const bool excluded = guard && !theirs.obtain("order").try_lock();
  guard.unlock();
  const redislock::LockGuard next{theirs.obtain("order"), 30s};
  const bool passed_on = static_cast<bool>(next);

  std::printf("redislock %s: excluded %d, passed on %d\n", REDISLOCK_VERSION, excluded, passed_on);
  return excluded && passed_on ? 0 : 1;
}
