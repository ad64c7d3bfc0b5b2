// Durations as people type and read them.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace redislock::tool {

inline bool is_space(char c) { return std::isspace(static_cast<unsigned char>(c)) != 0; }

inline std::optional<double> seconds_per_unit(std::string unit) {
  struct Unit {
    double seconds;
    std::array<std::string_view, 5> names;
  };
  static constexpr std::array<Unit, 5> units{{
      {0.001, {"ms", "msec", "msecs", "millisecond", "milliseconds"}},
      {1, {"s", "sec", "secs", "second", "seconds"}},
      {60, {"m", "min", "mins", "minute", "minutes"}},
      {3'600, {"h", "hr", "hrs", "hour", "hours"}},
      {86'400, {"d", "day", "days"}},
  }};
  if (unit.empty()) return std::nullopt;
  for (char& c : unit) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  for (const auto& [seconds, names] : units) {
    if (std::find(names.begin(), names.end(), unit) != names.end()) return seconds;
  }
  return std::nullopt;
}

// Reads "500ms", " 2 s", "1h30m" or plain seconds such as "1.5", rounding up to a millisecond.
// Empty for anything else, and for more than a century.
inline std::optional<std::chrono::milliseconds> parse_duration(std::string_view text) {
  const auto take = [&text](auto belongs) {
    const std::string_view taken(text.begin(), std::find_if_not(text.begin(), text.end(), belongs));
    text.remove_prefix(taken.size());
    return taken;
  };

  std::chrono::duration<double> total{};
  bool first = true;
  take(is_space);
  do {
    const auto digits = take([](unsigned char c) { return std::isdigit(c) != 0 || c == '.'; });
    take(is_space);
    const auto unit = take([](unsigned char c) { return std::isalpha(c) != 0; });
    take(is_space);

    double number = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
    const bool plain = first && unit.empty() && text.empty();
    const auto scale = seconds_per_unit(std::string(plain ? "s" : unit));
    if (error != std::errc{} || end != digits.data() + digits.size() || !scale) return std::nullopt;
    total += std::chrono::duration<double>(number * *scale);
    first = false;
  } while (!text.empty());

  if (total > std::chrono::years(100)) return std::nullopt;
  // Rounding first keeps a binary fraction such as 1.1 from gaining a millisecond.
  return std::chrono::ceil<std::chrono::milliseconds>(
      std::chrono::round<std::chrono::microseconds>(total));
}

// "850ms", "29.4s", "5m07s", "2h05m" or "3d04h".
inline std::string format_duration(std::chrono::milliseconds duration) {
  const auto ms = duration.count();
  const auto s = ms / 1'000;
  if (s < 1) return fmt::format("{}ms", ms);
  if (s < 60) return fmt::format("{}.{}s", s, ms % 1'000 / 100);
  if (s < 3'600) return fmt::format("{}m{:02}s", s / 60, s % 60);
  if (s < 86'400) return fmt::format("{}h{:02}m", s / 3'600, s % 3'600 / 60);
  return fmt::format("{}d{:02}h", s / 86'400, s % 86'400 / 3'600);
}

}  // namespace redislock::tool
