#pragma once

#include <dlfcn.h>
#include <malloc.h>

#include <filesystem>
#include <fstream>
#include <set>
#include <string>

namespace redislock::testing {

inline bool has_symbol(const char* name) { return dlsym(RTLD_DEFAULT, name) != nullptr; }
inline bool under_thread_sanitizer() { return has_symbol("__tsan_init"); }
inline bool under_sanitizer() { return under_thread_sanitizer() || has_symbol("__asan_init"); }

inline std::set<int> numbered_entries(const char* directory) {
  std::set<int> numbers;
  for (const auto& entry : std::filesystem::directory_iterator{directory}) {
    numbers.insert(std::stoi(entry.path().filename()));
  }
  return numbers;
}

inline std::set<int> thread_ids() { return numbered_entries("/proc/self/task"); }
inline std::set<int> descriptors() { return numbered_entries("/proc/self/fd"); }

inline constexpr std::size_t mebibyte = std::size_t{1} << 20;

// Bytes allocated and not freed. Sanitizers replace malloc, and keep their own count.
inline std::size_t heap_bytes() {
  if (void* count = dlsym(RTLD_DEFAULT, "__sanitizer_get_current_allocated_bytes")) {
    return reinterpret_cast<std::size_t (*)()>(count)();
  }
  const auto usage = mallinfo2();
  return usage.uordblks + usage.hblkhd;
}

// A number from a thread's status file, such as "VmHWM" or, in base 16, "SigBlk".
inline std::uint64_t thread_status(int thread, const std::string& field, int base = 10) {
  std::ifstream status{"/proc/self/task/" + std::to_string(thread) + "/status"};
  for (std::string label, value; status >> label;) {
    if (label == field + ':' && status >> value) return std::stoull(value, nullptr, base);
  }
  throw std::runtime_error("no " + field + " in the thread's status");
}

}  // namespace redislock::testing
