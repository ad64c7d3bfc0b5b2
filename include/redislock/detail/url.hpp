#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "redislock/client_options.hpp"
#include "redislock/detail/endpoint.hpp"
#include "redislock/detail/process.hpp"
#include "redislock/detail/text.hpp"
#include "redislock/error.hpp"

namespace redislock::detail {

struct Url {
  enum class Kind { single, sentinel, cluster, quorum, memory };
  Kind kind = Kind::single;
  bool uses_tls = false;
  std::vector<Endpoint> endpoints{};
  std::string primary_name{};
  std::uint64_t db = 0, replicas = 0;
  Credentials credentials{};
  TlsOptions tls{};
};

// Throws Errc::invalid_argument. In a mistyped URL almost any part may be a piece of the password,
// so a message names the part that is wrong and seldom quotes it.
class UrlParser {
 public:
  // With the options' set fields in place of the URL's.
  static Url parse(const ClientOptions& options) {
    Url url = UrlParser().read(trim(options.url));
    const auto prefer = [](std::string& field, const std::string& given) {
      if (!given.empty()) field = given;
    };
    prefer(url.credentials.username, options.credentials.username);
    prefer(url.credentials.password, options.credentials.password);
    url.credentials.expires_at = options.credentials.expires_at;
    prefer(url.tls.ca_file, options.tls.ca_file);
    prefer(url.tls.cert_file, options.tls.cert_file);
    prefer(url.tls.key_file, options.tls.key_file);
    prefer(url.tls.server_name, options.tls.server_name);
    check_whole(url);
    return url;
  }

 private:
  static constexpr std::size_t npos = std::string_view::npos;
  static constexpr std::size_t longest_socket_path = 107;
  static constexpr std::uint64_t largest_number = 2'147'483'647;

  [[noreturn]] static void refuse(const std::string& why) {
    throw Error(Errc::invalid_argument, "bad Redis URL: " + why);
  }

  static std::string lower(std::string_view text) {
    std::string result(text);
    for (char& c : result) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    return result;
  }

  // How many of the first bytes are letters, digits or in `others`.
  static std::size_t word_length(std::string_view text, std::string_view others) {
    const auto in_word = [others](char c) { return is_alphanumeric(c) || others.find(c) != npos; };
    return static_cast<std::size_t>(std::find_if_not(text.begin(), text.end(), in_word) -
                                    text.begin());
  }

  static std::string decode(std::string_view text, const std::string& what) {
    std::optional<std::string> bytes = percent_decode(text);
    if (!bytes) refuse(what + " has a % that is not followed by two hex digits; write % as %25");
    return std::move(*bytes);
  }

  static std::uint64_t number(std::string_view text, const std::string& what) {
    const std::optional<std::uint64_t> value = parse_number(text);
    if (!value || *value > largest_number) refuse(what + " must be a whole number from 0");
    return *value;
  }

  static void check_whole(const Url& url) {
    const TlsOptions& tls = url.tls;
    const std::string tls_text = tls.ca_file + tls.cert_file + tls.key_file + tls.server_name;
    if (!url.uses_tls && !tls_text.empty())
      refuse("TLS settings need a TLS scheme, such as rediss://");
    if (tls_text.find('\0') != npos) refuse("a TLS setting contains a zero byte");
    if (tls.cert_file.empty() && !tls.key_file.empty()) refuse("a client key needs its cert");
    if (url.kind == Url::Kind::cluster && url.db != 0) refuse("a Cluster has only database 0");
  }

  Url read(std::string_view text) {
    if (text.empty()) refuse("it is empty");
    const std::size_t scheme_length = word_length(text, "+-.");
    if (text.substr(scheme_length).starts_with("://")) {
      read_scheme(lower(text.substr(0, scheme_length)));
      text.remove_prefix(scheme_length + 3);
    } else {
      unix_socket_ = text.starts_with('/');
    }
    if (url_.kind == Url::Kind::memory) {
      if (!text.empty()) refuse("nothing may follow memory://");
      return url_;
    }
    read_credentials(text);
    const std::size_t query = text.find('?');
    const std::string_view location = text.substr(0, query);
    if (unix_socket_) {
      read_socket(location);
    } else {
      const std::size_t path = location.find('/');
      read_hosts(location.substr(0, path));
      read_path(path == npos ? std::string_view() : location.substr(path + 1));
    }
    if (query != npos) read_parameters(text.substr(query + 1));
    return url_;
  }

  void read_scheme(const std::string& scheme) {
    if (scheme == "memory") url_.kind = Url::Kind::memory;
    unix_socket_ = scheme == "unix" || scheme == "redis+unix" || scheme == "valkey+unix";
    if (unix_socket_ || url_.kind == Url::Kind::memory) return;
    const std::string base = scheme.substr(0, scheme.find('+'));
    const std::string form = scheme.substr(base.size());
    url_.uses_tls = base == "rediss" || base == "valkeys";
    if (form == "+sentinel") url_.kind = Url::Kind::sentinel;
    if (form == "+cluster") url_.kind = Url::Kind::cluster;
    if (form == "+quorum") url_.kind = Url::Kind::quorum;
    const bool known_base = url_.uses_tls || base == "redis" || base == "valkey";
    if (known_base && (form.empty() || url_.kind != Url::Kind::single)) return;
    refuse("unknown scheme " + quote(scheme) +
           "; use redis, rediss, valkey or valkeys, alone or with +sentinel, +cluster or +quorum, "
           "or unix");
  }

