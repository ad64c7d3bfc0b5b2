// The URL parameters of other clients that this library ignores or refuses. UrlSettings::set() has
// those that it honours. A team has one URL for all its languages, so the two files cover
// redis-plus-plus, redis-py, Lettuce, go-redis, ioredis, redis-rs and StackExchange.Redis. Jedis
// and node-redis have no further ones. The functions here take names in lower case.
#pragma once

#include <string_view>

#include "redislock/detail/base/url_text.hpp"

namespace REDISLOCK_NAMESPACE::detail {

// These tune another client's timeouts, pool, retries or replies, and mean nothing to a lock.
inline bool is_ignored_parameter(std::string_view name) {
  constexpr std::string_view names =
      // redis-plus-plus
      "keep_alive connect_timeout resp pool_wait_timeout pool_connection_lifetime "
      "pool_connection_idle_time "
      // redis-py
      "socket_timeout socket_connect_timeout socket_keepalive socket_keepalive_options "
      "socket_read_size socket_type retry_on_timeout retry_on_error max_connections timeout "
      "health_check_interval client_name lib_name lib_version protocol encoding encoding_errors "
      "charset errors decode_responses single_connection_client legacy_responses "
      "read_from_replicas require_full_coverage skip_full_coverage_check reinitialize_steps "
      "cluster_error_retry_attempts dynamic_startup_nodes "
      // Lettuce
      "clientname libraryname libraryversion "
      // go-redis
      "dial_timeout read_timeout write_timeout context_timeout_enabled max_retries max_redirects "
      "min_retry_backoff max_retry_backoff dialer_retries dialer_retry_timeout pool_fifo "
      "pool_size pool_timeout max_concurrent_dials min_idle_conns max_idle_conns max_active_conns "
      "conn_max_idle_time conn_max_lifetime conn_max_lifetime_jitter idle_timeout max_conn_age "
      "idle_check_frequency read_buffer_size write_buffer_size read_only route_by_latency "
      "route_randomly replica_only use_disconnected_replicas failing_timeout_seconds "
      "disable_identity disableidentity disableindentity identity_suffix identitysuffix "
      "unstable_resp3 "
      // ioredis
      "family connecttimeout commandtimeout sockettimeout disconnecttimeout blockingtimeout "
      "blockingtimeoutgrace keepalive nodelay connectionname clientinfotag disableclientinfo "
      "maxretriesperrequest maxloadingretrytime enableofflinequeue enablereadycheck lazyconnect "
      "enableautopipelining autoresubscribe autoresendunfulfilledcommands readonly stringnumbers "
      "dropbuffersupport showfriendlyerrorstack maxscriptscachingtime replymapping "
      // StackExchange.Redis
      "abortconnect allowadmin channelprefix connectretry "
      "configchannel configcheckseconds topologyrefreshseconds tcpkeepalive name proxy resolvedns "
      "synctimeout asynctimeout responsetimeout tiebreaker version writebuffer "
      "setlib highintegrity highprioritythreads highprioritysocketthreads preserveasyncorder "
      "maintnotifications maintrelaxedtimeout maintrelaxedwindowmax maintposteventrelaxed";
  return url_text::is_among(name, names);
}

// These change where another client's keys are or whom that client trusts, and have no equal here.
// To ignore one would be unsafe.
inline bool is_unsupported_parameter(std::string_view name) {
  constexpr std::string_view names =
      // redis-py
      "ssl_ca_path ssl_ca_data ssl_password ssl_validate_ocsp ssl_validate_ocsp_stapled "
      "ssl_include_verify_flags ssl_exclude_verify_flags "
      // ioredis
      "keyprefix host port path "
      // StackExchange.Redis
      "tunnel";
  return url_text::is_among(name, names);
}

// The values of these four are taken as they are typed, with any + and # in them. The other clients
// read a + as a space and a # as the end of the value, and so their parameters are read that way.
constexpr bool has_literal_value(std::string_view name) noexcept {
  return name == "cacert" || name == "cert" || name == "key" || name == "sni";
}

}  // namespace REDISLOCK_NAMESPACE::detail
