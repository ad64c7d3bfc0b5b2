#pragma once

#include <cstdio>
#include <cstdlib>

// Fails the test program unless the condition holds.
inline void require(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "failed: %s\n", what);
  std::exit(1);
}
