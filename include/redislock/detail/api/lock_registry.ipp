#pragma once

#include "redislock/detail/api/lease.ipp"
#include "redislock/detail/api/watch.ipp"
#include "redislock/detail/handle/inspection.hpp"
#include "redislock/detail/recipe/run_once.hpp"
#include "redislock/lock_registry.hpp"

namespace REDISLOCK_NAMESPACE {

LockRegistry::LockRegistry(std::string_view url, std::string prefix, Options options)
    : LockRegistry(Client(url), std::move(prefix), std::move(options)) {}

LockRegistry::LockRegistry(Client client, std::string prefix, Options options)
    : core_(detail::RegistryCore::make(std::move(client.core_),
                                       detail::checked_key_start(std::move(prefix)),
                                       std::move(options))) {}

LockRegistry::LockRegistry(std::string_view url, NoPrefix tag, Options options)
    : LockRegistry(Client(url), tag, std::move(options)) {}

LockRegistry::LockRegistry(Client client, NoPrefix /*tag*/, Options options)
    : core_(detail::RegistryCore::make(std::move(client.core_), {}, std::move(options))) {}

LockRegistry::~LockRegistry() { close(); }

RedisLock LockRegistry::obtain(std::string_view name) const& { return RedisLock(entries_of(name)); }

SharedLock LockRegistry::obtain_shared(std::string_view name) const& {
  return SharedLock(entries_of(name));
}

Semaphore LockRegistry::obtain_semaphore(std::string_view name, std::size_t permits) const& {
  return semaphore(name, permits, false);
}

Semaphore LockRegistry::obtain_semaphore(std::string_view name, std::size_t permits,
                                         Resizable /*tag*/) const& {
  return semaphore(name, permits, true);
}

MultiLock LockRegistry::obtain_all(std::vector<std::string> names) const& {
  return MultiLock(core()->cache().obtain(std::move(names), detail::Entries::Need::all, core_));
}

LeaseSource LockRegistry::obtain_any(std::vector<std::string> names) const& {
  return LeaseSource(core()->cache().obtain(std::move(names), detail::Entries::Need::any, core_));
}

Lease LockRegistry::adopt(std::string_view ticket, const Request& request) const {
  return Lease(detail::adopt(core(), ticket, request));
}

std::optional<LockInfo> LockRegistry::inspect(std::string_view name) const {
  return detail::Inspection(*core()).inspect(name);
}

std::vector<LockInfo> LockRegistry::list() const {
  return list([](std::string_view /*name*/) { return true; });
}

std::vector<LockInfo> LockRegistry::list(
    const std::function<bool(std::string_view)>& matches) const {
  return detail::Inspection(*core()).list(matches);
}

Watch LockRegistry::watch(std::string_view name, Watch::Callback callback) const {
  return {core(), name, std::move(callback)};
}

std::vector<std::vector<std::string>> LockRegistry::deadlocks() const {
  return detail::Inspection(*core()).deadlocks();
}

bool LockRegistry::force_unlock(std::string_view name) {
  const std::optional<LockInfo> info = inspect(name);
  return info && force_unlock(name, info->owner);
}

bool LockRegistry::force_unlock(std::string_view name, std::string_view owner) {
  return detail::Inspection(*core()).force_unlock(name, owner);
}

void LockRegistry::expire_unused_older_than(Duration age) {
  core()->cache().expire_older_than(age.get());
}

std::size_t LockRegistry::cache_size() const { return core_ ? core_->cache().size() : 0; }

Stats LockRegistry::stats() const noexcept { return core_ ? core_->stats() : Stats(); }

const std::string& LockRegistry::client_id() const noexcept {
  static const std::string none;
  return core_ ? core_->client_id() : none;
}

void LockRegistry::ping() const { detail::Inspection(*core()).ping(); }

std::vector<ServerReport> LockRegistry::diagnose() const {
  return detail::Inspection(*core()).diagnose();
}

void LockRegistry::close() noexcept {
  if (core_) core_->close();
}

bool LockRegistry::close(Duration drain) noexcept {
  const bool drained = !core_ || core_->drain(drain.get());
  close();
  return drained;
}

inline const std::shared_ptr<detail::RegistryCore>& LockRegistry::core() const {
  if (!core_) throw Error(Errc::closed, "the registry was moved from");
  return core_;
}

inline detail::Entries LockRegistry::entries_of(std::string_view name) const {
  return detail::Entries(core()->cache().obtain(name, core_));
}

inline Semaphore LockRegistry::semaphore(std::string_view name, std::size_t permits,
                                         bool is_resizable) const {
  const auto& registry = core();
  if (permits == 0 || permits > detail::most_permits) {
    throw Error(Errc::invalid_argument, "a semaphore needs 1 to 1,000,000,000 permits");
  }
  return {detail::Entries(registry->cache().obtain(name, registry)), permits, is_resizable};
}

Once LockRegistry::run_job_once(std::string_view name, Duration remember, const Request& request,
                                const Job& job) const {
  const detail::Span span =
      std::min(detail::checked_not_negative(remember, "remember"), detail::longest_lease);
  return detail::run_once<detail::JobAttempt>(entries_of(name), span, request, job);
}

Once LockRegistry::run_job_once(std::string_view name, Every every, const Request& request,
                                const Job& job) const {
  return detail::run_once<detail::PeriodicAttempt>(entries_of(name), detail::Periods(every),
                                                   request, job);
}

void LockRegistry::unlock_or_throw_lost(LockGuard& guard) {
  if (guard.unlock() != UnlockStatus::lost) return;
  throw detail::about(guard.lock_.key(), {Errc::lost, "lost while the function ran"}).error();
}

}  // namespace REDISLOCK_NAMESPACE
