#pragma once

#include <sys/types.h>
#include <termios.h>

#include <optional>

#include "descriptor.hpp"

namespace redislock::tool {

// The controlling terminal. Without one, no group is in the foreground and nothing has an effect.
// SIGTTOU must be blocked or ignored, since the terminal is taken back from the background.
class Terminal {
 public:
  Terminal();

  bool exists() const noexcept { return device_.get() >= 0; }
  bool is_with(pid_t group) const noexcept;
  bool is_ours() const noexcept;

  // Whether this process is a whole foreground job, and not part of a pipeline or script whose
  // other members need the terminal too.
  bool is_ours_alone() const noexcept;

  void lend_to(pid_t group) const noexcept;  // safe between fork and exec
  void take_back() const noexcept;

  void save_modes() noexcept;  // only the first call counts
  void restore_modes() const noexcept;

 private:
  Descriptor device_;
  std::optional<termios> modes_;
};

}  // namespace redislock::tool
