#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <string>

#include "resp.hpp"
#include "site.hpp"
#include "socket.hpp"

namespace redislock::detail {

// One pipelined connection. Commands wait until the server has accepted the greeting, so that none
// runs under the wrong user or database. It never reconnects: once closed, it is replaced. Used
// inside a Section.
class Connection final : public std::enable_shared_from_this<Connection>,
                         public CredentialSource::User,
                         private Socket::Listener {
 public:
  enum class Peer { data, sentinel };

  // A reply, which may be an error reply, or why there is none. Never called from within send().
  using Answer = std::function<void(const Reply&, const Failure&)>;

  struct Hooks {
    std::function<void()> on_ready{};
    std::function<void(const Failure&)> on_closed{};
    // Set for a subscriber: sees each reply first, and returns true for one that answers nothing.
    std::function<bool(const Reply&)> on_push{};
  };

  static std::shared_ptr<Connection> open(Site& site, const Endpoint& endpoint, Peer peer,
                                          Span delay, Span timeout, Hooks hooks);
  Connection(Site& site, const Endpoint& endpoint, Peer peer, Span timeout, Hooks hooks);
  ~Connection();

  // The connection is closed if the server then answers nothing at all for `timeout`.
  void send(Command command, Span timeout, Answer answer);
  // Fails what is unanswered with this, under the server's name.
  void close(Failure failure);

  bool closed() const noexcept { return state_ == State::closed; }
  bool was_ready() const noexcept { return was_ready_; }
  std::size_t unanswered() const noexcept override { return sent_.size(); }

 private:
  enum class State { opening, greeting, ready, closed };
  struct Request {
    Answer answer;
    Span timeout;
  };

  void on_open() override;
  void on_bytes(std::string_view bytes) override;
  void on_failure(Failure failure) override;
  void reauthenticate(const Credentials& credentials) override;

  void authenticate(bool may_retry);
  void send_auth(const Credentials& credentials, std::function<void(const Failure&)> done);
  void greet();
  void ask(Command command, std::function<void(const Reply&)> then);
  void become_ready();
  void write(Command command, Request request);
  void watch_silence();
  void check_silence();
  CredentialSource& credentials() const noexcept;

  Site& site_;
  const std::string name_;
  const Peer peer_;
  const Span timeout_;  // for each step of opening
  Hooks hooks_;
  State state_ = State::opening;
  bool was_ready_ = false;
  const std::shared_ptr<Socket> socket_;
  ReplyParser parser_;
  std::deque<Request> sent_, held_;
  std::string held_bytes_;
  Time silent_since_{};
  Timer timer_;
};

}  // namespace redislock::detail
