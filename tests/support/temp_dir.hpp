#pragma once

#include <string>
#include <string_view>

namespace redislock::testing {

// A fresh directory, removed with its contents on destruction.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  const std::string& path() const noexcept { return path_; }
  std::string file(std::string_view name) const;  // the path of `name` in this directory
  std::string write(std::string_view name, std::string_view content) const;  // returns file(name)
  std::string read(std::string_view name) const;                             // empty if absent

 private:
  std::string path_;
};

}  // namespace redislock::testing
