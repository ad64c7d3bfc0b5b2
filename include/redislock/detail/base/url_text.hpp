// Reads the small pieces of a URL. In a mistyped URL almost any piece may be part of the password,
// so a refusal names the piece that is wrong, as `what`, and does not quote it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "redislock/detail/base/endpoint.hpp"
#include "redislock/detail/base/text.hpp"
#include "redislock/error.hpp"

namespace REDISLOCK_NAMESPACE::detail::url_text {

inline constexpr std::size_t npos = std::string_view::npos;

[[noreturn]] inline void refuse(const std::string& why) {
  throw Error(Errc::invalid_argument, "bad Redis URL: " + why);
}

inline std::string lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return result;
}

// Tells whether `word` is one of `words`, which are separated by spaces.
inline bool is_among(std::string_view word, std::string_view words) {
  return std::ranges::count(split(words, ' '), word) > 0;
}

// Counts how many of the first bytes are letters, digits or in `others`.
inline std::size_t word_length(std::string_view text, std::string_view others) {
  const auto in_word = [others](char c) { return is_alphanumeric(c) || others.find(c) != npos; };
  return static_cast<std::size_t>(std::find_if_not(text.begin(), text.end(), in_word) -
                                  text.begin());
}

inline std::string decode(std::string_view text, const std::string& what) {
  std::optional<std::string> bytes = percent_decode(text);
  if (!bytes) refuse(what + " has a % that is not followed by two hex digits; write % as %25");
  return std::move(*bytes);
}

inline std::uint64_t number(std::string_view text, const std::string& what) {
  constexpr std::uint64_t largest = 2'147'483'647;
  const std::optional<std::uint64_t> value = parse_number(text);
  if (!value || *value > largest) refuse(what + " must be a whole number from 0");
  return *value;
}

inline bool truth(std::string_view text, const std::string& what) {
  const std::string word = lower(text);
  if (is_among(word, "true t yes y 1")) return true;
  if (is_among(word, "false f no n 0")) return false;
  refuse(what + " must be true or false");
}

// Reads `host`, `host:port` or `[address]:port`. The host may be empty.
inline Endpoint host_and_port(std::string_view text, std::uint16_t default_port) {
  const bool bracketed = text.starts_with('[');
  const std::size_t end = bracketed ? text.find(']') : std::min(text.find(':'), text.size());
  if (end == npos || (bracketed && end == 1)) refuse("an IPv6 host needs the form [address]");
  const std::string_view port = text.substr(bracketed ? end + 1 : end);
  if (!bracketed && port.rfind(':') != port.find(':')) {
    refuse("bad port; an IPv6 host needs brackets, as in [::1]:6379");
  }
  const std::string_view host = bracketed ? text.substr(1, end - 1) : text.substr(0, end);
  Endpoint endpoint{.host = lower(decode(host, "the host")), .port = default_port};
  if (word_length(endpoint.host, bracketed ? ":.%-_" : ".-_") != endpoint.host.size()) {
    refuse("the host has a character that no host name can have");
  }
  if (!port.empty()) {
    const std::uint64_t value =
        port.starts_with(':') ? parse_number(port.substr(1)).value_or(0) : 0;
    if (value == 0 || value > 65'535) refuse("the port must be a number from 1 to 65535");
    endpoint.port = static_cast<std::uint16_t>(value);
  }
  return endpoint;
}

inline Endpoint socket_path(std::string_view text) {
  constexpr std::size_t longest = 107;
  std::string path = decode(text, "the socket path");
  if (!path.starts_with('/') || path.find('\0') != npos) {
    refuse("the socket path must be absolute, as in unix:///run/redis.sock");
  }
  // Messages show the path, so a misplaced login must not become a part of it.
  if (path.starts_with("//") && path.find('@') != npos) {
    refuse("the // before a login needs a scheme, as in redis://:password@host");
  }
  if (lower(path).find("password=") != npos) refuse("a ? must follow the socket path");
  if (path.size() > longest) refuse("the socket path is longer than 107 bytes");
  return {.path = std::move(path)};
}

}  // namespace REDISLOCK_NAMESPACE::detail::url_text
