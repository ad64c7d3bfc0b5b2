// Reads the replies of lua/inspect.lua and lua/readers.lua.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "net/resp.hpp"
#include "redislock/detail/base/text.hpp"
#include "redislock/detail/store/store.hpp"

namespace REDISLOCK_NAMESPACE::detail {

// A note's revision has the count of its local waiters as its last six digits. Revisions begin at
// `first_revision`, because the smaller ones that version 1.0 writes have no count.
inline constexpr std::uint64_t waiter_digits = 1'000'000, first_revision = 1'000;

inline std::uint64_t revision_with_waiters(const Note& note) {
  return (first_revision + note.revision) * waiter_digits +
         std::min<std::uint64_t>(note.local_waiters, waiter_digits - 1);
}

inline std::size_t read_local_waiters(const Reply& holder) {
  const std::uint64_t revision = parse_number(holder[4].text).value_or(0);
  return revision / waiter_digits < first_revision
             ? 0
             : static_cast<std::size_t>(revision % waiter_digits);
}

inline Party read_party(const Reply& party) {
  Party result{.owner = party[0].text,
               .label = party[3].text,
               .weight = static_cast<std::size_t>(party[1].integer)};
  if (!party.elements.empty() && party[2].integer >= 0) result.duration.emplace(party[2].integer);
  return result;
}

// Returns null if the reply has another shape.
inline std::shared_ptr<Inspected> read_inspection(const Reply& reply) {
  if (reply.elements.size() != 9) return nullptr;
  auto info = std::make_shared<Inspected>();
  info->owner = reply[0].text;
  if (reply[1].integer >= 0) info->ttl.emplace(reply[1].integer);
  info->waiters = static_cast<std::size_t>(reply[2].integer);
  info->sharers = static_cast<std::size_t>(reply[3].integer);
  info->finished = info->owner.ends_with(mark_suffix);
  Party owner = read_party(reply[4]);
  info->label = std::move(owner.label);
  info->held_for = owner.duration;
  for (const Reply& holder : reply[5].elements) {
    info->holders.push_back(read_party(holder));
    info->waiters += read_local_waiters(holder);
  }
  for (const Reply& wait : reply[7].elements) {
    info->waits.push_back({wait[0].text, percent_decode(wait[1].text).value_or(""),
                           parse_number(wait[2].text).value_or(0)});
  }
  info->next_page = reply[8].text;
  for (const Reply& waiter : reply[6].elements) {
    Party& party = info->queue.emplace_back(read_party(waiter));
    party.label = percent_decode(party.label).value_or("");
  }
  return info;
}

// Returns null if the reply has another shape.
inline ReaderList::Ptr read_readers(const Reply& reply) {
  if (reply.elements.size() != 2) return nullptr;
  ReaderList list{.digest = reply[0].text};
  for (const Reply& reader : reply[1].elements) {
    list.readers.push_back(
        {reader[0].text, static_cast<std::uint64_t>(reader[1].integer), reader[2].text});
  }
  return std::make_shared<ReaderList>(std::move(list));
}

}  // namespace REDISLOCK_NAMESPACE::detail
