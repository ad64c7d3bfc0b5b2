#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "redislock/client_options.hpp"
#include "redislock/detail/base/endpoint.hpp"
#include "redislock/detail/base/stack_exchange_string.hpp"
#include "redislock/detail/base/tls_settings.hpp"
#include "redislock/detail/base/url_settings.hpp"
#include "redislock/detail/base/url_text.hpp"

namespace REDISLOCK_NAMESPACE::detail {

// Says which servers a client uses, and how it logs in to them. It is a plain value.
struct Url {
  enum class Kind { single, sentinel, cluster, quorum, memory };
  Kind kind = Kind::single;
  bool may_be_cluster = false;  // the kind is `single` only until the server has shown what it is
  bool uses_tls = false;
  std::vector<Endpoint> endpoints{};
  bool host_is_default = false;  // the URL names no host, which means this machine
  std::string primary_name{};
  std::uint64_t db = 0;
  Safeguards safeguards{};
  Credentials credentials{}, sentinel_credentials{};
  TlsSettings tls{};

  // The scheme to advise for another kind of deployment, with this URL's TLS kept, such as
  // "rediss+cluster://".
  std::string scheme_for(Kind other) const {
    const char* form = other == Kind::sentinel  ? "+sentinel"
                       : other == Kind::cluster ? "+cluster"
                       : other == Kind::quorum  ? "+quorum"
                                                : "";
    return std::string(uses_tls ? "rediss" : "redis") + form + "://";
  }
};

// Turns a connection string into a Url, or throws Errc::invalid_argument. It is thread-safe.
//
// Parameter names may be in any case. The forms of other clients are read by their rules:
// - redis-plus-plus: tcp:// and unix:///run/redis.sock/2. Nothing in a tcp:// URL is decoded.
// - Lettuce: redis-sentinel://, rediss-sentinel://, redis-socket:// and redis+ssl://. The primary's
//   name is `sentinelMasterId` or follows a #. A ; separates parameters too, except in a login or a
//   file's name.
// - go-redis: `addr` adds a host of a Cluster. With `master_name` the hosts are sentinels, and the
//   part before the @ is their login.
// - redis-rs: #insecure at the end turns verification off, unless it follows a primary's name or
//   the value of `cacert`, `cert`, `key` or `sni`. It is then a part of that text.
// - StackExchange.Redis: see stack_exchange_string.hpp.
class UrlParser {
 public:
  // The options' set fields take the place of the URL's.
  static Url parse(const ClientOptions& options) {
    Url url = UrlParser(options).read(trim(options.url));
    prefer(url.credentials, options.credentials);
    prefer(url.sentinel_credentials, options.sentinel_credentials);
    prefer(url.tls, options.tls);
    check_whole(url);
    if (url.tls.server_name.empty()) {
      for (const Endpoint& seed : url.endpoints) url.tls.seed_hosts.push_back(seed.host);
    }
    return url;
  }

 private:
  static constexpr std::size_t npos = std::string_view::npos;

  explicit UrlParser(const ClientOptions& options) noexcept : options_(options) {}

  static void prefer(std::string& field, const std::string& given) {
    if (!given.empty()) field = given;
  }

  static void prefer(Credentials& credentials, const Credentials& given) {
    prefer(credentials.username, given.username);
    prefer(credentials.password, given.password);
    credentials.expires_at = given.expires_at;
  }

  static void prefer(TlsOptions& tls, const TlsOptions& given) {
    prefer(tls.ca_file, given.ca_file);
    prefer(tls.cert_file, given.cert_file);
    prefer(tls.key_file, given.key_file);
    prefer(tls.server_name, given.server_name);
  }

  static void require_tls(const Url& url) {
    if (url.uses_tls) return;
    url_text::refuse("TLS settings need a TLS scheme, such as " +
                     Url{.uses_tls = true}.scheme_for(url.kind));
  }

  static void check_whole(const Url& url) {
    using url_text::refuse;
    const TlsOptions& tls = url.tls;
    const std::string tls_text =
        tls.ca_file + tls.cert_file + tls.key_file + tls.server_name + url.tls.ciphers;
    if (!tls_text.empty()) require_tls(url);
    if (tls_text.find('\0') != npos) refuse("a TLS setting contains a zero byte");
    if (tls.cert_file.empty() && !tls.key_file.empty()) refuse("a client key needs its cert");
  }

