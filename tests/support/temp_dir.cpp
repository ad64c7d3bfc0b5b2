#include "support/temp_dir.hpp"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include "support/posix.hpp"

namespace redislock::testing {

TempDir::TempDir() : path_(std::filesystem::temp_directory_path() / "redislock-XXXXXX") {
  checked(mkdtemp(path_.data()) == nullptr ? -1 : 0, "mkdtemp");
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TempDir::file(std::string_view name) const { return path_ + '/' + std::string{name}; }

std::string TempDir::write(std::string_view name, std::string_view content) const {
  std::ofstream out{file(name), std::ios::binary};
  if (!(out << content).flush()) throw std::runtime_error("cannot write " + file(name));
  return file(name);
}

std::string TempDir::read(std::string_view name) const {
  std::ostringstream content;
  content << std::ifstream{file(name), std::ios::binary}.rdbuf();
  return content.str();
}

}  // namespace redislock::testing
