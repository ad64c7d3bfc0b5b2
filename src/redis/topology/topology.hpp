#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "redis/topology/node.hpp"

namespace REDISLOCK_NAMESPACE::detail {

// Knows which server has which key, and owns the Nodes. Used under the ClientLock.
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
  // Looks for evidence that `node`, which misses a replica, has not been replaced.
  virtual void verify_primary(Node& node, Span timeout, ReplicaWait::StillPrimary done) = 0;
  // Call with the number of replicas that a primary shows at first.
  virtual void note_first_count(std::size_t /*replicas*/) {}
  // Set while that number may lack a replica which has just been promoted.
  virtual Failure bar_to_grants() const { return {}; }
  // The node that a MOVED or ASK reply of `from` names; null if it names none, or
  // the deployment is no Cluster.
  virtual std::shared_ptr<Node> follow(const Reply& /*redirect*/, const Endpoint& /*from*/,
                                       Span /*timeout*/) {
    return nullptr;
  }
};

// Adds one server's failure to those of the others that were asked the same question.
inline void add_failure(Failure& all, const Failure& one) {
  // A server that answers with a refusal says more than one that cannot be reached.
  if (!all || all.code == Errc::unavailable) {
    all.code = one.code;
    all.never_reached = one.never_reached;
    all.transient = one.code == Errc::unavailable && (all.transient || one.transient);
  }
  all.message += (all.message.empty() ? "" : "; ") + one.message;
}

std::unique_ptr<Topology> at_one_address(ConnectionContext& context, const Endpoint& endpoint);
std::unique_ptr<Topology> behind_sentinels(ConnectionContext& context);
std::unique_ptr<Topology> cluster(ConnectionContext& context);

}  // namespace REDISLOCK_NAMESPACE::detail
