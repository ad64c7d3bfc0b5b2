#pragma once

#include <sys/types.h>

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/eventually.hpp"

namespace redislock::testing {

struct ProcessOptions {
  std::vector<std::string> env{};  // "NAME=value" adds or replaces a variable, "NAME" removes it
  std::string directory{};         // empty: the parent's
  bool merge_stderr = false;       // send stderr to the stdout pipe, instead of the parent's stderr
  std::string stderr_file{};       // or to this file
};

// A child process with its stdin and stdout piped. It starts with default signal handling, and is
// killed when this object is destroyed or the parent process dies. Any thread may create one.
// Only one thread at a time may read, and one write; the other calls are thread-safe.
class Process {
 public:
  // Looks for argv[0] on PATH. Throws std::system_error if it cannot be run.
  explicit Process(std::vector<std::string> argv, const ProcessOptions& options = {});
  Process(Process&&) noexcept;
  Process& operator=(Process&&) noexcept;
  ~Process();

  pid_t pid() const noexcept;
  bool running() const;
  void signal(int number) const;  // does nothing once the child has ended
  void kill() const;              // SIGKILL, and waits for the end
  void freeze() const;            // SIGSTOP, and waits until it has taken effect
  void thaw() const;

  // The exit code, or 128 plus the number of the fatal signal.
  int wait() const;
  std::optional<int> wait_for(std::chrono::milliseconds limit) const;

  bool write_line(std::string_view line);  // false if the child no longer reads
  void close_stdin();
  // Without the newline. Unset at the end of the output, or after `limit`.
  std::optional<std::string> read_line(std::chrono::milliseconds limit = patience);
  // Whatever comes before the end of the output, or before `limit`.
  std::string read_all(std::chrono::milliseconds limit = patience);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace redislock::testing
