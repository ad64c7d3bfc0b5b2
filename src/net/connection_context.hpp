#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>

#include "net/credential_source.hpp"
#include "net/resolver.hpp"
#include "redislock/detail/base/url.hpp"
#include "redislock/detail/runtime/repeat_budget.hpp"

namespace REDISLOCK_NAMESPACE::detail {

// What all of a client's connections share. Used under the ClientLock.
struct ConnectionContext {
  ConnectionContext(EventLoop& client_loop, ClientEvents& client_events, const Url& client_url,
                    const ClientOptions& options)
      : loop(client_loop),
        events(client_events),
        url(client_url),
        resolver(loop, url.uses_tls ? std::optional(url.tls) : std::nullopt),
        credentials(loop, events, url.credentials, options.refresh),
        sentinel_credentials(loop, events, url.sentinel_credentials, nullptr) {}

  // `time` is in the future while a call waits for a server that has only just started.
  void note_setup_answer(Time time) noexcept {
    last_setup_answer = std::max(last_setup_answer, time);
  }

  EventLoop& loop;
  ClientEvents& events;
  Url url;  // only its kind can change; see Url::may_be_cluster
  Resolver resolver;
  CredentialSource credentials, sentinel_credentials;
  // Whether any server has answered. Before that, a refused connection more likely means a wrong
  // address than an outage.
  bool reached = false;
  Time last_setup_answer{};  // see Store::last_setup_answer()
  Span longest_lease{};      // that any call has asked for
  RepeatBudget dials{50};    // shared by the servers that cannot be reached
  // For a quorum: the address under which each server was first seen, by its run id.
  std::map<std::string, std::string> addresses_by_run_id;
};

}  // namespace REDISLOCK_NAMESPACE::detail
