#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <utility>

#include "exit_status.hpp"

namespace redislock::tool {

// Owns a file descriptor, or -1.
class Descriptor {
 public:
  explicit Descriptor(int descriptor) noexcept : descriptor_(descriptor) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(); }

  int get() const noexcept { return descriptor_; }
  void close() noexcept {
    if (descriptor_ >= 0) ::close(std::exchange(descriptor_, -1));
  }

 private:
  int descriptor_;
};

struct Pipe {
  Descriptor reader, writer;
};

// Both ends close on exec.
inline Pipe make_pipe(int flags = 0) {
  std::array<int, 2> ends{};
  checked(::pipe2(ends.data(), O_CLOEXEC | flags), "cannot create a pipe");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

}  // namespace redislock::tool
