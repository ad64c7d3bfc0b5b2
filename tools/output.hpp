#pragma once

#include <cstdio>
#include <string>
#include <string_view>

#include "escape.hpp"
#include "exit_status.hpp"

namespace redislock::tool {

// Writes to stdout at once. Throws if the text did not get there.
inline void print(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
  checked(std::ferror(stdout) != 0 ? -1 : 0, "cannot write the output");
}

// Writes exactly one line to stderr, whatever the message holds.
inline void report(std::string_view message) {
  std::fputs(("redislock: " + without_controls(message) + "\n").c_str(), stderr);
}

}  // namespace redislock::tool
