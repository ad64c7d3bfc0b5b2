#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "node.hpp"

namespace redislock::detail {

// Which server has which key. It alone keeps its nodes alive. Used inside a Section.
class Topology {
 public:
  virtual ~Topology() = default;

  // Null until discover() has found it.
  virtual std::shared_ptr<Node> node_for(std::string_view key) = 0;
  virtual std::vector<std::shared_ptr<Node>> primaries() = 0;
  // Brings the view up to date. Never completes from within the call.
  virtual void discover(Span timeout, std::function<void(const Failure&)> done) = 0;
  // A call has failed in a way that a failover may explain.
  virtual void suspect(Span /*timeout*/) {}
  // The node that a MOVED or ASK reply of `from` names; null where redirects are not expected.
  virtual std::shared_ptr<Node> follow(const Reply& /*redirect*/, const Endpoint& /*from*/,
                                       Span /*timeout*/) {
    return nullptr;
  }
};

std::unique_ptr<Topology> behind_sentinels(Site& site);
std::unique_ptr<Topology> cluster(Site& site);

}  // namespace redislock::detail
