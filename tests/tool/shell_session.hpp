#pragma once

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <optional>
#include <string>

#include "support/eventually.hpp"
#include "support/posix.hpp"
#include "support/process.hpp"

namespace redislock::testing {

// An interactive bash with job control, on a pseudo-terminal of 10 rows. Its prompt shows the last
// exit status, as "[0]> ". Typed text is not echoed.
class ShellSession {
 public:
  explicit ShellSession(ProcessOptions options)
      : master_(checked(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK), "posix_openpt")) {
    checked(unlockpt(master_.get()), "unlockpt");
    const winsize window{.ws_row = 10, .ws_col = 200, .ws_xpixel = 0, .ws_ypixel = 0};
    checked(ioctl(master_.get(), TIOCSWINSZ, &window), "TIOCSWINSZ");
    options.env.insert(options.env.end(), {"TERM=dumb", "LC_ALL=C", "HISTFILE=", "PROMPT_COMMAND"});
    shell_.emplace(
        std::vector<std::string>{"sh", "-c",
                                 "exec <\"$0\" >\"$0\" 2>&1; stty -echo; export PS1='[$?]> ';"
                                 "exec setsid --ctty bash --norc --noediting -ib",
                                 ptsname(master_.get())},
        options);
  }

  void type(std::string_view keys) const {
    checked(static_cast<int>(write(master_.get(), keys.data(), keys.size())), "write");
  }

  // Waits for `text`, after whatever the last call found.
  [[nodiscard]] bool shows(std::string_view text) {
    return eventually([&] {
      std::array<char, 4096> buffer{};
      const auto size = read(master_.get(), buffer.data(), buffer.size());
      if (size > 0) screen_.append(buffer.data(), static_cast<std::size_t>(size));
      const auto found = screen_.find(text, seen_);
      if (found != std::string::npos) seen_ = found + text.size();
      return found != std::string::npos;
    });
  }

  const std::string& screen() const noexcept { return screen_; }  // all that was read so far
  pid_t foreground_group() const { return tcgetpgrp(master_.get()); }

  bool reads_lines() const {
    termios modes{};
    checked(tcgetattr(master_.get(), &modes), "tcgetattr");
    return (modes.c_lflag & ICANON) != 0;
  }

 private:
  Descriptor master_;
  std::optional<Process> shell_;
  std::string screen_;
  std::size_t seen_ = 0;
};

}  // namespace redislock::testing
