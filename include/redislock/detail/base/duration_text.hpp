// Durations as people type them, in a URL or on the command line.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>

#include "redislock/detail/base/url_text.hpp"

namespace REDISLOCK_NAMESPACE::detail {

inline std::optional<double> seconds_per_unit(std::string_view unit) {
  // Some programs read a capital M as months, and others as minutes.
  if (unit == "M") return std::nullopt;
  const std::string name = url_text::lower(unit);
  if (url_text::is_among(name, "ms msec msecs millisecond milliseconds")) return 0.001;
  if (url_text::is_among(name, "s sec secs second seconds")) return 1;
  if (url_text::is_among(name, "m min mins minute minutes")) return 60;
  if (url_text::is_among(name, "h hr hrs hour hours")) return 3'600;
  if (url_text::is_among(name, "d day days")) return 86'400;
  return std::nullopt;
}

// Reads "500ms", " 2 s", "1h30m" or plain seconds such as "1.5", rounding up to a millisecond.
// Empty for anything else, and for more than a century.
inline std::optional<std::chrono::milliseconds> parse_duration(std::string_view text) {
  const auto take = [&text](std::size_t length) {
    const std::string_view taken = text.substr(0, length);
    text = trim(text.substr(taken.size()));
    return taken;
  };
  constexpr std::string_view numeric = "0123456789.";
  std::chrono::duration<double> total{};
  text = trim(text);
  for (bool first = true; first || !text.empty(); first = false) {
    std::string digits(take(text.find_first_not_of(numeric)));
    const std::string_view unit = trim(take(text.find_first_of(numeric)));
    // libc++ has no std::from_chars for fractions, and std::strtod depends on the locale.
    const std::size_t point = std::min(digits.find('.'), digits.size());
    const auto number = parse_number(digits.erase(point, 1));
    const auto scale = seconds_per_unit(first && unit.empty() && text.empty() ? "s" : unit);
    if (!number || !scale) return std::nullopt;
    total += std::chrono::duration<double>(static_cast<double>(*number) * *scale /
                                           std::pow(10, digits.size() - point));
  }
  if (total > std::chrono::years(100)) return std::nullopt;
  // Rounding first keeps a binary fraction such as 1.1 from gaining a millisecond.
  return std::chrono::ceil<std::chrono::milliseconds>(
      std::chrono::round<std::chrono::microseconds>(total));
}

}  // namespace REDISLOCK_NAMESPACE::detail
