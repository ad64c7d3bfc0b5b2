#include <utility>

#include "redis/topology/topology.hpp"

namespace REDISLOCK_NAMESPACE::detail {
namespace {

// One server, or whichever primary a managed service or a proxy puts behind one address. After a
// failover the old primary may keep its connections, so only a new one shows where the address
// leads.
class OneAddress final : public Topology {
 public:
  OneAddress(ConnectionContext& context, const Endpoint& endpoint)
      : context_(context),
        node_(std::make_shared<Node>(context, endpoint, this)),
        timer_(context.loop) {}

  std::shared_ptr<Node> node_for(std::string_view /*key*/) override { return node_; }
  std::vector<std::shared_ptr<Node>> primaries() override { return {node_}; }
  void discover(Span /*timeout*/, std::function<void(const Failure&)> done) override {
    context_.loop.defer([done = std::move(done)] { done({}); });
  }

  void verify_primary(Node& /*node*/, Span timeout, ReplicaWait::StillPrimary done) override {
    replicas_before_ = node_->replicas().required();
    suspicious_until_ = context_.loop.now() + slowest_address_change;
    probe(timeout, std::move(done));
  }

 private:
  // An address may move long after the promotion, so the probes go on until the replica is back.
  static constexpr Span slowest_address_change = millis(300'000), probe_interval = millis(2'000);

  void probe(Span timeout, ReplicaWait::StillPrimary done) {
    timer_.set(context_.loop.now() + probe_interval, [this, timeout] {
      if (context_.loop.now() < suspicious_until_ &&
          node_->replicas().required() < replicas_before_) {
        probe(timeout, [](std::size_t) {});
      }
    });
    if (probe_ && !probe_->closed()) return;
    Connection::Hooks hooks{.insists_on_info = true};
    hooks.check_server = [this, done = std::move(done)](const Reply& reply) {
      const ServerInfo found = ServerInfo::parse(reply.is_error() ? "" : reply.text);
      if (!found.run_id.empty() && found.run_id != node_->info().run_id) {
        node_->disconnect(outage("the address leads to another server now"));
      } else if (!found.run_id.empty() && !found.is_replica) {
        done(0);
      }
      return outage("the probe is over");  // closes its connection
    };
    probe_ = std::make_shared<Connection>(context_, node_->endpoint(), timeout, std::move(hooks));
  }

  ConnectionContext& context_;
  const std::shared_ptr<Node> node_;
  std::shared_ptr<Connection> probe_;
  std::size_t replicas_before_ = 0;
  Time suspicious_until_{};
  Timer timer_;
};

}  // namespace

std::unique_ptr<Topology> at_one_address(ConnectionContext& context, const Endpoint& endpoint) {
  return std::make_unique<OneAddress>(context, endpoint);
}

}  // namespace REDISLOCK_NAMESPACE::detail
