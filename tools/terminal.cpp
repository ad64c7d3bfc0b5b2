#include "terminal.hpp"

#include <sys/stat.h>

namespace redislock::tool {
namespace {

bool is_pipe(int descriptor) {
  struct stat file {};
  return ::fstat(descriptor, &file) == 0 && (S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode));
}

}  // namespace

Terminal::Terminal() : device_(::open("/dev/tty", O_RDWR | O_CLOEXEC | O_NONBLOCK)) {}

bool Terminal::is_with(pid_t group) const noexcept { return ::tcgetpgrp(device_.get()) == group; }

bool Terminal::is_ours() const noexcept { return is_with(::getpgrp()); }

bool Terminal::is_ours_alone() const noexcept {
  return is_with(::getpid()) && !is_pipe(STDOUT_FILENO) && !is_pipe(STDERR_FILENO);
}

void Terminal::lend_to(pid_t group) const noexcept { ::tcsetpgrp(device_.get(), group); }

void Terminal::take_back() const noexcept { lend_to(::getpgrp()); }

void Terminal::save_modes() noexcept {
  if (termios modes{}; !modes_ && ::tcgetattr(device_.get(), &modes) == 0) modes_ = modes;
}

void Terminal::restore_modes() const noexcept {
  if (modes_) ::tcsetattr(device_.get(), TCSANOW, &*modes_);
}

}  // namespace redislock::tool
