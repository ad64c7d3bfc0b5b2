#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "redislock/detail/line.hpp"
#include "redislock/detail/runtime.hpp"

namespace redislock::detail {

class RegistryCore;

// One lock for each name. An entry lives while anything refers to it, and then among the `capacity`
// most recently used. Thread-safe, with mutexes of its own; never used inside a Section.
class Cache {
  struct Shard;

 public:
  class Entry {
   public:
    Entry(Cache& cache, Shard& shard, std::string full_key)
        : key(std::move(full_key)), cache_(cache), shard_(shard) {}

    RegistryCore& registry() const noexcept { return *registry_; }
    std::string_view name() const noexcept {
      return std::string_view(key).substr(cache_.key_start_.size());
    }

    const std::string key;
    std::timed_mutex mutex;  // locked by the thread that owns the lock
    Line line;

   private:
    friend class Cache;
    Cache& cache_;
    Shard& shard_;
    std::list<Entry>::iterator position_;
    std::atomic<std::size_t> references_{0};
    Time idle_since_{};
    std::shared_ptr<RegistryCore> registry_;  // set while there are references
  };

  // A counted reference, which keeps the registry's core alive too. It has no empty state, so
  // moving copies.
  class Ref {
   public:
    Ref(const Ref& other) noexcept : entry_(other.entry_) {
      entry_->references_.fetch_add(1, std::memory_order_relaxed);
    }
    Ref& operator=(Ref other) noexcept {
      std::swap(entry_, other.entry_);
      return *this;
    }
    ~Ref() { entry_->cache_.drop(*entry_); }

    Entry* get() const noexcept { return entry_; }
    Entry* operator->() const noexcept { return entry_; }

   private:
    friend class Cache;
    explicit Ref(Entry& counted) noexcept : entry_(&counted) {}
    Entry* entry_;
  };

  Cache(const Runtime& runtime, const std::string& prefix, std::size_t capacity)
      : runtime_(runtime), key_start_(prefix + ':'), capacity_(capacity) {}

  std::string key_of(std::string_view name) const { return std::string(key_start_).append(name); }

  // `check` sees the name and key of a new entry, and may throw.
  Ref obtain(std::string_view name, const std::shared_ptr<RegistryCore>& registry,
             void (*check)(std::string_view name, std::string_view key)) {
    Shard& shard = shards_[std::hash<std::string_view>()(name) % shards_.size()];
    if (runtime_.forked()) return orphan(shard, name, registry);
    const std::lock_guard lock(shard.mutex);
    const auto found = shard.by_name.find(name);
    Entry& entry = found != shard.by_name.end() ? *found->second : add(shard, name, check);
    if (entry.references_.fetch_add(1, std::memory_order_relaxed) == 0) {
      entry.registry_ = registry;
      shard.used.splice(shard.used.end(), shard.idle, entry.position_);
      shard.publish();
    }
    return Ref(entry);
  }

  void expire_older_than(Span age) {
    if (runtime_.forked()) return;
    const Time now = runtime_.now();
    for (Shard& shard : shards_) {
      const std::lock_guard lock(shard.mutex);
      while (!shard.idle.empty() && after(shard.idle.front().idle_since_, age) <= now) evict(shard);
    }
  }

  std::size_t size() const noexcept { return size_.load(); }

 private:
  // Shards keep threads that use different names off each other's mutex.
  struct alignas(64) Shard {
    void publish() noexcept {
      idle_count.store(idle.size(), std::memory_order_relaxed);
      oldest.store(idle.empty() ? never : idle.front().idle_since_, std::memory_order_relaxed);
    }

    std::mutex mutex;
    std::unordered_map<std::string_view, Entry*> by_name;
    std::list<Entry> used, idle;  // idle: least recently used first
    // Copies for choosing a victim without taking every mutex.
    std::atomic<std::size_t> idle_count{0};
    std::atomic<Time> oldest{never};
  };

  Entry& add(Shard& shard, std::string_view name,
             void (*check)(std::string_view, std::string_view)) {
    std::string key = key_of(name);
    check(name, key);
    const auto position = shard.idle.emplace(shard.idle.end(), *this, shard, std::move(key));
    position->position_ = position;
    shard.by_name.emplace(position->name(), &*position);
    ++size_;
    return *position;
  }

  // In the child of a fork: a handle that works far enough to be refused.
  Ref orphan(Shard& shard, std::string_view name, const std::shared_ptr<RegistryCore>& registry) {
    auto* entry = new Entry(*this, shard, key_of(name));
    entry->registry_ = registry;
    abandon(entry);
    return Ref(*entry);
  }

  void drop(Entry& entry) noexcept {
    if (runtime_.forked()) return;
    // Only the shard's mutex may see the count reach zero, or an eviction could overtake us.
    for (std::size_t count = entry.references_.load(); count > 1;) {
      if (entry.references_.compare_exchange_weak(count, count - 1)) return;
    }
    std::shared_ptr<RegistryCore> registry;  // owns this cache, so it goes last
    {
      Shard& shard = entry.shard_;
      const std::lock_guard lock(shard.mutex);
      if (--entry.references_ > 0) return;
      registry.swap(entry.registry_);
      entry.idle_since_ = runtime_.now();
      shard.idle.splice(shard.idle.end(), shard.used, entry.position_);
      shard.publish();
    }
    while (size() > capacity_ && evict_oldest_if_full()) {
    }
  }

  bool evict_oldest_if_full() noexcept {
    std::size_t idle = 0;
    Shard* victim = shards_.data();
    for (Shard& shard : shards_) {
      idle += shard.idle_count.load(std::memory_order_relaxed);
      if (shard.oldest.load() < victim->oldest.load()) victim = &shard;
    }
    if (idle <= capacity_) return false;
    const std::lock_guard lock(victim->mutex);
    if (!victim->idle.empty()) evict(*victim);
    return true;
  }

  void evict(Shard& shard) noexcept {
    shard.by_name.erase(shard.idle.front().name());
    shard.idle.pop_front();
    shard.publish();
    --size_;
  }

  const Runtime& runtime_;
  const std::string key_start_;
  const std::size_t capacity_;
  std::atomic<std::size_t> size_{0};
  std::array<Shard, 16> shards_;
};

}  // namespace redislock::detail
