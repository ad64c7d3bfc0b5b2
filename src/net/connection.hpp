#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "net/connection_context.hpp"
#include "net/resp.hpp"
#include "net/socket.hpp"
#include "redislock/detail/base/fifo.hpp"

namespace REDISLOCK_NAMESPACE::detail {

// One pipelined connection. Commands wait until the server has accepted the greeting, so that none
// runs under the wrong user or database. Once it has been ready it never reconnects: when it
// closes, its owner replaces it. Used under the ClientLock.
class Connection final : public std::enable_shared_from_this<Connection>,
                         public CredentialSource::User,
                         private Socket::Listener {
 public:
  enum class Peer { data, sentinel };

  // Only a limited number of ordinary commands are at the server at once, and the rest wait here in
  // order. An urgent command passes those that wait, so a backlog of new work cannot delay a
  // renewal.
  enum class Priority { ordinary, urgent };

  // Gets a reply, which may be an error reply, or the reason why there is none. It is never called
  // from within send().
  using Answer = std::function<void(const Reply&, const Failure&)>;

  // A hang-up may be chance, and doing without INFO or WAIT gives up a protection. So a command
  // counts as refused only after this many in a row, on connections that had just answered a PING.
  static constexpr int hang_ups_for_refusal = 8;

  struct Hooks {
    // If it is set, the greeting includes INFO. A failure that it returns closes the connection.
    std::function<Failure(const Reply& info)> check_server{};
    // The server has answered INFO before, so a hang-up is not taken for a refusal of it.
    bool insists_on_info = false;
    std::function<void()> on_ready{};
    std::function<void(const Failure&)> on_closed{};
    // A subscriber sets this. It sees each reply first, and returns true for one that answers no
    // command, such as a message.
    std::function<bool(const Reply&)> on_push{};
  };

  // Begins to connect after `delay`. It must be made by std::make_shared.
  Connection(ConnectionContext& context, Endpoint endpoint, Span timeout, Hooks hooks,
             Span delay = {}, Peer peer = Peer::data);
  ~Connection();

  // The connection is closed if the server then answers nothing at all for `timeout`.
  void send(const Command& command, Span timeout, Answer answer,
            Priority priority = Priority::ordinary);
  // For a command that depends on what the greeting finds. Requires that is_greeted() is false and
  // the connection is not closed. `then` gets no reply, and runs in the order of these calls.
  void after_greeting(Answer then) { awaiting_greeting_.push(std::move(then)); }
  bool is_greeted() const noexcept { return state_ == State::ready && awaiting_greeting_.empty(); }
  // Fails every unanswered command with `failure`, to which it adds the server's name.
  void close(Failure failure);

  bool closed() const noexcept { return state_ == State::closed; }
  bool was_ready() const noexcept { return was_ready_; }
  std::size_t unanswered() const noexcept override { return sent_.size(); }

 private:
  enum class State { opening, greeting, ready, closed };
  struct Request {
    Answer answer;
    Span timeout{};
  };
  struct Unsent {
    Request request;
    std::string bytes;
  };

  void on_handshake_bytes() override;
  void on_open() override;
  void on_bytes(std::string_view bytes) override;
  void on_failure(Failure failure) override;
  void reauthenticate(const Credentials& credentials) override;

  // connection.cpp
  void dial(Span delay);
  void await_answer(Request request);
  void send_backlog();
  Time silence_limit();
  void watch_silence();
  void on_timer();

  // greeting.cpp
  CredentialSource& credentials() const noexcept;
  void authenticate(bool may_retry);
  void send_auth(const Credentials& credentials, std::function<void(const Failure&)> done);
  void greet();
  void finish_greeting();
  void ask(const Command& command, std::function<void(const Reply&)> then);
  void become_ready();
  void continue_after_greeting();

  ConnectionContext& context_;
  const Endpoint endpoint_;
  const Peer peer_;
  const Span timeout_;  // for each step of opening
  Hooks hooks_;
  State state_ = State::opening;
  bool was_ready_ = false;
  bool awaits_info_ = false;
  int hang_ups_on_info_ = 0;
  std::shared_ptr<Socket> socket_;
  std::optional<ReplyParser> parser_;
  Fifo<Request> sent_;
  Fifo<Unsent> unsent_urgent_, unsent_ordinary_;
  Fifo<Answer> awaiting_greeting_;
  Time silent_since_{};    // the last answer, or the first request after it
  Span round_trip_{};      // of the greeting
  bool was_idle_ = false;  // for long, before the oldest unanswered request
  Timer timer_;
};

}  // namespace REDISLOCK_NAMESPACE::detail
