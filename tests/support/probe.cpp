#include "support/probe.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <hiredis/hiredis.h>
#include <poll.h>
#include <sys/time.h>

#include <algorithm>
#include <csignal>
#include <stdexcept>

#include "support/eventually.hpp"

namespace redislock::testing {
namespace {

// hiredis raises SIGPIPE on a closed connection, and other signals disturb its timeouts. Blocking
// them for one call leaves the process's settings alone, which some tests watch.
class SignalShield {
 public:
  SignalShield() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  ~SignalShield() {
    sigset_t broken_pipe;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    const timespec no_wait{};
    sigtimedwait(&broken_pipe, nullptr, &no_wait);
    pthread_sigmask(SIG_SETMASK, &before_, nullptr);
  }

 private:
  sigset_t before_{};
};

Reply copy_of(const redisReply& raw) {
  Reply reply;
  if (raw.str != nullptr) reply.text.assign(raw.str, raw.len);
  reply.integer = raw.integer;
  for (std::size_t i = 0; i < raw.elements; ++i) reply.elements.push_back(copy_of(*raw.element[i]));
  if (raw.type == REDIS_REPLY_STATUS) reply.type = Reply::Type::status;
  if (raw.type == REDIS_REPLY_ERROR) reply.type = Reply::Type::error;
  if (raw.type == REDIS_REPLY_INTEGER) reply.type = Reply::Type::integer;
  if (raw.type == REDIS_REPLY_STRING) reply.type = Reply::Type::string;
  if (raw.type == REDIS_REPLY_ARRAY) reply.type = Reply::Type::array;
  return reply;
}

bool is_usable(const redisContext* context) {
  if (context == nullptr || context->err != 0) return false;
  pollfd closed{context->fd, POLLRDHUP, 0};
  return poll(&closed, 1, 0) == 0;
}

void throw_if_failed(const redisContext& context) {
  if (context.err != 0) throw std::runtime_error(fmt::format("probe: {}", &context.errstr[0]));
}

}  // namespace

std::vector<std::string> Reply::texts() const {
  std::vector<std::string> result;
  result.reserve(elements.size());
  for (const Reply& element : elements) result.push_back(element.text);
  return result;
}

Probe::Probe(int port, std::string password) : port_(port), password_(std::move(password)) {}

Probe::Probe(std::string socket_path, std::string password)
    : socket_path_(std::move(socket_path)), password_(std::move(password)) {}

void Probe::connect() {
  context_ = {socket_path_.empty() ? redisConnect("127.0.0.1", port_)
                                   : redisConnectUnix(socket_path_.c_str()),
              redisFree};
  throw_if_failed(*context_);
  fcntl(context_->fd, F_SETFD, FD_CLOEXEC);
  redisSetTimeout(context_.get(), timeval{patience / std::chrono::seconds{1}, 0});
  if (!password_.empty()) command({"AUTH", password_});
}

void Probe::send(const Command& words) {
  const SignalShield shield;
  if (!is_usable(context_.get())) connect();
  std::vector<const char*> starts;
  std::vector<std::size_t> sizes;
  for (const std::string& word : words) {
    starts.push_back(word.data());
    sizes.push_back(word.size());
  }
  redisAppendCommandArgv(context_.get(), static_cast<int>(words.size()), starts.data(),
                         sizes.data());
  for (int done = 0; done == 0;) {
    redisBufferWrite(context_.get(), &done);
    throw_if_failed(*context_);
  }
}

Reply Probe::receive() {
  if (!context_) throw std::logic_error("probe: nothing was sent");
  const SignalShield shield;
  void* raw = nullptr;
  redisGetReply(context_.get(), &raw);
  const std::unique_ptr<void, void (*)(void*)> owner{raw, freeReplyObject};
  throw_if_failed(*context_);
  return copy_of(*static_cast<const redisReply*>(raw));
}

Reply Probe::try_command(const Command& words) {
  send(words);
  return receive();
}

Reply Probe::command(const Command& words) {
  Reply reply = try_command(words);
  if (reply.is_error()) throw std::runtime_error(fmt::format("{}: {}", words[0], reply.text));
  return reply;
}

std::optional<std::string> Probe::get(const std::string& key) {
  Reply reply = command({"GET", key});
  if (reply.is_nil()) return std::nullopt;
  return std::move(reply.text);
}

bool Probe::exists(const std::string& key) { return command({"EXISTS", key}).integer == 1; }

std::int64_t Probe::pttl(const std::string& key) { return command({"PTTL", key}).integer; }

std::vector<std::string> Probe::keys(const std::string& pattern) {
  std::vector<std::string> result = command({"KEYS", pattern}).texts();
  std::sort(result.begin(), result.end());
  return result;
}

std::string Probe::info(std::string_view field) {
  const std::string all = command({"INFO", "ALL"}).text;
  const std::string label = fmt::format("\n{}:", field);
  const std::size_t found = all.find(label);
  if (found == std::string::npos) return {};
  const std::size_t start = found + label.size();
  return all.substr(start, all.find('\r', start) - start);
}

std::int64_t Probe::calls(std::string_view command) {
  const std::string line = info(fmt::format("cmdstat_{}", command));  // "calls=3,usec=..."
  return line.empty() ? 0 : std::stoll(line.substr(line.find('=') + 1));
}

}  // namespace redislock::testing
