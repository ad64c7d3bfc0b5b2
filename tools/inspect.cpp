// The subcommands that look at other processes' locks: ls, show, watch and unlock.
#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <thread>

#include "actions.hpp"
#include "duration.hpp"
#include "lock_text.hpp"
#include "output.hpp"

namespace redislock::tool {
namespace {

LockInfo held_lock(const LockRegistry& registry, const std::string& name) {
  auto lock = registry.inspect(name);
  if (!lock) throw Failure(exit_status::negative, printable(name) + " is not held");
  return *std::move(lock);
}

std::string joined(const std::vector<std::string>& lines, std::string_view ending = "\n") {
  std::string text;
  for (const auto& line : lines) text.append(line).append(ending);
  return text;
}

// Paints over the last frame, cut to the window. No terminal mode stays changed between frames, so
// there is nothing to restore when a signal ends or suspends the program.
std::string screen_frame(std::vector<std::string> lines) {
  winsize window{};
  ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
  if (const std::size_t rows = window.ws_row; rows > 2 && lines.size() >= rows) {
    const auto hidden = lines.size() - (rows - 2);
    lines.resize(rows - 2);
    lines.push_back(fmt::format("... and {} more", hidden));
  }
  constexpr std::string_view home = "\x1b[H", wrap_off = "\x1b[?7l", wrap_on = "\x1b[?7h",
                             clear_line = "\x1b[K", clear_below = "\x1b[J";
  for (auto& line : lines) line.insert(0, clear_line);
  return fmt::format("{}{}{}{}{}", home, wrap_off, joined(lines), clear_below, wrap_on);
}

}  // namespace

int list(const Arguments& arguments) {
  const auto locks = open_registry(arguments).list();
  if (!arguments.json) {
    print(joined(lock_table(locks)));
    return exit_status::ok;
  }
  std::string objects;
  for (const auto& lock : locks) objects += (objects.empty() ? "\n" : ",\n") + lock_json(lock);
  print(fmt::format("[{}{}]\n", objects, locks.empty() ? "" : "\n"));
  return exit_status::ok;
}

int show(const Arguments& arguments) {
  const auto lock = held_lock(open_registry(arguments), arguments.name);
  print(arguments.json ? lock_json(lock) + "\n" : describe_lock(lock));
  return exit_status::ok;
}

int watch(const Arguments& arguments) {
  const auto registry = open_registry(arguments);
  for (bool first = true;; first = false) {
    std::vector<std::string> lines;
    std::string summary;
    try {
      lines = lock_table(registry.list());
      summary = fmt::format("{} held", lines.size() - 1);
    } catch (const Error& error) {
      if (first) throw;
      summary = without_controls(error.what());
    }
    lines.insert(lines.begin(), fmt::format("{}, every {}: {}", printable(arguments.prefix),
                                            format_duration(arguments.interval), summary));
    print(::isatty(STDOUT_FILENO) != 0 ? screen_frame(std::move(lines)) : joined(lines) + "\n");
    std::this_thread::sleep_for(arguments.interval);
  }
}

int unlock(const Arguments& arguments) {
  auto registry = open_registry(arguments);
  const auto lock = held_lock(registry, arguments.name);
  const auto name = printable(lock.name);
  const auto owner = describe_owner(lock);
  if (!registry.force_unlock(lock.name, lock.owner)) {
    throw Failure(exit_status::negative,
                  fmt::format("{} is no longer held by {}; nothing was removed", name, owner));
  }
  print(fmt::format("removed {}, held by {}\n", name, owner));
  return exit_status::ok;
}

}  // namespace redislock::tool
