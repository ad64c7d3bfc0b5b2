// Starting an acquisition from a user's thread, to block on it or to be called back.
#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string_view>
#include <utility>
#include <vector>

#include "redislock/detail/handle/lease_state.hpp"
#include "redislock/detail/handle/wait_report.hpp"
#include "redislock/detail/machine/any_acquisition.hpp"
#include "redislock/detail/machine/multi_acquisition.hpp"

namespace REDISLOCK_NAMESPACE::detail {

// Marks the calling thread, for a scope, as working under a lock that it does not own: that of a
// job or a term. Like an owner, it may then take further locks while the registry drains.
class WorkUnderLock {
 public:
  explicit WorkUnderLock(const RegistryCore& registry) noexcept
      : outer_(std::exchange(innermost(), &registry)) {}
  WorkUnderLock(const WorkUnderLock&) = delete;
  WorkUnderLock& operator=(const WorkUnderLock&) = delete;
  ~WorkUnderLock() { innermost() = outer_; }

  static bool is_for(const RegistryCore& registry) noexcept { return innermost() == &registry; }

 private:
  static const RegistryCore*& innermost() noexcept {
    thread_local const RegistryCore* registry = nullptr;
    return registry;
  }

  const RegistryCore* const outer_;
};

// Checks a request of the calling thread.
inline Terms terms_for(const RegistryCore& registry, const Request& request, Span default_wait) {
  constexpr int most_searched = 1'000;  // of the thread's holds, which may be other registries'
  Terms terms = registry.settings().terms(request, default_wait);
  terms.outlasts_drain = WorkUnderLock::is_for(registry);
  const auto* owned =
      registry.forked() ? nullptr : static_cast<const OwnedHold*>(registry.thread_slot().get());
  for (int left = most_searched; owned != nullptr && left > 0 && !terms.outlasts_drain;
       owned = owned->older, --left) {
    terms.outlasts_drain = owned->owned_hold->belongs_to(*registry.state());
  }
  return terms;
}

// One acquiring call. It owns the state machine, and cancels that when the stop token says so. The
// entries must outlive it. It is used once, by one thread.
class AcquireCall {
 public:
  AcquireCall(const Entries& entries, Access access, const Terms& terms, std::stop_token stop)
      : AcquireCall(entries.registry(),
                    make_machine(entries, with_checked_weight(access, terms.weight), terms),
                    std::move(stop)) {
    holds_while_waiting_ = entries.all().size() > 1 && entries.need() == Entries::Need::all;
  }
  AcquireCall(const RegistryCore& registry, std::shared_ptr<Acquirer> machine, std::stop_token stop)
      : runtime_(registry.runtime()),
        thread_slot_(registry.thread_slot()),
        machine_(std::move(machine)),
        on_stop_(std::move(stop), Cancel{this}) {
    registry.prepare();
  }

  // Blocks. There are no holds if the lock stayed busy or the wait was cancelled.
  Acquirer::Result run() {
    const auto* owned = static_cast<const OwnedHold*>(thread_slot_.get());
    std::optional<WaitReport> report;
    if (owned != nullptr || holds_while_waiting_) report.emplace(runtime_, *machine_, owned);
    auto result = runtime_.await<Acquirer::Result>([&](Acquirer::Done done) {
      machine_->start(report ? report->until(std::move(done)) : std::move(done));
    });
    result.failure.throw_if_set();
    return result;
  }

  // Does not block. `done` runs under the ClientLock.
  void start(Acquirer::Done done) {
    const ClientLock lock(runtime_);
    machine_->start(std::move(done));
  }

 private:
  struct Cancel {
    void operator()() const noexcept {
      if (call->runtime_.forked()) return;
      const ClientLock lock(call->runtime_);
      call->machine_->cancel();
    }
    AcquireCall* call;
  };

  static std::shared_ptr<Acquirer> make_machine(const Entries& entries, Access access,
                                                const Terms& terms) {
    const auto target = [access](const EntryRef& entry) {
      return Target{&entry->queue, entry->key, access};
    };
    const auto& registry = entries.registry().state();
    // The common case needs no vector.
    if (entries.all().size() == 1) {
      return std::make_shared<Acquisition>(registry, target(entries.first()), terms);
    }
    if (const auto all = entries.all(); entries.need() == Entries::Need::any) {
      Alternatives names{all.data(), all.size(), [=](std::size_t i) { return target(all[i]); }};
      return std::make_shared<AnyAcquisition>(registry, std::move(names), terms);
    }
    std::vector<Target> targets;
    targets.reserve(entries.all().size());
    for (const EntryRef& entry : entries.all()) targets.push_back(target(entry));
    return std::make_shared<MultiAcquisition>(registry, std::move(targets), terms);
  }

