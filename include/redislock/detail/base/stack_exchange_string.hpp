// The connection string of StackExchange.Redis, which Azure's portal hands out:
// `host:6380,password=secret,ssl=True`. Nothing in it is percent-encoded.
//
// With `serviceName`, its hosts are sentinels. Otherwise several hosts mean a Cluster, and one host
// may be a server or a Cluster node. With TLS the default port is 6380, and for Azure Managed Redis
// it is 10000. Without `ssl=`, an Azure host gets TLS, unless it is an Azure Cache with a port
// other than 6380.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "redislock/detail/base/url_settings.hpp"

namespace REDISLOCK_NAMESPACE::detail {

// Tells the form from a URL that has no scheme, such as `user:a,b=c@host` or `host?db=1`. A host
// alone is such a string too, and so is text with a comma and `password=`, even if it has an @.
inline bool is_stack_exchange_string(std::string_view text) {
  if (text.find_first_of("=,@?/#") == url_text::npos) return !text.starts_with(':');
  const std::size_t equals = text.find('=');
  if (equals == url_text::npos || text.find(',') == url_text::npos) return false;
  if (text.find_first_of("@?/") < equals) return false;
  if (text.find('@') == url_text::npos) return true;
  for (const std::string_view part : split(text, ',')) {
    const std::string name = url_text::lower(trim(part.substr(0, part.find('='))));
    if (name == "password" || name == "sentinelpassword") return true;
  }
  return false;
}

// Adds the string's options to `settings`, and returns its hosts.
inline std::vector<std::string_view> read_stack_exchange_string(std::string_view text,
                                                                UrlSettings& settings) {
  std::vector<std::string_view> hosts;
  for (const std::string_view part : split(text, ',')) {
    const std::size_t equals = part.find('=');
    if (equals != url_text::npos) {
      // An option such as `$CONFIG=` renames or disables a command for that client.
      if (trim(part).starts_with('$')) continue;
      settings.set(url_text::lower(trim(part.substr(0, equals))),
                   std::string(trim(part.substr(equals + 1))));
    } else if (!trim(part).empty()) {
      // Taken for a host, the rest of a password would show in messages.
      if (!hosts.empty() && !(settings.credentials.password.empty() &&
                              settings.sentinel_credentials.password.empty())) {
        url_text::refuse("a host follows the password; one with a comma needs a redis:// URL");
      }
      // sslProtocols=Tls12,Tls13 would otherwise send the password to a host called tls13.
      if (const std::string word = url_text::lower(trim(part)); word == "tls12" || word == "tls13")
        url_text::refuse("the versions in sslProtocols must be separated by |");
      hosts.push_back(part);
    }
  }
  // That client gives sentinels the data servers' credentials unless they have their own.
  Credentials& for_sentinels = settings.sentinel_credentials;
  if (for_sentinels.username.empty()) for_sentinels.username = settings.credentials.username;
  if (for_sentinels.password.empty()) for_sentinels.password = settings.credentials.password;
  return hosts;
}

// That client turns TLS on for Azure, which it knows by a host's name or by `defaults`. Returns the
// port of a host that names none.
inline std::uint16_t apply_stack_exchange_defaults(const std::vector<std::string_view>& hosts,
                                                   UrlSettings& settings) {
  bool is_managed = settings.provider == "amr", is_cache = settings.provider == "azure";
  bool has_tls_port = false;
  for (const std::string_view host : hosts) {
    Endpoint endpoint = url_text::host_and_port(trim(host), 6380);
    if (endpoint.host.ends_with('.')) endpoint.host.pop_back();
    const auto is_in = [&endpoint](std::string_view domains) {
      return std::ranges::any_of(split(domains, ' '), [&endpoint](std::string_view domain) {
        return endpoint.host.ends_with(domain);
      });
    };
    is_managed |= is_in(
        ".redis.azure.net .redis.chinacloudapi.cn .redis.usgovcloudapi.net .redis.sovcloud-api.de "
        ".redis.sovcloud-api.fr .redisenterprise.cache.azure.net");
    is_cache |= is_in(
        ".redis.cache.windows.net .redis.cache.chinacloudapi.cn .redis.cache.usgovcloudapi.net "
        ".redis.cache.cloudapi.de");
    has_tls_port |= endpoint.port == 6380;
  }
  if (!settings.uses_tls) settings.uses_tls = is_managed || (is_cache && has_tls_port);
  return is_managed ? 10'000 : *settings.uses_tls ? 6380 : 6379;
}

}  // namespace REDISLOCK_NAMESPACE::detail