  Url read(std::string_view text) {
    if (text.empty()) url_text::refuse("it is empty");
    if ((text.front() == '"' || text.front() == '\'') && text.back() == text.front()) {
      url_text::refuse("it is in quotes; remove them");
    }
    if (parse_number(text)) url_text::refuse("it is only a number; write redis://host:port");
    const std::size_t scheme_length = url_text::word_length(text, "+-.");
    if (text.substr(scheme_length).starts_with("://")) {
      read_scheme(url_text::lower(text.substr(0, scheme_length)));
      read_after_scheme(text.substr(scheme_length + 3));
    } else if (is_stack_exchange_string(text)) {
      read_stack_exchange(text);
    } else {
      unix_socket_ = text.starts_with('/');
      if (!unix_socket_ && text.find("://") < text.find('?') && text.find('@') == npos) {
        url_text::refuse("it has other text before its scheme");
      }
      read_after_scheme(text);
    }
    take_settings();
    return url_;
  }

  void read_scheme(const std::string& scheme) {
    if (scheme == "memory") url_.kind = Url::Kind::memory;
    unix_socket_ =
        url_text::is_among(scheme, "unix redis+unix valkey+unix redis-socket redis+socket");
    redis_plus_plus_ = scheme == "tcp";
    if (unix_socket_ || redis_plus_plus_ || url_.kind == Url::Kind::memory) return;
    const std::string base = scheme.substr(0, scheme.find_first_of("+-"));
    const std::string form = scheme.substr(base.size());
    if (base == "rediss" || base == "valkeys" || form == "+ssl") settings_.set_uses_tls(true);
    lettuce_sentinel_ = form == "-sentinel";
    if (form == "+sentinel" || lettuce_sentinel_) url_.kind = Url::Kind::sentinel;
    if (form == "+cluster") url_.kind = Url::Kind::cluster;
    if (form == "+quorum") url_.kind = Url::Kind::quorum;
    const bool known_base = url_text::is_among(base, "redis rediss valkey valkeys");
    if (known_base && (form.empty() || form == "+ssl" || url_.kind != Url::Kind::single)) return;
    url_text::refuse("unknown scheme \"" + scheme +
                     "\"; use redis, rediss, valkey or valkeys, alone or with +sentinel, +cluster "
                     "or +quorum, or tcp or unix");
  }

  void read_after_scheme(std::string_view text) {
    if (url_.kind == Url::Kind::memory) {
      if (!text.empty()) url_text::refuse("nothing may follow memory://");
      return;
    }
    const std::string_view user_info = take_user_info(text);
    refuse_tls_scheme_in(user_info);
    take_fragment(text);
    const std::size_t query = text.find('?');
    if (query != npos) settings_.read_query(text.substr(query + 1), !redis_plus_plus_);
    const std::string_view location = text.substr(0, query);
    if (unix_socket_) {
      url_.endpoints.push_back(url_text::socket_path(without_db(location)));
      return read_user_info(user_info, false);
    }
    const std::size_t path = location.find('/');
    const bool go_failover = settings_.is_go_failover && url_.kind == Url::Kind::single;
    read_user_info(user_info, go_failover);
    const std::uint16_t default_port = url_.kind == Url::Kind::sentinel ? 26379 : 6379;
    // go-redis has no scheme for sentinels or a Cluster, and lists their further hosts as `addr`.
    if (go_failover) url_.kind = Url::Kind::sentinel;
    const bool go_cluster = url_.kind == Url::Kind::single && !settings_.more_hosts.empty();
    if (go_cluster) url_.kind = Url::Kind::cluster;
    read_hosts(split(location.substr(0, path), ','), default_port);
    read_path(path == npos ? std::string_view() : location.substr(path + 1));
    if (go_cluster && settings_.db.value_or(0) != 0) {
      url_text::refuse("go-redis uses only database 0 of a Cluster; for another, use " +
                       url_.scheme_for(Url::Kind::cluster));
    }
  }

