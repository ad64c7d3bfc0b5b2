#pragma once

#include <string>
#include <utility>

#include "redislock/error.hpp"

namespace redislock::detail {

// What a failed request may have done on the server.
enum class Effect {
  none,     // never sent, or refused before it wrote
  partial,  // answered, but what it wrote may stand
  unknown,  // sent and unanswered: it may have run, or may run later
};

// An Error on its way to the caller's thread. Empty means success.
struct Failure {
  Errc code{};
  std::string message{};
  bool transient = false;  // worth trying again
  Effect effect = Effect::none;

  explicit operator bool() const noexcept { return code != Errc{}; }
  Error error() const { return {code, message}; }
  void throw_if_set() const {
    if (*this) throw error();
  }
};

inline Failure outage(std::string message, Effect effect = Effect::none) {
  return {Errc::unavailable, std::move(message), true, effect};
}

}  // namespace redislock::detail
