#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "redislock/detail/base/duration_text.hpp"
#include "redislock/detail/base/safeguards.hpp"
#include "redislock/detail/base/tls_settings.hpp"
#include "redislock/detail/base/url_parameters.hpp"
#include "redislock/detail/base/url_text.hpp"

namespace REDISLOCK_NAMESPACE::detail {

// Collects what a URL's parameters say, under whichever client's names they come. Its functions
// throw Errc::invalid_argument. It is a plain value.
class UrlSettings {
 public:
  std::optional<std::uint64_t> db;
  Safeguards safeguards;
  Credentials credentials, sentinel_credentials;
  std::optional<std::string> primary_name;
  std::vector<std::string> more_hosts;
  std::optional<bool> uses_tls;
  TlsSettings tls;
  bool needs_tls = false;  // a parameter makes sense only with TLS
  std::string provider;    // StackExchange.Redis's name for the kind of service, in lower case
  // The URL has `master_name`, by which go-redis marks a redis:// URL as that of a sentinel.
  bool is_go_failover = false;

  // Reads `name=value&name=value`. If `is_encoded` is false, the values are taken as they are
  // typed.
  void read_query(std::string_view query, bool is_encoded) {
    // The text before an @ may be the rest of a pasted password.
    may_quote_ = query.find('@') == url_text::npos;
    for (std::size_t length = 0; !query.empty();
         query.remove_prefix(std::min(length + 1, query.size()))) {
      length = length_of_first_parameter(query);
      const std::string_view parameter = query.substr(0, length);
      if (parameter.empty()) continue;
      const std::size_t equals = parameter.find('=');
      const std::string name = url_text::lower(parameter.substr(0, equals));
      std::string value(equals == url_text::npos ? "" : parameter.substr(equals + 1));
      if (is_encoded && !has_literal_value(name))
        std::replace(value.begin(), value.end(), '+', ' ');
      set(name, is_encoded ? url_text::decode(value, "a parameter") : value);
    }
  }

  // The name is in lower case, and the value is decoded.
  void set(const std::string& name, const std::string& value) {
    ++count_;
    const auto is = [&name](std::string_view names) { return url_text::is_among(name, names); };
    if (is("db database defaultdatabase")) {
      if (!value.empty()) set_db(value);  // redis-py skips a parameter that is empty
    } else if (is("replicas")) {
      set_replicas(url_text::lower(value));
    } else if (is("restart_grace")) {
      safeguards.restart_grace = parse_duration(value);
      if (!safeguards.restart_grace) url_text::refuse("restart_grace must be a time, such as 30s");
    } else if (is("allow_eviction")) {
      safeguards.allow_eviction = url_text::truth(value, name);
    } else if (is("username user")) {
      // Some clients take the first of two, and some the last.
      if (!credentials.username.empty() && credentials.username != value)
        url_text::refuse("it names two users");
      credentials.username = value;
    } else if (is("password pass")) {
      set_secret(credentials.password, value);
    } else if (is("sentinel_username sentinelusername sentineluser")) {
      sentinel_credentials.username = value;
    } else if (is("sentinel_password sentinelpassword")) {
      set_secret(sentinel_credentials.password, value);
    } else if (is("sentinelmasterid master_name servicename")) {
      is_go_failover = is_go_failover || name == "master_name";
      set_primary_name(value);
    } else if (is("addr")) {
      more_hosts.push_back(value);
    } else if (is("ssl tls")) {
      set_uses_tls(url_text::truth(value, name));
    } else if (is("cacert ssl_ca_certs")) {
      set_text(tls.ca_file, name, value);
    } else if (is("cert ssl_certfile")) {
      set_text(tls.cert_file, name, value);
    } else if (is("key ssl_keyfile")) {
      set_text(tls.key_file, name, value);
    } else if (is("sni sslhost")) {
      set_text(tls.server_name, name, value);
    } else if (is("ssl_cert_reqs verifypeer")) {
      set_verification(name, url_text::lower(value));
    } else if (is("skip_verify")) {
      set_checks_chain(!url_text::truth(value, name));
    } else if (is("ssl_check_hostname")) {
      set_checks_name(url_text::truth(value, name));
    } else if (is("ssl_min_version sslprotocols")) {
      set_tls_versions(name, url_text::lower(value));
    } else if (is("ssl_ciphers")) {
      tls.ciphers = value;
    } else if (is("checkcertificaterevocation")) {
      if (url_text::truth(value, name))
        url_text::refuse(name + " asks for a check that this library cannot make; remove it");
    } else if (is("defaults")) {
      set_provider(url_text::lower(value));
    } else if (is_ignored_parameter(name)) {
      // In timeout=5?db=2 the database would be ignored too. A client's name may be any text.
      if (value.find('=') == url_text::npos || name.ends_with("name")) return;
      url_text::refuse("the value of " + name +
                       " runs into another parameter; check the separator between them");
    } else if (is_unsupported_parameter(name)) {
      url_text::refuse("the parameter " + name + " is not supported, and not safe to ignore");
    } else {
      refuse_unknown(name);
    }
  }

