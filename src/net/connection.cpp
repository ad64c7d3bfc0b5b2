#include "net/connection.hpp"

#include <algorithm>
#include <utility>

namespace REDISLOCK_NAMESPACE::detail {
namespace {

// Enough to keep a distant server busy. A server works through this many in about 10 ms.
constexpr std::size_t most_ordinary_in_flight = 1024;
// Load balancers silently drop a connection that has been idle for some minutes.
constexpr Span keepalive_interval = millis(30'000);
// After this long without traffic, a connection that does not answer has probably been dropped.
constexpr Span suspicious_idleness = millis(2'000);

}  // namespace

Connection::Connection(ConnectionContext& context, Endpoint endpoint, Span timeout, Hooks hooks,
                       Span delay, Peer peer)
    : context_(context),
      endpoint_(std::move(endpoint)),
      peer_(peer),
      // Each step gets a little less time than the caller has, so that the caller hears which one
      // failed.
      timeout_(timeout - timeout / 8),
      hooks_(std::move(hooks)),
      timer_(context.loop) {
  dial(delay);
}

Connection::~Connection() {
  hooks_.on_closed = nullptr;
  close(outage("the server is no longer in use"));
}

void Connection::dial(Span delay) {
  state_ = State::opening;
  timer_.cancel();
  sent_ = {};
  parser_.emplace();
  socket_ = std::make_shared<Socket>(context_.loop, static_cast<Socket::Listener&>(*this));
  socket_->open(context_.resolver, endpoint_, delay, timeout_);
}

void Connection::send(const Command& command, Span timeout, Answer answer, Priority priority) {
  context_.loop.assert_locked();
  if (closed()) {
    return context_.loop.defer([answer = std::move(answer), name = endpoint_.address()] {
      answer({}, outage(name + ": the connection is closed"));
    });
  }
  const bool urgent = priority == Priority::urgent;
  if (state_ == State::ready &&
      (urgent || (unsent_ordinary_.empty() && sent_.size() < most_ordinary_in_flight))) {
    command.append_to(socket_->output());
    return await_answer({std::move(answer), timeout});
  }
  Unsent unsent{{std::move(answer), timeout}, {}};
  command.append_to(unsent.bytes);
  (urgent ? unsent_urgent_ : unsent_ordinary_).push(std::move(unsent));
}

void Connection::send_backlog() {
  while (!unsent_urgent_.empty() ||
         (!unsent_ordinary_.empty() && sent_.size() < most_ordinary_in_flight)) {
    Unsent next = (unsent_urgent_.empty() ? unsent_ordinary_ : unsent_urgent_).pop();
    socket_->output() += next.bytes;
    await_answer(std::move(next.request));
  }
}

void Connection::await_answer(Request request) {
  sent_.push(std::move(request));
  if (sent_.size() > 1) return;
  const Time now = context_.loop.now();
  was_idle_ = was_ready_ && now - silent_since_ >= suspicious_idleness;
  silent_since_ = now;
  watch_silence();
}

void Connection::close(Failure failure) {
  if (std::exchange(state_, State::closed) == State::closed) return;
  timer_.cancel();
  socket_->close();
  failure.message = endpoint_.address() + ": " + failure.message;
  EventLoop& loop = context_.loop;
  if (hooks_.on_closed) loop.defer([on_closed = hooks_.on_closed, failure] { on_closed(failure); });

  const auto fail = [&loop](Request request, const std::shared_ptr<Failure>& cause) {
    loop.defer([answer = std::move(request.answer), cause] { answer({}, *cause); });
  };
  failure.effect = Effect::unknown;
  for (const auto cause = std::make_shared<Failure>(failure); !sent_.empty();) {
    fail(sent_.pop(), cause);
  }
  failure.effect = Effect::none;
  const auto cause = std::make_shared<Failure>(std::move(failure));
  for (Fifo<Unsent>* unsent : {&unsent_urgent_, &unsent_ordinary_}) {
    while (!unsent->empty()) fail(unsent->pop().request, cause);
  }
  while (!awaiting_greeting_.empty()) fail({awaiting_greeting_.pop()}, cause);
}

void Connection::on_failure(Failure failure) {
  // Some proxies hang up on a command that they do not know. The connection is then made again,
  // and in the end without INFO.
  if (std::exchange(awaits_info_, false) && failure.code == Errc::unavailable &&
      !hooks_.insists_on_info) {
    if (++hang_ups_on_info_ >= hang_ups_for_refusal) hooks_.check_server = nullptr;
    return dial({});
  }
  if (was_ready_ || (context_.reached && failure.code == Errc::unavailable)) {
    return close(outage(std::move(failure.message)));
  }
  if (failure.code == Errc::unavailable && !failure.transient && socket_->accepted()) {
    Url other = context_.url;
    other.uses_tls = !other.uses_tls;
    const std::string other_scheme = other.scheme_for(other.kind);
    if (!context_.url.uses_tls) {
      failure.message += "; if it expects TLS, use " + other_scheme;
    } else if (state_ == State::greeting) {
      failure = {Errc::tls, failure.message + "; it may require a TLS client certificate"};
    } else if (socket_->timed_out()) {
      failure = {Errc::tls, failure.message + "; if the port is plain, use " + other_scheme};
    } else {
      failure = outage(failure.message + "; it may have reached its limit of clients");
    }
  }
  failure.never_reached = failure.code == Errc::unavailable && !failure.transient;
  close(std::move(failure));
}

void Connection::on_handshake_bytes() { context_.note_setup_answer(context_.loop.now()); }

void Connection::on_bytes(std::string_view bytes) {
  const auto self = shared_from_this();
  parser_->feed(bytes);
  const Time now = context_.loop.now();
  if (state_ == State::greeting) {
    context_.note_setup_answer(now);
    round_trip_ = std::max(round_trip_, now - silent_since_);
  }
  while (!closed()) {
    const std::optional<Reply> reply = parser_->next();
    if (!reply) break;
    if (hooks_.on_push && hooks_.on_push(*reply)) continue;
    if (sent_.empty()) {
      return close(reply->is_error() ? failure_of(*reply, "it")
                                     : outage("it sent a reply to nothing"));
    }
    silent_since_ = now;
    was_idle_ = false;
    sent_.pop().answer(*reply, {});
  }
  if (!parser_->error().empty()) return close({Errc::server, parser_->error()});
  if (state_ == State::ready) send_backlog();
  watch_silence();
}

// When the connection is given up if it has requests, or is sent a PING if it has none.
Time Connection::silence_limit() {
  if (sent_.empty()) return state_ == State::ready ? silent_since_ + keepalive_interval : never;
  // A connection that was idle is given up sooner, which leaves the caller time to use another.
  const Span timeout = sent_.front().timeout;
  return after(silent_since_,
               was_idle_ ? std::clamp(3 * round_trip_, timeout / 2, timeout) : timeout);
}

// The timer is only ever brought forward, so a busy connection seldom touches it.
void Connection::watch_silence() {
  if (const Time limit = silence_limit(); limit < timer_.time()) {
    timer_.set(limit, [this] { on_timer(); });
  }
}

void Connection::on_timer() {
  const auto self = shared_from_this();
  // The reply may be there unread, if this process or the caller that was to read it has stalled.
  const std::shared_ptr<Socket> socket = socket_;
  socket->on_ready(true, false);
  if (context_.loop.now() < silence_limit()) return watch_silence();
  if (!sent_.empty()) return close(outage("no answer in time"));
  send({"PING"}, timeout_, [](const Reply&, const Failure&) {});
}

}  // namespace REDISLOCK_NAMESPACE::detail
