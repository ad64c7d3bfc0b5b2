#pragma once

#include <memory>
#include <string>

#include "redislock/detail/store.hpp"
#include "topology.hpp"

namespace redislock::detail {

// Locks in one Redis deployment: a server, a Sentinel group or a Cluster.
class RedisStore final : public Store {
 public:
  RedisStore(std::shared_ptr<Site> site, std::unique_ptr<Topology> topology, std::string name);

  void submit(Call call, Done done) override;
  void diagnose(const Call& probe, Diagnosed done) override;
  std::string name() const override { return name_; }

 private:
  const std::shared_ptr<Site> site_;  // shared by the members of a quorum
  const std::unique_ptr<Topology> topology_;
  const std::string name_;
  const std::string wake_channel_;
};

}  // namespace redislock::detail
