#include "resolver.hpp"

#include <fmt/format.h>
#include <netdb.h>
#include <sys/un.h>

#include <cstring>

namespace redislock::detail {
namespace {

// Certificates are read again after this long, so that new connections use rotated ones.
constexpr Span certificate_life = millis(10'000);

Resolver::Address address_of(const void* address, socklen_t size) {
  Resolver::Address result{.size = size};
  std::memcpy(&result.storage, address, size);
  return result;
}

Resolver::Route look_up(const Endpoint& endpoint, int flags) {
  if (!endpoint.path.empty()) {
    sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
    endpoint.path.copy(address.sun_path, sizeof address.sun_path - 1);
    return {{address_of(&address, sizeof address)}};
  }
  addrinfo hints{};
  hints.ai_flags = flags | AI_NUMERICSERV;
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  const int error =
      getaddrinfo(endpoint.host.c_str(), std::to_string(endpoint.port).c_str(), &hints, &found);
  if (error != 0) {
    return {.failure = {Errc::unavailable,
                        fmt::format("cannot resolve the host: {}", gai_strerror(error)),
                        error == EAI_AGAIN}};
  }
  Resolver::Route route;
  for (const addrinfo* at = found; at != nullptr; at = at->ai_next) {
    route.addresses.push_back(address_of(at->ai_addr, at->ai_addrlen));
  }
  freeaddrinfo(found);
  return route;
}

}  // namespace

void Resolver::resolve(const Endpoint& endpoint, Done done) {
  if (!tls_) {
    if (const Route numeric = look_up(endpoint, AI_NUMERICHOST); !numeric.failure) {
      done(numeric);
      return;
    }
  }
  const std::string label = endpoint.label();
  Lookup& lookup = lookups_[label];
  lookup.waiting.push_back(std::move(done));
  if (lookup.unclaimed) return finish(label, Route(*lookup.unclaimed));
  if (lookup.waiting.size() > 1) return;
  if (reactor_.now() >= context_expiry_) context_ = nullptr;
  reactor_.run_blocking([this, endpoint, label, tls = tls_, context = context_]() -> Task {
    Route route = look_up(endpoint, 0);
    if (tls && !route.failure) {
      route.tls = context ? context : TlsContext::load(*tls, route.failure);
      route.server_name = tls->server_name.empty() ? endpoint.host : tls->server_name;
    }
    return [this, label, route] { finish(label, route); };
  });
}

void Resolver::finish(const std::string& label, const Route& route) {
  if (route.tls && !context_) {
    context_ = route.tls;
    context_expiry_ = reactor_.now() + certificate_life;
  }
  bool claimed = false;
  const auto lookup = lookups_.extract(label);
  for (const Done& done : lookup.mapped().waiting) claimed |= done(route);
  if (!claimed && !route.failure) lookups_[label].unclaimed = route;
}

}  // namespace redislock::detail
