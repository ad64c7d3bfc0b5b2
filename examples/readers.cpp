// Many readers or one writer, across processes.
#include <shared_mutex>

#include "example.hpp"

void run_example(const std::string& url) {
  const redislock::LockRegistry web_1(url, "shop");
  const redislock::LockRegistry web_2(url, "shop");
  const redislock::LockRegistry importer(url, "shop");
  auto catalog_1 = web_1.obtain_shared("catalog");
  auto catalog_2 = web_2.obtain_shared("catalog");

  {
    const std::shared_lock first(catalog_1, 2s);
    const std::shared_lock second(catalog_2, 2s);
    expect(first.owns_lock() && second.owns_lock(), "two readers are inside together");
    expect(!importer.obtain("catalog").try_lock(), "they keep the writer out");
  }

  const redislock::LockGuard writer{importer.obtain("catalog"), 2s};
  expect(writer.valid(), "the writer enters once they have left");
  expect(!catalog_1.try_lock_shared(), "and keeps readers out");
}
