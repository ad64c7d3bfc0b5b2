#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

#include <redislock/redislock.hpp>

#include "workers/cpp/contender.hpp"
#include "workers/job.hpp"

namespace redislock::bench {

// This library, with every option at its default.
class RedislockContender : public Contender {
 public:
  explicit RedislockContender(const Job& job)
      : job_(job), registry_(fmt::format("redis://127.0.0.1:{}", job.port), job.prefix) {
    registry_.ping();
  }

  std::unique_ptr<Lock> obtain(const std::string& name) override {
    if (job_.side == "read") return std::make_unique<Reader>(registry_.obtain_shared(name));
    if (job_.side == "permit") {
      return std::make_unique<Permit>(registry_.obtain_semaphore(name, job_.permits));
    }
    return std::make_unique<Exclusive>(registry_.obtain(name));
  }

 private:
  static void expect_released(UnlockStatus status) {
    if (status == UnlockStatus::released) return;
    throw std::runtime_error(fmt::format("unlock said {}", to_string(status)));
  }

  struct Exclusive : Lock {
    explicit Exclusive(RedisLock handle) : handle(std::move(handle)) {}
    void lock() override { handle.lock(); }
    void unlock() override { expect_released(handle.unlock()); }
    RedisLock handle;
  };

  struct Reader : Lock {
    explicit Reader(SharedLock handle) : handle(std::move(handle)) {}
    void lock() override { handle.lock_shared(); }
    void unlock() override { expect_released(handle.unlock_shared()); }
    SharedLock handle;
  };

  struct Permit : Lock {
    explicit Permit(Semaphore semaphore) : semaphore(std::move(semaphore)) {}
    void lock() override { lease = semaphore.acquire(); }
    void unlock() override { expect_released(lease.unlock()); }
    Semaphore semaphore;
    Lease lease;
  };

  Job job_;
  LockRegistry registry_;
};

}  // namespace redislock::bench
