#include "backend.hpp"

#include <algorithm>
#include <map>
#include <stdexcept>
#include <thread>

#include "support/eventually.hpp"
#include "support/probe.hpp"
#include "support/redis_server.hpp"

namespace redislock::contract {
namespace {

std::map<std::string, Backend> running_backends;

}  // namespace

Backend& Backend::named(const std::string& kind) {
  return running_backends.try_emplace(kind, kind).first->second;
}

void Backend::stop_all() { running_backends.clear(); }

Backend::Backend(const std::string& kind) {
  if (kind == "memory") {
    store_.emplace();
  } else {
    deployment_ = testing::start_deployment(kind);
  }
}

Client Backend::client() const { return store_ ? store_->client() : Client(deployment_->url()); }

void Backend::pass(std::chrono::milliseconds time) {
  if (store_) {
    store_->advance(time);
  } else {
    std::this_thread::sleep_for(time);
  }
}

void Backend::erase(const std::string& key) {
  if (store_) return store_->lose(key);
  const testing::Deployment::Servers servers = deployment_->primaries_for(key);
  // A quorum grants before its last member has, and that one would set the key after the DEL. A
  // member that refused never comes to agree.
  const auto agree = [&] {
    return std::all_of(servers.begin(), servers.end(), [&](const testing::RedisServer* server) {
      return server->probe().exists(key) == servers.front()->probe().exists(key);
    });
  };
  static_cast<void>(testing::eventually(agree, std::chrono::seconds{2}));
  for (const testing::RedisServer* server : servers) server->probe().command({"DEL", key});
}

testing::Deployment& Backend::deployment() const {
  if (!deployment_) throw std::logic_error("a MemoryStore has no servers");
  return *deployment_;
}

std::vector<std::string> all_backends() {
  std::vector<std::string> kinds = testing::deployment_kinds();
  kinds.emplace_back("memory");
  return kinds;
}

std::vector<std::string> queueing_backends() {
  std::vector<std::string> kinds = all_backends();
  std::erase(kinds, "quorum");
  return kinds;
}

}  // namespace redislock::contract
