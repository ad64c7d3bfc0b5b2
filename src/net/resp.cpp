#include "net/resp.hpp"

#include <fmt/format.h>

extern "C" {
#include <hiredis/read.h>
}

#include <algorithm>
#include <array>
#include <charconv>
#include <new>
#include <utility>

#include "redislock/detail/base/quote.hpp"

namespace REDISLOCK_NAMESPACE::detail {
namespace {

constexpr std::array<std::string_view, 7> transient_errors{
    "LOADING", "BUSY", "MASTERDOWN", "TRYAGAIN", "CLUSTERDOWN", "READONLY", "NOREPLICAS"};

bool contains(std::string_view text, std::string_view part) noexcept {
  return text.find(part) != std::string_view::npos;
}

// What Envoy and twemproxy answer when they cannot reach the server behind them. They may have
// passed the request on before that.
bool is_proxy_outage(std::string_view text) noexcept {
  if (text.starts_with("ERR ")) text.remove_prefix(4);
  for (const std::string_view start :
       {"upstream failure", "no upstream host", "Connection refused", "Connection timed out",
        "Connection reset by peer", "Broken pipe"}) {
    if (text.starts_with(start)) return true;
  }
  return false;
}

// The most that a word's header and its line end add to it.
constexpr std::size_t longest_framing = 32;

char* write_line_end(char* out) noexcept { return std::copy_n("\r\n", 2, out); }

char* write_header(char* out, char type, std::size_t size) noexcept {
  *out = type;
  return write_line_end(std::to_chars(out + 1, out + longest_framing - 4, size).ptr);
}

}  // namespace

char* Command::make_room(std::size_t bytes) {
  if (buffer_.size() < size_ + bytes) buffer_.resize(2 * (size_ + bytes));
  return &buffer_[size_];
}

void Command::add(std::string_view text, std::string_view suffix) {
  const std::size_t size = text.size() + suffix.size();
  char* out = write_header(make_room(size + longest_framing), '$', size);
  out = std::copy(suffix.begin(), suffix.end(), std::copy(text.begin(), text.end(), out));
  size_ = static_cast<std::size_t>(write_line_end(out) - buffer_.data());
  ++count_;
}

void Command::add_number(std::int64_t number) {
  const fmt::format_int digits(number);
  add({digits.data(), digits.size()});
}

void Command::append_to(std::string& out) const {
  std::array<char, longest_framing> header{};
  out.append(header.data(), write_header(header.data(), '*', count_)).append(buffer_, 0, size_);
}

const Reply& Reply::operator[](std::size_t index) const noexcept {
  // It is never destroyed, because a static registry may outlive any static here.
  alignas(Reply) static std::array<std::byte, sizeof(Reply)> storage;
  static const auto* const nil = new (storage.data()) Reply;
  return index < elements.size() ? elements[index] : *nil;
}

std::string_view Reply::error_code() const noexcept {
  if (!is_error()) return {};
  std::string_view rest = text;
  if (rest.starts_with("ERR Error running script")) {
    for (const std::string_view code : transient_errors) {
      if (contains(rest, code)) return code;
    }
  }
  return rest.substr(0, rest.find(' '));
}

Failure failure_of(const Reply& error, const std::string& server) {
  const std::string_view code = error.error_code();
  std::string message = fmt::format("{} answered {}", server, quote(error.text));
  if (std::ranges::count(transient_errors, code) > 0 || error.text.starts_with("ERR max")) {
    return outage(std::move(message));
  }
  if (is_proxy_outage(error.text)) return outage(std::move(message), Effect::unknown);
  // While a slot moves, a script may not touch a key that it has just deleted.
  if (contains(error.text, "non local key")) return outage(std::move(message), Effect::partial);
  if (code == "NOAUTH" || code == "WRONGPASS" || code == "NOPERM" || code == "DENIED") {
    return {Errc::denied, std::move(message)};
  }
  const bool denied_in_script =
      contains(error.text, "user executing the script") || contains(error.text, "ACL failure");
  return {denied_in_script ? Errc::denied : Errc::server, std::move(message), false,
          Effect::partial};
}

// hiredis calls these as it parses. Its own would allocate whatever size a reply declares.
struct ReplyParser::Builder {
  static Reply* place(const redisReadTask* task, Reply::Type type) noexcept {
    Reply* reply = task->parent == nullptr ? &static_cast<ReplyParser*>(task->privdata)->root_
                                           : &static_cast<Reply*>(task->parent->obj)
                                                  ->elements[static_cast<std::size_t>(task->idx)];
    reply->type = type;
    return reply;
  }

  static void* array(const redisReadTask* task, std::size_t size) {
    auto& parser = *static_cast<ReplyParser*>(task->privdata);
    std::size_t levels = 0;
    for (const redisReadTask* level = task; level != nullptr; level = level->parent) ++levels;
    if (levels > most_levels) {
      parser.error_ = fmt::format("a reply is nested more than {} levels deep", most_levels);
    } else if (size > most_elements - parser.elements_) {
      parser.error_ = fmt::format("a reply has more than {} elements", most_elements);
    } else {
      parser.elements_ += size;
      Reply* reply = place(task, Reply::Type::array);
      reply->elements.resize(size);
      return reply;
    }
    return nullptr;
  }

  static redisReplyObjectFunctions make_functions() noexcept {
    redisReplyObjectFunctions functions{};
    functions.createString = [](const redisReadTask* task, char* text, std::size_t size) -> void* {
      Reply* reply =
          place(task, task->type == REDIS_REPLY_ERROR ? Reply::Type::error : Reply::Type::text);
      reply->text.assign(text, size);
      return reply;
    };
    // The size is an int in hiredis 0.14 and a size_t later.
    functions.createArray = [](const redisReadTask* task, auto size) {
      return array(task, static_cast<std::size_t>(size));
    };
    functions.createInteger = [](const redisReadTask* task, long long value) -> void* {
      Reply* reply = place(task, Reply::Type::integer);
      reply->integer = value;
      return reply;
    };
    functions.createNil = [](const redisReadTask* task) -> void* {
      return place(task, Reply::Type::nil);
    };
    functions.freeObject = [](void* /*owned by root_*/) {};
    return functions;
  }
};

ReplyParser::ReplyParser() {
  static redisReplyObjectFunctions functions = Builder::make_functions();
  reader_ = redisReaderCreateWithFunctions(&functions);
  if (reader_ == nullptr) throw std::bad_alloc();
  reader_->privdata = this;
}

ReplyParser::~ReplyParser() { redisReaderFree(reader_); }

void ReplyParser::feed(std::string_view bytes) {
  bytes_ += bytes.size();
  redisReaderFeed(reader_, bytes.data(), bytes.size());
}

std::optional<Reply> ReplyParser::next() {
  void* whole = nullptr;
  if (redisReaderGetReply(reader_, &whole) != REDIS_OK && error_.empty()) {
    error_ = fmt::format("this is not the Redis protocol: {}", quote(reader_->errstr));
  }
  if (whole == nullptr) {
    if (bytes_ > most_bytes)
      error_ = fmt::format("a reply is larger than {} MiB", most_bytes >> 20U);
    return std::nullopt;
  }
  bytes_ = elements_ = 0;
  return std::exchange(root_, {});
}

}  // namespace REDISLOCK_NAMESPACE::detail
