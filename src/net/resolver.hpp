#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "net/event_loop.hpp"
#include "net/tls.hpp"
#include "redislock/detail/base/endpoint.hpp"

namespace REDISLOCK_NAMESPACE::detail {

// The blocking part of connecting, done on a worker thread: DNS, which obeys no timeout, and
// reading certificates. Used under the ClientLock.
class Resolver {
 public:
  struct Route {
    std::vector<SocketAddress> addresses{};
    std::shared_ptr<const TlsContext> tls{};
    std::string server_name{};
    Failure failure{};
  };
  // Returns false if its connection has given up meanwhile.
  using Done = std::function<bool(const Route&)>;

  Resolver(EventLoop& loop, std::optional<TlsSettings> tls) : loop_(loop), tls_(std::move(tls)) {}

  // May complete before it returns.
  void resolve(const Endpoint& endpoint, Done done);

 private:
  // A look-up that outlasts its connections serves the next one, so slow DNS still gets through.
  struct Lookup {
    std::vector<Done> waiting;
    std::optional<Route> unclaimed;
  };

  void finish(const std::string& label, const Route& route);

  EventLoop& loop_;
  const std::optional<TlsSettings> tls_;
  std::shared_ptr<const TlsContext> context_;
  Time context_expiry_{};
  std::map<std::string, Lookup> lookups_;
};

}  // namespace REDISLOCK_NAMESPACE::detail
