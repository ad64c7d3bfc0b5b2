// The demo's plumbing: worker processes, and memory that they share.
#pragma once

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <memory>
#include <system_error>

namespace demo {

// An object that processes forked later see too.
template <class T>
std::shared_ptr<T> make_process_shared() {
  void* memory =
      mmap(nullptr, sizeof(T), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
  return {new (memory) T, [](T* object) { munmap(object, sizeof(T)); }};
}

// Runs `work` in a process that does not outlive this one.
inline pid_t start_worker(const std::function<void()>& work) {
  std::fflush(stdout);
  const pid_t parent = getpid();
  const pid_t worker = fork();
  if (worker < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (worker > 0) return worker;

  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) std::_Exit(EXIT_FAILURE);
  try {
    work();
  } catch (const std::exception& error) {
    fmt::print(stderr, "worker {}: {}\n", getpid(), error.what());
    std::_Exit(EXIT_FAILURE);
  }
  std::_Exit(EXIT_SUCCESS);
}

// Waits for any one worker to end. Returns its wait status, which is 0 for success.
inline int wait_for_worker() {
  int status = 0;
  if (wait(&status) < 0) throw std::system_error(errno, std::generic_category(), "wait");
  return status;
}

}  // namespace demo
