#include "lock_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "duration.hpp"
#include "escape.hpp"

namespace redislock::tool {
namespace {

struct Holder {
  std::string_view host;
  unsigned pid = 0;
};

// In `shape`, x stands for a hex digit.
bool has_shape(std::string_view text, std::string_view shape) {
  return std::equal(text.begin(), text.end(), shape.begin(), shape.end(),
                    [](unsigned char c, unsigned char wanted) {
                      return wanted == 'x' ? std::isxdigit(c) != 0 : c == wanted;
                    });
}

// Reads "host:pid:<24 hex digits>#serial". A shared lock's value names only whoever came first, and
// may have left.
std::optional<Holder> parse_holder(const LockInfo& lock) {
  if (lock.sharers > 0) return {};
  std::string_view value = lock.owner;
  const auto take_last = [&value](char separator) {
    const auto at = value.rfind(separator);
    if (at == std::string_view::npos) return std::string_view{};
    const auto field = value.substr(at + 1);
    value = value.substr(0, at);
    return field;
  };
  if (take_last('#').empty() || !has_shape(take_last(':'), std::string(24, 'x'))) return {};
  const auto pid = take_last(':');
  Holder holder{.host = value};
  const auto [end, error] = std::from_chars(pid.data(), pid.data() + pid.size(), holder.pid);
  if (error != std::errc{} || end != pid.data() + pid.size()) return {};
  return holder;
}

std::string describe_ttl(const LockInfo& lock) {
  return lock.ttl ? format_duration(*lock.ttl) : "no expiry";
}

// JSON strings cannot carry stray bytes, so such a text also comes in hex.
std::string json_bytes(std::string_view field, std::string_view text) {
  std::string json = fmt::format(R"("{}":{})", field, json_string(text));
  if (!is_utf8(text)) json += fmt::format(R"(,"{}_hex":"{}")", field, to_hex(text));
  return json;
}

}  // namespace

std::string describe_owner(const LockInfo& lock) {
  const std::string& value = lock.owner;
  if (lock.sharers > 0) return fmt::format("{} sharing it", lock.sharers);
  if (const auto holder = parse_holder(lock)) {
    return fmt::format("{} pid {}", printable(holder->host), holder->pid);
  }
  if (has_shape(value, "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx")) {
    return fmt::format("Spring {}", value);
  }
  return printable(value);
}

std::string describe_lock(const LockInfo& lock) {
  return fmt::format("name:      {}\nowner:     {}\nvalue:     {}\ntime left: {}\nwaiters:   {}\n",
                     printable(lock.name), describe_owner(lock), printable(lock.owner),
                     describe_ttl(lock), lock.waiters);
}

std::string lock_json(const LockInfo& lock) {
  const auto holder = parse_holder(lock);
  return fmt::format(R"({{{},{},"host":{},"pid":{},"sharers":{},"ttl_ms":{},"waiters":{}}})",
                     json_bytes("name", lock.name), json_bytes("owner", lock.owner),
                     holder ? json_string(holder->host) : "null",
                     holder ? std::to_string(holder->pid) : "null", lock.sharers,
                     lock.ttl ? std::to_string(lock.ttl->count()) : "null", lock.waiters);
}

std::vector<std::string> lock_table(const std::vector<LockInfo>& locks) {
  std::vector<std::array<std::string, 4>> rows{{"NAME", "OWNER", "TIME LEFT", "WAITERS"}};
  for (const auto& lock : locks) {
    rows.push_back({printable(lock.name), describe_owner(lock), describe_ttl(lock),
                    std::to_string(lock.waiters)});
  }
  constexpr std::size_t widest = 48;  // a longer cell shifts its own row, not the whole table
  std::array<std::size_t, 2> widths{};
  for (const auto& row : rows) {
    for (std::size_t column = 0; column < widths.size(); ++column) {
      if (row[column].size() <= widest)
        widths[column] = std::max(widths[column], row[column].size());
    }
  }
  std::vector<std::string> lines;
  lines.reserve(rows.size());
  for (const auto& [name, owner, ttl, waiters] : rows) {
    lines.push_back(
        fmt::format("{:{}}  {:{}}  {:>9}  {:>7}", name, widths[0], owner, widths[1], ttl, waiters));
  }
  return lines;
}

}  // namespace redislock::tool
