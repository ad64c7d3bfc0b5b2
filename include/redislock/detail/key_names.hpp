// Cluster slots, and names that share one with a lock's key.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "redislock/detail/crc16.hpp"
#include "redislock/detail/names.hpp"

namespace redislock::detail {

inline constexpr std::size_t slot_count = 16'384;

// What lies between the first `{` and the next `}`. Empty if there is no such text.
constexpr std::string_view hash_tag(std::string_view key) noexcept {
  const std::size_t open = key.find('{');
  const std::size_t close = key.find('}', open);
  return close == std::string_view::npos ? std::string_view()
                                         : key.substr(open + 1, close - open - 1);
}

constexpr std::size_t slot_of(std::string_view key) noexcept {
  const std::string_view tag = hash_tag(key);
  return crc16(tag.empty() ? key : tag) % slot_count;
}

using Letters = std::array<char, 4>;

// For each slot, the alphabetically first four letters that hash to it.
inline const std::array<Letters, slot_count>& first_letters() {
  static const auto table = [] {
    std::array<Letters, slot_count> first{};
    for (std::size_t rank = 0, found = 0; found < slot_count; ++rank) {
      Letters letters{};
      for (std::size_t i = letters.size(), rest = rank; i-- > 0; rest /= 26) {
        letters[i] = static_cast<char>('a' + rest % 26);
      }
      Letters& slot = first[crc16({letters.data(), letters.size()}) % slot_count];
      if (slot[0] != 0) continue;
      slot = letters;
      ++found;
    }
    return first;
  }();
  return table;
}

// Appends the first four letters that put `stem` in `slot`; a stem with a hash tag must be there
// already. The CRC is linear, so the letters only have to supply the difference.
inline std::string into_slot(std::string stem, std::size_t slot) {
  if (!hash_tag(stem).empty()) return stem + "aaaa";
  const std::size_t blank = crc16({"\0\0\0\0", 4}, crc16(stem)) % slot_count;
  const Letters& letters = first_letters()[blank ^ slot];
  stem.append(letters.data(), letters.size());
  return stem;
}

enum class Helper : char { queue = 'q', turn = 't', fence = 'f', readers = 'r' };

inline std::string helper_key(std::string_view key, Helper kind) {
  std::string stem;
  stem.reserve(key.size() + helper_mark.size() + 5);
  stem.append(key).append(helper_mark).push_back(static_cast<char>(kind));
  return into_slot(std::move(stem), slot_of(key));
}

// The SCAN pattern for the keys that begin with `start`.
inline std::string pattern_for(std::string_view start) {
  std::string pattern;
  for (const char c : start) {
    if (std::string_view("*?[]\\").find(c) != std::string_view::npos) pattern += '\\';
    pattern += c;
  }
  return pattern + '*';
}

}  // namespace redislock::detail