  // redis-plus-plus puts the database after a socket's path. Other sockets may have a number for a
  // name, so this goes by the file's ending.
  std::string_view without_db(std::string_view path) {
    const std::size_t slash = path.rfind('/');
    const std::string_view file = path.substr(0, slash);
    if (slash == npos || !parse_number(path.substr(slash + 1)) ||
        !(file.ends_with(".sock") || file.ends_with(".socket"))) {
      return path;
    }
    settings_.set_db(path.substr(slash + 1));
    return file;
  }

  void read_stack_exchange(std::string_view text) {
    const std::vector<std::string_view> hosts = read_stack_exchange_string(text, settings_);
    if (hosts.size() + settings_.more_hosts.size() > 1) url_.kind = Url::Kind::cluster;
    if (settings_.primary_name) url_.kind = Url::Kind::sentinel;
    url_.may_be_cluster = url_.kind == Url::Kind::single;
    const std::uint16_t data_port = apply_stack_exchange_defaults(hosts, settings_);
    read_hosts(hosts, url_.kind == Url::Kind::sentinel ? std::uint16_t{26379} : data_port);
    if (hosts.empty() || url_.host_is_default) url_text::refuse("a host is missing");
  }

  // People paste passwords unencoded, so the user info runs to the last @ before the parameters.
  std::string_view take_user_info(std::string_view& text) const {
    if (unix_socket_ && text.starts_with('/')) return {};
    std::size_t parameters = text.find('?');
    for (; parameters != npos; parameters = text.find('?', parameters + 1)) {
      const std::size_t name = url_text::word_length(text.substr(parameters + 1), "_-");
      if (name > 0 && text.substr(parameters + 1 + name).starts_with('=')) break;
    }
    const std::size_t at = text.rfind('@', parameters);
    if (at == npos) return {};
    return std::exchange(text, text.substr(at + 1)).substr(0, at);
  }

  // In URL=rediss://:secret@host, redis://rediss://:secret@host and rediss:/:secret@host, the
  // scheme would count as a part of the login, and that would be sent without TLS.
  static void refuse_tls_scheme_in(std::string_view user_info) {
    const std::string text = url_text::lower(user_info);
    for (const std::string base : {"rediss", "valkeys", "redis+ssl"}) {
      for (const char* form : {"", "+sentinel", "-sentinel", "+cluster", "+quorum"}) {
        const std::string scheme = base + form;
        if (text.find(scheme + ':') == npos && text.find(scheme + "//") == npos) continue;
        url_text::refuse("it must start with " + scheme + "://, with nothing before that");
      }
    }
  }

  // A single field is the password, as in redis-cli, unless a parameter or an option gives that.
  // The user info wins over the parameters, as in redis-py and ioredis. redis-plus-plus lets the
  // parameters win, and decodes nothing.
  void read_user_info(std::string_view text, bool is_for_sentinels) {
    Credentials& credentials =
        is_for_sentinels ? settings_.sentinel_credentials : settings_.credentials;
    const bool option_has_password =
        is_for_sentinels ? !options_.sentinel_credentials.password.empty()
                         : !options_.credentials.password.empty() || options_.refresh;
    std::string_view username, password;
    if (const std::size_t colon = text.find(':'); colon != npos) {
      username = text.substr(0, colon);
      password = text.substr(colon + 1);
    } else {
      const bool is_user =
          option_has_password || (!credentials.password.empty() && !redis_plus_plus_);
      (is_user ? username : password) = text;
    }
    if (redis_plus_plus_) {
      if (credentials.username.empty()) credentials.username = username;
      if (credentials.password.empty()) credentials.password = password;
      return;
    }
    prefer(credentials.username, url_text::decode(username, "the user name"));
    prefer(credentials.password, url_text::decode(password, "the password"));
  }

  // Lettuce puts the primary's name after a #, and redis-rs has #insecure. Any other # is
  // part of the text that it stands in.
  void take_fragment(std::string_view& text) {
    const std::size_t hash = text.rfind('#');
    if (hash == npos || unix_socket_ || redis_plus_plus_ || ends_in_literal_text(text)) return;
    const std::string_view fragment = text.substr(hash + 1);
    if (lettuce_sentinel_ && fragment.find_first_of("&?") == npos) {
      settings_.set_primary_name(url_text::decode(fragment, "the primary's name"));
    } else if (fragment == "insecure") {
      settings_.set_checks_chain(false);
    } else {
      return;
    }
    text = text.substr(0, hash);
  }