  // People paste passwords unencoded, so these run to the last @ before the parameters. As in
  // redis-cli, a single field is the password.
  void read_credentials(std::string_view& text) {
    if (unix_socket_ && text.starts_with('/')) return;
    std::size_t parameters = text.find('?');
    for (; parameters != npos; parameters = text.find('?', parameters + 1)) {
      const std::size_t name = word_length(text.substr(parameters + 1), "_-");
      if (name > 0 && text.substr(parameters + 1 + name).starts_with('=')) break;
    }
    const std::size_t at = text.rfind('@', parameters);
    if (at == npos) return;
    std::string_view password = text.substr(0, at);
    if (const std::size_t colon = password.find(':'); colon != npos) {
      url_.credentials.username = decode(password.substr(0, colon), "the user name");
      password.remove_prefix(colon + 1);
    }
    url_.credentials.password = decode(password, "the password");
    text.remove_prefix(at + 1);
  }

  void read_socket(std::string_view text) {
    std::string path = decode(text, "the socket path");
    if (!path.starts_with('/') || path.find('\0') != npos) {
      refuse("the socket path must be absolute, as in unix:///run/redis.sock");
    }
    if (path.size() > longest_socket_path) refuse("the socket path is longer than 107 bytes");
    url_.endpoints.push_back({.path = std::move(path)});
  }

  void read_hosts(std::string_view text) {
    const std::vector<std::string_view> hosts = split(text, ',');
    if (hosts.size() > 1 && url_.kind == Url::Kind::single) {
      refuse("several hosts need redis+sentinel://, redis+cluster:// or redis+quorum://");
    }
    for (const std::string_view host : hosts) {
      if (trim(host).empty() && url_.kind != Url::Kind::single) refuse("a host is missing");
      const Endpoint endpoint = read_host(trim(host));
      if (std::find(url_.endpoints.begin(), url_.endpoints.end(), endpoint) ==
          url_.endpoints.end()) {
        url_.endpoints.push_back(endpoint);
      } else if (url_.kind == Url::Kind::quorum) {
        refuse("a quorum needs independent servers, but " + endpoint.label() + " is listed twice");
      }
    }
  }

  Endpoint read_host(std::string_view text) const {
    const bool bracketed = text.starts_with('[');
    const std::size_t end = bracketed ? text.find(']') : std::min(text.find(':'), text.size());
    if (end == npos || (bracketed && end == 1)) refuse("an IPv6 host needs the form [address]");
    const std::string_view port = text.substr(bracketed ? end + 1 : end);
    if (!bracketed && port.rfind(':') != port.find(':')) {
      refuse("bad port; an IPv6 host needs brackets, as in [::1]:6379");
    }
    Endpoint endpoint;
    endpoint.host =
        lower(decode(bracketed ? text.substr(1, end - 1) : text.substr(0, end), "the host"));
    if (word_length(endpoint.host, bracketed ? ":.%-_" : ".-_") != endpoint.host.size()) {
      refuse("the host has a character that no host name can have");
    }
    if (endpoint.host.empty()) endpoint.host = "127.0.0.1";
    endpoint.port = url_.kind == Url::Kind::sentinel ? 26379 : 6379;
    if (!port.empty()) {
      const std::uint64_t value =
          port.starts_with(':') ? parse_number(port.substr(1)).value_or(0) : 0;
      if (value == 0 || value > 65'535) refuse("the port must be a number from 1 to 65535");
      endpoint.port = static_cast<std::uint16_t>(value);
    }
    return endpoint;
  }

  void read_path(std::string_view path) {
    if (path.ends_with('/')) path.remove_suffix(1);
    if (url_.kind == Url::Kind::sentinel) {
      const std::size_t slash = path.find('/');
      url_.primary_name = decode(path.substr(0, slash), "the primary's name");
      if (url_.primary_name.empty()) {
        refuse("the primary's name is missing, as in redis+sentinel://host/mymaster");
      }
      path = slash == npos ? std::string_view() : path.substr(slash + 1);
    }
    if (!path.empty()) set_db(path);
  }

  void set_db(std::string_view text) {
    const std::uint64_t db = number(text, "the database (db)");
    if (std::exchange(has_db_, true) && db != url_.db) refuse("it names two databases (db)");
    url_.db = db;
  }

  void read_parameters(std::string_view query) {
    for (const std::string_view parameter : split(query, '&')) {
      if (parameter.empty()) continue;
      const std::size_t equals = parameter.find('=');
      const std::string name = lower(parameter.substr(0, equals));
      const std::string value =
          equals == npos ? "" : decode(parameter.substr(equals + 1), "a parameter");
      if (name == "db") {
        set_db(value);
      } else if (name == "replicas") {
        url_.replicas = number(value, "replicas");
      } else if (std::string* field = tls_field(name)) {
        if (value.empty()) refuse("the parameter " + name + " has no value");
        *field = value;
      } else {
        refuse("unknown parameter" + (query.find('@') == npos ? ' ' + quote(name) : "") +
               "; there are db, replicas, cacert, cert, key and sni");
      }
    }
  }

  std::string* tls_field(std::string_view name) noexcept {
    if (name == "cacert") return &url_.tls.ca_file;
    if (name == "cert") return &url_.tls.cert_file;
    if (name == "key") return &url_.tls.key_file;
    return name == "sni" ? &url_.tls.server_name : nullptr;
  }

  Url url_;
  bool unix_socket_ = false;
  bool has_db_ = false;
};

}  // namespace redislock::detail