  void set_db(std::string_view text) {
    set_once(db, url_text::number(text, "the database (db)"), "it names two databases (db)");
  }
  void set_primary_name(std::string name) {
    set_once(primary_name, std::move(name), "it names two primaries");
  }
  void set_uses_tls(bool on) { set_once(uses_tls, on, "it turns TLS both on and off"); }
  void set_checks_chain(bool on) {
    set_once(checks_chain_, on, "it turns the check of certificates both on and off");
  }

  bool speaks_of_verification() const noexcept { return checks_chain_ || checks_name_; }
  TlsSettings::Check check() const {
    if (!checks_chain_.value_or(true)) return TlsSettings::Check::nothing;
    return checks_name_.value_or(true) ? TlsSettings::Check::chain_and_name
                                       : TlsSettings::Check::chain;
  }

 private:
  // Lettuce also separates parameters by a semicolon. In a login or a file's name, for which it has
  // no parameters, that is plain text.
  static std::size_t length_of_first_parameter(std::string_view query) {
    const std::string name = url_text::lower(query.substr(0, query.find('=')));
    const bool is_text = has_literal_value(name) || name.find("pass") != url_text::npos ||
                         name.find("user") != url_text::npos || name.starts_with("ssl_ca") ||
                         name.ends_with("file");
    const std::size_t end = std::min(query.find('&'), query.size());
    for (std::size_t at = query.find(';'); !is_text && at < end; at = query.find(';', at + 1)) {
      const std::string_view rest = query.substr(at + 1);
      if (rest.empty() || rest.substr(url_text::word_length(rest, "_-")).starts_with('='))
        return at;
    }
    return end;
  }

  template <class T>
  static void set_once(std::optional<T>& field, T value, const char* conflict) {
    if (field && *field != value) url_text::refuse(conflict);
    field = std::move(value);
  }

  static void set_text(std::string& field, const std::string& name, const std::string& value) {
    if (value.empty()) url_text::refuse("the parameter " + name + " has no value");
    field = value;
  }

  // If the password has a separator in it, the rest of it looks like the next parameter.
  void set_secret(std::string& field, const std::string& value) {
    field = value;
    may_quote_ = false;
  }

  void set_replicas(const std::string& text) {
    safeguards.replicas.reset();
    if (text != "auto") safeguards.replicas = url_text::number(text, "replicas, unless auto,");
  }

  // redis-py gives the lowest version, by name or number. StackExchange.Redis lists all that it
  // allows, or adds up their numbers. Nothing older than TLS 1.2 is ever used.
  void set_tls_versions(const std::string& name, const std::string& text) {
    using url_text::is_among;
    bool has_1_2 = false, has_1_3 = false;
    for (std::string_view version : split(text, '|')) {
      version = trim(version);
      if (is_among(version, "tls13 tlsv1_3 tlsv1.3 772 12288 -1")) {
        has_1_3 = true;
      } else if (is_among(version, "tls12 tlsv1_2 tlsv1.2 771 3072 3840 4032 15360 16128 16320")) {
        has_1_2 = true;
      } else if (!version.empty() &&
                 !is_among(
                     version,
                     "none default ssl2 ssl3 tls tls11 sslv3 tlsv1 tlsv1_1 -2 0 768 769 770")) {
        url_text::refuse(name + " names no known version of TLS; write Tls12 or Tls13");
      }
    }
    tls.needs_tls_1_3 |= has_1_3 && !has_1_2;
    // Strings of StackExchange.Redis often keep their sslProtocols when TLS is turned off.
    needs_tls |= tls.needs_tls_1_3 || (name == "ssl_min_version" && !text.empty());
  }

  // A provider that a program has defined for itself could turn TLS on.
  void set_provider(const std::string& word) {
    if (!url_text::is_among(word, "azure amr rediscloud enterprise"))
      url_text::refuse("defaults must be azure, amr, rediscloud or enterprise");
    provider = word;
  }

  void set_checks_name(bool on) {
    set_once(checks_name_, on, "it turns the check of the server's name both on and off");
  }

  // Celery writes redis-py's words with CERT_ before them. For a client, optional means required.
  void set_verification(const std::string& name, std::string_view word) {
    if (word.starts_with("cert_")) word.remove_prefix(5);
    if (!url_text::is_among(word, "none required optional full ca")) {
      url_text::refuse(name + (name == "verifypeer" ? " must be FULL, CA or NONE"
                                                    : " must be required, optional or none"));
    }
    set_checks_chain(word != "none");
    if (word == "ca" || word == "full") set_checks_name(word == "full");
  }

  [[noreturn]] void refuse_unknown(const std::string& name) const {
    const bool quotable = may_quote_ && url_text::word_length(name, "_-.;[] ") == name.size();
    url_text::refuse(
        "unknown parameter " + (quotable ? '"' + name + '"' : "number " + std::to_string(count_)) +
        "; there are db, replicas, restart_grace, allow_eviction, cacert, cert, key, sni, "
        "sentinel_username, sentinel_password and those of the common Redis clients");
  }

  std::optional<bool> checks_chain_, checks_name_;
  std::size_t count_ = 0;
  bool may_quote_ = true;
};

}  // namespace REDISLOCK_NAMESPACE::detail
