#include "redislock/detail/backend.hpp"

#include <utility>
#include <vector>

#include "reactor.hpp"
#include "redis_store.hpp"
#include "redislock/detail/in_memory_store.hpp"
#include "redislock/detail/quorum_store.hpp"

namespace redislock::detail {
namespace {

class SingleServer final : public Topology {
 public:
  SingleServer(Site& site, const Endpoint& endpoint)
      : reactor_(site.reactor), node_(std::make_shared<Node>(site, endpoint)) {}

  std::shared_ptr<Node> node_for(std::string_view /*key*/) override { return node_; }
  std::vector<std::shared_ptr<Node>> primaries() override { return {node_}; }
  void discover(Span /*timeout*/, std::function<void(const Failure&)> done) override {
    reactor_.defer([done = std::move(done)] { done({}); });
  }

 private:
  Reactor& reactor_;
  const std::shared_ptr<Node> node_;
};

std::unique_ptr<Store> open_server(const std::shared_ptr<Site>& site, const Endpoint& endpoint) {
  return std::make_unique<RedisStore>(site, std::make_unique<SingleServer>(*site, endpoint),
                                      endpoint.label());
}

std::unique_ptr<Store> open_store(Reactor& reactor, Notices& notices,
                                  const ClientOptions& options) {
  const Url url = UrlParser::parse(options);
  if (url.kind == Url::Kind::memory) return std::make_unique<InMemoryStore>(reactor, notices);
  if (url.uses_tls) TlsContext::check_available();
  const auto site = std::make_shared<Site>(reactor, notices, url, options);
  const Endpoint& first = url.endpoints.front();
  if (url.kind == Url::Kind::single) return open_server(site, first);
  if (url.kind == Url::Kind::sentinel) {
    return std::make_unique<RedisStore>(
        site, behind_sentinels(*site),
        "the primary " + quote(url.primary_name) + " behind " + first.label());
  }
  if (url.kind == Url::Kind::cluster) {
    return std::make_unique<RedisStore>(site, cluster(*site), "the Cluster at " + first.label());
  }
  std::vector<std::unique_ptr<Store>> members;
  members.reserve(url.endpoints.size());
  for (const Endpoint& endpoint : url.endpoints) members.push_back(open_server(site, endpoint));
  return std::make_unique<QuorumStore>(reactor, std::move(members));
}

}  // namespace

std::shared_ptr<Backend> Backend::open(const ClientOptions& options) {
  const auto reactor = std::make_shared<Reactor>();
  std::shared_ptr<Backend> backend(new Backend{reactor}, DeleteUnlessInherited());
  backend->store = open_store(*reactor, backend->notices, options);
  return backend;
}

}  // namespace redislock::detail
