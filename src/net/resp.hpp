// The Redis protocol: writing commands, and parsing replies with the reader of hiredis.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "redislock/detail/base/failure.hpp"

struct redisReader;

namespace REDISLOCK_NAMESPACE::detail {

// One command, encoded as its words are added. The encoder of hiredis would allocate for every
// command, whereas a Command that is cleared and filled again reuses its memory.
class Command {
 public:
  Command() = default;
  Command(std::initializer_list<std::string_view> words) {
    for (const std::string_view word : words) add(word);
  }

  void clear() noexcept {
    size_ = 0;
    count_ = 0;
  }
  // Adds one word, which is `text` followed by `suffix`.
  void add(std::string_view text, std::string_view suffix = {});
  void add_number(std::int64_t number);

  void append_to(std::string& out) const;

 private:
  char* make_room(std::size_t bytes);

  std::string buffer_;  // its first `size_` bytes are the encoded words
  std::size_t size_ = 0;
  std::size_t count_ = 0;
};

struct Reply {
  enum class Type { nil, integer, text, error, array };
  Type type = Type::nil;
  std::int64_t integer = 0;
  std::string text{};
  std::vector<Reply> elements{};

  bool is_error() const noexcept { return type == Type::error; }
  // Nil beyond the end, so that a reply of another shape is harmless.
  const Reply& operator[](std::size_t index) const noexcept;
  // An error's first word, looking through the wrapping that Redis before 7 gives a script's.
  std::string_view error_code() const noexcept;
};

// What an error reply of `server` means for a lock call.
Failure failure_of(const Reply& error, const std::string& server);

// Turns a stream of bytes into replies, in bounded memory.
class ReplyParser {
 public:
  static constexpr std::size_t most_bytes = std::size_t{4} << 20U;
  static constexpr std::size_t most_elements = 262'144;
  static constexpr std::size_t most_levels = 6;

  ReplyParser();
  ReplyParser(const ReplyParser&) = delete;
  ReplyParser& operator=(const ReplyParser&) = delete;
  ~ReplyParser();

  void feed(std::string_view bytes);
  // Empty when more bytes are needed, or for good once error() is set.
  std::optional<Reply> next();
  const std::string& error() const noexcept { return error_; }

 private:
  struct Builder;
  redisReader* reader_;
  Reply root_;
  std::size_t bytes_ = 0, elements_ = 0;  // since the last whole reply
  std::string error_;
};

}  // namespace REDISLOCK_NAMESPACE::detail