  Runtime& runtime_;
  const ThreadSlot& thread_slot_;
  bool holds_while_waiting_ = false;
  const std::shared_ptr<Acquirer> machine_;
  const std::stop_callback<Cancel> on_stop_;
};

// Returns null if there are no holds.
inline std::shared_ptr<LeaseState> make_lease_state(const Entries& entries, Holds holds) {
  if (holds.empty()) return nullptr;
  if (entries.need() == Entries::Need::all)
    return std::make_shared<LeaseState>(entries, std::move(holds));
  const std::size_t won = entries.find(holds[0].claim().key().name()).value_or(0);
  return std::make_shared<LeaseState>(Entries(entries.all()[won]), std::move(holds));
}

// Blocks. Returns null if the lock stayed busy or the wait was cancelled.
inline std::shared_ptr<LeaseState> acquire(const Entries& entries, Access access,
                                           const Terms& terms, std::stop_token stop) {
  return make_lease_state(entries,
                          AcquireCall(entries, access, terms, std::move(stop)).run().holds);
}

// Takes over the holds that a ticket names. Returns null if one of them has ended.
inline std::shared_ptr<LeaseState> adopt(const std::shared_ptr<RegistryCore>& registry,
                                         std::string_view ticket, const Request& request) {
  Terms terms = terms_for(*registry, request, {});
  terms.wait = {};
  const std::string& key_start = registry->cache().key_start();
  std::vector<EntryRef> refs;
  std::vector<Target> targets;
  for (TicketPart& part : read_ticket(ticket)) {
    if (!part.key.starts_with(key_start)) {
      throw Error(Errc::invalid_argument, "the ticket is for another prefix: " + quote(part.key));
    }
    const EntryRef& entry =
        refs.emplace_back(registry->cache().obtain(part.key.substr(key_start.size()), registry));
    targets.push_back({&entry->queue, entry->key, part.access, std::move(part.value)});
  }
  const Entries entries(std::move(refs));
  std::shared_ptr<Acquirer> machine;
  if (targets.size() == 1) {
    machine = std::make_shared<Acquisition>(registry->state(), std::move(targets[0]), terms);
  } else {
    machine = std::make_shared<MultiAcquisition>(registry->state(), std::move(targets), terms);
  }
  return make_lease_state(entries,
                          AcquireCall(*registry, std::move(machine), request.stop).run().holds);
}

// An acquiring call that ends in a callback on a worker thread.
class AsyncAcquire final : public AsyncCall {
 public:
  // The state is null if the lock stayed busy, the wait was cancelled, or there is an error.
  using Callback = std::function<void(std::exception_ptr, std::shared_ptr<LeaseState>)>;

  // Throws only if there can be no worker thread. Any other error goes to the callback. It takes
  // its own copy of the entries, because the callback may destroy the caller's before this returns.
  // NOLINTNEXTLINE(performance-unnecessary-value-param)
  static void start(const Entries entries, Access access, const Request& request,
                    Callback callback) {
    entries.registry().prepare();
    (new AsyncAcquire(entries, std::move(callback)))->begin(access, request);
  }

 private:
  AsyncAcquire(const Entries& entries, Callback callback)
      : AsyncCall(entries.registry()), entries_(entries), callback_(std::move(callback)) {}

  void begin(Access access, const Request& request) {
    const RegistryCore& registry = entries_.registry();
    try {
      call_.emplace(entries_, access, registry.settings().terms(request, forever), request.stop);
    } catch (const Error& error) {
      result_.failure = {static_cast<Errc>(error.code().value()), error.what()};
      const ClientLock lock(registry.runtime());
      return complete();
    }
    call_->start([this](Acquirer::Result result) {
      result_ = std::move(result);
      complete();
    });
  }

  void call_back() override {
    if (!result_.failure) {
      return callback_(nullptr, make_lease_state(entries_, std::move(result_.holds)));
    }
    std::exception_ptr error = std::make_exception_ptr(result_.failure.error());
    callback_(std::move(error), nullptr);
  }

  void drop() override {
    if (const auto state = make_lease_state(entries_, std::move(result_.holds))) {
      state->unlock_without_waiting();
    }
  }

  const Entries entries_;
  const Callback callback_;
  std::optional<AcquireCall> call_;
  Acquirer::Result result_;
};

}  // namespace REDISLOCK_NAMESPACE::detail
