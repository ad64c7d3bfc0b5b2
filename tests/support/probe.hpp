#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

struct redisContext;

namespace redislock::testing {

struct Reply {
  enum class Type { nil, status, error, integer, string, array };
  Type type = Type::nil;
  std::string text{};  // of a status, an error or a string
  std::int64_t integer = 0;
  std::vector<Reply> elements{};

  bool is_nil() const noexcept { return type == Type::nil; }
  bool is_error() const noexcept { return type == Type::error; }
  std::vector<std::string> texts() const;  // of the elements
};

// A plain Redis client, to see and change what is stored behind the library's back. It connects on
// first use, and again if the server has closed the connection. Not thread-safe.
// Every call throws std::runtime_error if the server cannot be reached or does not answer.
class Probe {
 public:
  using Command = std::vector<std::string>;  // any bytes

  explicit Probe(int port, std::string password = {});  // on 127.0.0.1
  explicit Probe(std::string socket_path, std::string password = {});

  Reply command(const Command&);      // also throws on an error reply
  Reply try_command(const Command&);  // returns an error reply
  void send(const Command&);          // does not wait for the reply
  Reply receive();                    // the next reply, or the next message after SUBSCRIBE

  std::optional<std::string> get(const std::string& key);
  bool exists(const std::string& key);
  std::int64_t pttl(const std::string& key);
  std::vector<std::string> keys(const std::string& pattern = "*");  // sorted
  std::string info(std::string_view field);                         // of INFO ALL; empty if absent
  std::int64_t calls(std::string_view command);  // how often the server ran it; lower-case name

 private:
  void connect();

  int port_ = 0;
  std::string socket_path_, password_;
  std::unique_ptr<redisContext, void (*)(redisContext*)> context_{nullptr, nullptr};
};

}  // namespace redislock::testing
