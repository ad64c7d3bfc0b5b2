#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <stop_token>
#include <utility>
#include <vector>

#include "redislock/detail/tenure.hpp"

namespace redislock::detail {

inline std::vector<Target> targets_of(const Entries& entries, Access access) {
  std::vector<Target> targets;
  targets.reserve(entries.size());
  for (const Cache::Ref& entry : entries) targets.push_back({&entry->line, &entry->key, access});
  return targets;
}

// A Gather as a user's thread starts it: it keeps the entries alive, obeys a stop token and ends
// in a Tenure. Used once, by one thread, never inside a Section.
class Attempt {
 public:
  // Null when the lock stayed busy or the wait was cancelled.
  using Callback = std::function<void(std::exception_ptr, std::shared_ptr<Tenure>)>;

  Attempt(Entries entries, std::vector<Target> targets, const Terms& terms, std::stop_token stop)
      : entries_(std::move(entries)),
        runtime_(entries_.front()->registry().runtime()),
        gather_(prepare(entries_.front()->registry(), std::move(targets), terms)),
        on_stop_(std::move(stop), Cancel{&runtime_, gather_.get()}) {}

  // Null when the lock stayed busy or the wait was cancelled.
  std::shared_ptr<Tenure> run() {
    return conclude(runtime_.await<Gather::Result>(
        [this](Gather::Done done) { gather_->start(std::move(done)); }));
  }

  // `callback` runs on a worker thread.
  static void run_async(const std::shared_ptr<Attempt>& attempt, Callback callback) {
    auto done = on_worker<Gather::Result>(
        attempt->runtime_, [attempt, callback = std::move(callback)](Gather::Result result) {
          if (!result.failure) return callback(nullptr, attempt->conclude(std::move(result)));
          std::exception_ptr error = std::make_exception_ptr(result.failure.error());
          callback(std::move(error), nullptr);
        });
    const Runtime::Section section(attempt->runtime_);
    attempt->gather_->start(std::exchange(done, nullptr));
  }

 private:
  struct Cancel {
    void operator()() const noexcept {
      if (runtime->forked()) return;
      const Runtime::Section section(*runtime);
      gather->cancel();
    }
    Runtime* runtime;
    Gather* gather;
  };

  static std::shared_ptr<Gather> prepare(const RegistryCore& registry, std::vector<Target> targets,
                                         const Terms& terms) {
    registry.prepare();
    return std::make_shared<Gather>(registry.session(), std::move(targets), terms);
  }

  std::shared_ptr<Tenure> conclude(Gather::Result result) const {
    result.failure.throw_if_set();
    if (result.holds.empty()) return nullptr;
    return std::make_shared<Tenure>(entries_, std::move(result.holds));
  }

  const Entries entries_;
  Runtime& runtime_;
  const std::shared_ptr<Gather> gather_;
  const std::stop_callback<Cancel> on_stop_;
};

// Blocks. Null when the lock stayed busy or the wait was cancelled.
inline std::shared_ptr<Tenure> acquire(Entries entries, Access access, const Terms& terms,
                                       std::stop_token stop) {
  auto targets = targets_of(entries, access);
  return Attempt(std::move(entries), std::move(targets), terms, std::move(stop)).run();
}

}  // namespace redislock::detail