  // Tells whether the text ends in a file's or a primary's name, which may have a # of its own.
  bool ends_in_literal_text(std::string_view text) const {
    if (const std::size_t query = text.find('?'); query != npos) {
      const std::string_view last = split(text.substr(query + 1), '&').back();
      return has_literal_value(url_text::lower(last.substr(0, last.find('='))));
    }
    return url_.kind == Url::Kind::sentinel && !lettuce_sentinel_ &&
           std::count(text.begin(), text.end(), '/') == 1;
  }

  void read_hosts(std::vector<std::string_view> hosts, std::uint16_t default_port) {
    using url_text::refuse;
    hosts.insert(hosts.end(), settings_.more_hosts.begin(), settings_.more_hosts.end());
    url_.uses_tls = settings_.uses_tls.value_or(false);
    if (hosts.size() > 1 && url_.kind == Url::Kind::single) {
      refuse("several hosts need " + url_.scheme_for(Url::Kind::sentinel) + ", " +
             url_.scheme_for(Url::Kind::cluster) + " or " + url_.scheme_for(Url::Kind::quorum));
    }
    for (const std::string_view host : hosts) {
      if (trim(host).empty() && url_.kind != Url::Kind::single) refuse("a host is missing");
      Endpoint endpoint = url_text::host_and_port(trim(host), default_port);
      if (endpoint.host.empty()) {
        endpoint.host = "127.0.0.1";
        url_.host_is_default = true;
      }
      if (std::ranges::find(url_.endpoints, endpoint) == url_.endpoints.end()) {
        url_.endpoints.push_back(endpoint);
      } else if (url_.kind == Url::Kind::quorum) {
        refuse("a quorum needs independent servers, but " + endpoint.address() +
               " is listed twice");
      }
    }
  }

  void read_path(std::string_view path) {
    if (path.ends_with('/')) path.remove_suffix(1);
    // Lettuce and go-redis name the primary elsewhere, and have only the database in the path.
    const bool only_db = (lettuce_sentinel_ || settings_.primary_name) && parse_number(path);
    if (url_.kind == Url::Kind::sentinel && !path.empty() && !only_db) {
      const std::size_t slash = path.find('/');
      settings_.set_primary_name(url_text::decode(path.substr(0, slash), "the primary's name"));
      path = slash == npos ? std::string_view() : path.substr(slash + 1);
    }
    if (!path.empty()) settings_.set_db(path);
  }

  void take_settings() {
    using url_text::refuse;
    if (unix_socket_ && (settings_.uses_tls.value_or(false) || !settings_.more_hosts.empty())) {
      refuse("a Unix socket has no TLS and no further hosts");
    }
    url_.primary_name = settings_.primary_name.value_or("");
    const std::string example = url_.scheme_for(Url::Kind::sentinel) + "host/mymaster";
    if (url_.kind == Url::Kind::sentinel && url_.primary_name.empty()) {
      refuse("the primary's name is missing, as in " + example);
    }
    if (url_.kind != Url::Kind::sentinel && settings_.primary_name) {
      refuse("a primary's name needs sentinels, as in " + example);
    }
    url_.db = settings_.db.value_or(0);
    url_.safeguards = settings_.safeguards;
    url_.credentials = settings_.credentials;
    url_.sentinel_credentials = settings_.sentinel_credentials;
    url_.tls = settings_.tls;
    url_.tls.check = settings_.check();
    if (settings_.needs_tls || settings_.speaks_of_verification()) require_tls(url_);
  }

  const ClientOptions& options_;
  Url url_;
  UrlSettings settings_;
  bool unix_socket_ = false;
  bool redis_plus_plus_ = false;   // the scheme is tcp
  bool lettuce_sentinel_ = false;  // the scheme is redis-sentinel, not redis+sentinel
};

}  // namespace REDISLOCK_NAMESPACE::detail
