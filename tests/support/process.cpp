#include "support/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <system_error>

#include "support/posix.hpp"

namespace redislock::testing {
namespace {

using std::chrono::steady_clock;

struct Channel {
  Descriptor parent, child;
};

Channel pipe_from_child() {
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC), "pipe");
  return {Descriptor{ends[0]}, Descriptor{ends[1]}};
}

// A socket, because writing to a pipe cannot be told not to raise SIGPIPE.
Channel socket_to_child() {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
  return {Descriptor{ends[0]}, Descriptor{ends[1]}};
}

std::vector<std::string> environment_with(const std::vector<std::string>& changes) {
  std::vector<std::string> result;
  for (char** entry = environ; *entry != nullptr; ++entry) result.emplace_back(*entry);
  for (const std::string& change : changes) {
    const std::string start = change.substr(0, change.find('=')) + '=';
    std::erase_if(result, [&](const std::string& entry) { return entry.starts_with(start); });
    if (change.starts_with(start)) result.push_back(change);
  }
  return result;
}

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> result(strings.size() + 1);
  for (std::size_t i = 0; i < strings.size(); ++i) result[i] = strings[i].data();
  return result;
}

// All that the child needs, made beforehand: between fork and exec it must not allocate.
struct Launch {
  std::vector<char*> argv, env;
  const ProcessOptions& options;
  Channel input = socket_to_child(), output = pipe_from_child(), failure = pipe_from_child();
  pid_t parent = getpid();

  bool redirect() const {
    int errors = options.merge_stderr ? output.child.get() : STDERR_FILENO;
    if (!options.stderr_file.empty()) {
      errors = open(options.stderr_file.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    }
    return errors >= 0 && dup2(input.child.get(), STDIN_FILENO) >= 0 &&
           dup2(output.child.get(), STDOUT_FILENO) >= 0 && dup2(errors, STDERR_FILENO) >= 0;
  }

  [[noreturn]] void become_child() const {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(127);
    for (int number = 1; number <= SIGSYS; ++number) std::signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    if (redirect() && (options.directory.empty() || chdir(options.directory.c_str()) == 0)) {
      execvpe(argv[0], argv.data(), env.data());
    }
    const int error = errno;
    _exit(write(failure.child.get(), &error, sizeof error) < 0 ? 126 : 127);
  }
};

}  // namespace

struct Process::State {
  std::mutex mutex;
  std::condition_variable changed;
  pid_t pid = 0;
  int fork_error = 0;
  std::optional<int> status;
  Descriptor input, output;
  std::string unread;
  // The kernel kills the child when the thread that forked it ends, so each child gets a thread
  // that outlives it.
  std::thread keeper;

  ~State() {
    signal(SIGKILL);
    if (keeper.joinable()) keeper.join();
  }

  void keep(const Launch& launch) {
    const pid_t child = fork();
    if (child == 0) launch.become_child();
    std::unique_lock lock{mutex};
    pid = child;
    fork_error = child < 0 ? errno : 0;
    changed.notify_all();
    if (child < 0) return;
    lock.unlock();
    siginfo_t end{};
    waitid(P_PID, static_cast<id_t>(child), &end, WEXITED | WNOWAIT);
    lock.lock();  // reaping frees the pid, which signal() must not use afterwards
    waitpid(child, nullptr, 0);
    status = end.si_code == CLD_EXITED ? end.si_status : 128 + end.si_status;
    changed.notify_all();
  }

  void signal(int number) {
    const std::lock_guard lock{mutex};
    if (pid > 0 && !status) ::kill(pid, number);
  }

  // False at the end of the output or at the deadline.
  bool read_more(steady_clock::time_point deadline) {
    pollfd readable{output.get(), POLLIN, 0};
    int ready = 0;
    do {
      const auto left =
          std::chrono::ceil<std::chrono::milliseconds>(deadline - steady_clock::now());
      ready = poll(&readable, 1, static_cast<int>(std::max<std::int64_t>(left.count(), 0)));
    } while (ready < 0 && errno == EINTR);
    if (ready <= 0) return false;
    std::array<char, 4096> buffer{};
    const ssize_t size = read(output.get(), buffer.data(), buffer.size());
    if (size > 0) unread.append(buffer.data(), static_cast<std::size_t>(size));
    return size > 0;
  }
};

Process::Process(std::vector<std::string> argv, const ProcessOptions& options)
    : state_(std::make_unique<State>()) {
  std::vector<std::string> env = environment_with(options.env);
  Launch launch{pointers_to(argv), pointers_to(env), options};
  state_->keeper = start_quiet_thread([state = state_.get(), &launch] { state->keep(launch); });
  std::unique_lock lock{state_->mutex};
  state_->changed.wait(lock, [&] { return state_->pid != 0; });
  int error = state_->fork_error;
  lock.unlock();

  launch.failure.child = Descriptor{};
  while (read(launch.failure.parent.get(), &error, sizeof error) < 0 && errno == EINTR) {
  }
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot run " + argv[0]);
  state_->input = std::move(launch.input.parent);
  state_->output = std::move(launch.output.parent);
}

Process::Process(Process&&) noexcept = default;
Process& Process::operator=(Process&&) noexcept = default;
Process::~Process() = default;

pid_t Process::pid() const noexcept { return state_->pid; }

bool Process::running() const {
  const std::lock_guard lock{state_->mutex};
  return !state_->status;
}

void Process::signal(int number) const { state_->signal(number); }

void Process::kill() const {
  signal(SIGKILL);
  wait();
}

void Process::freeze() const {
  signal(SIGSTOP);
  siginfo_t change{};
  while (running() &&
         waitid(P_PID, static_cast<id_t>(pid()), &change, WSTOPPED | WEXITED | WNOWAIT) < 0 &&
         errno == EINTR) {
  }
}

void Process::thaw() const { signal(SIGCONT); }

int Process::wait() const {
  std::unique_lock lock{state_->mutex};
  state_->changed.wait(lock, [&] { return state_->status.has_value(); });
  return *state_->status;
}

std::optional<int> Process::wait_for(std::chrono::milliseconds limit) const {
  std::unique_lock lock{state_->mutex};
  state_->changed.wait_for(lock, limit, [&] { return state_->status.has_value(); });
  return state_->status;
}

bool Process::write_line(std::string_view line) {
  return send_all(state_->input, std::string{line} + '\n');
}

void Process::close_stdin() { shutdown(state_->input.get(), SHUT_WR); }

std::optional<std::string> Process::read_line(std::chrono::milliseconds limit) {
  const auto deadline = steady_clock::now() + limit;
  std::size_t end = 0;
  while ((end = state_->unread.find('\n')) == std::string::npos) {
    if (!state_->read_more(deadline)) return std::nullopt;
  }
  std::string line = state_->unread.substr(0, end);
  state_->unread.erase(0, end + 1);
  return line;
}

std::string Process::read_all(std::chrono::milliseconds limit) {
  const auto deadline = steady_clock::now() + limit;
  while (state_->read_more(deadline)) {
  }
  return std::exchange(state_->unread, {});
}

}  // namespace redislock::testing
