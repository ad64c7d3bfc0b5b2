#include "connection.hpp"

#include <fmt/format.h>

#include <utility>

namespace redislock::detail {

std::shared_ptr<Connection> Connection::open(Site& site, const Endpoint& endpoint, Peer peer,
                                             Span delay, Span timeout, Hooks hooks) {
  // A little less than the caller has, so that it hears which step failed.
  const Span step = timeout - timeout / 8;
  auto connection = std::make_shared<Connection>(site, endpoint, peer, step, std::move(hooks));
  connection->socket_->open(site.resolver, endpoint, delay, step);
  return connection;
}

Connection::Connection(Site& site, const Endpoint& endpoint, Peer peer, Span timeout, Hooks hooks)
    : site_(site),
      name_(endpoint.label()),
      peer_(peer),
      timeout_(timeout),
      hooks_(std::move(hooks)),
      socket_(std::make_shared<Socket>(site.reactor, static_cast<Socket::Listener&>(*this))),
      timer_(site.reactor) {}

Connection::~Connection() {
  hooks_.on_closed = nullptr;
  close(outage("the server is no longer in use"));
}

void Connection::send(Command command, Span timeout, Answer answer) {
  if (state_ == State::ready) return write(command, {std::move(answer), timeout});
  if (closed()) {
    return site_.reactor.defer([answer = std::move(answer), name = name_] {
      answer({}, outage(name + ": the connection is closed"));
    });
  }
  encode(command, held_bytes_);
  held_.push_back({std::move(answer), timeout});
}

void Connection::write(Command command, Request request) {
  encode(command, socket_->output());
  sent_.push_back(std::move(request));
  if (sent_.size() > 1) return;
  silent_since_ = site_.reactor.now();
  watch_silence();
}

void Connection::close(Failure failure) {
  if (std::exchange(state_, State::closed) == State::closed) return;
  timer_.cancel();
  socket_->close();
  failure.message = name_ + ": " + failure.message;
  site_.reactor.defer([failure = std::move(failure), sent = std::exchange(sent_, {}),
                       held = std::exchange(held_, {}), on_closed = hooks_.on_closed]() mutable {
    if (on_closed) on_closed(failure);
    failure.effect = Effect::unknown;
    for (const Request& request : sent) request.answer({}, failure);
    failure.effect = Effect::none;
    for (const Request& request : held) request.answer({}, failure);
  });
}

void Connection::on_failure(Failure failure) {
  if (was_ready_ || (site_.reached && failure.code == Errc::unavailable)) {
    return close(outage(std::move(failure.message)));
  }
  if (failure.code == Errc::unavailable && socket_->accepted()) {
    if (!site_.resolver.uses_tls()) {
      failure.message += "; if it expects TLS, use rediss://";
    } else {
      failure.code = Errc::tls;
      failure.message += state_ == State::opening ? "; if the port is plain, use redis://"
                                                  : "; it may require a TLS client certificate";
    }
  }
  close(std::move(failure));
}

void Connection::on_bytes(std::string_view bytes) {
  const auto self = shared_from_this();
  parser_.feed(bytes);
  const Time now = site_.reactor.now();
  while (!closed()) {
    const std::optional<Reply> reply = parser_.next();
    if (!reply) break;
    if (hooks_.on_push && hooks_.on_push(*reply)) continue;
    if (sent_.empty()) {
      return close(reply->is_error() ? failure_of(*reply, "it")
                                     : outage("it sent a reply to nothing"));
    }
    silent_since_ = now;
    const Answer answer = std::move(sent_.front().answer);
    sent_.pop_front();
    answer(*reply, {});
  }
  if (!parser_.error().empty()) return close({Errc::server, parser_.error()});
  watch_silence();
}

// The timer is moved only to bring it forward, so a busy connection seldom touches it.
void Connection::watch_silence() {
  if (sent_.empty()) return;
  const Time limit = after(silent_since_, sent_.front().timeout);
  if (limit < timer_.time()) timer_.set(limit, [this] { check_silence(); });
}

void Connection::check_silence() {
  const auto self = shared_from_this();
  // The reply may be there, unread, if this process or the caller that was to read it has stalled.
  socket_->on_ready(true, false);
  if (sent_.empty()) return;
  if (site_.reactor.now() < after(silent_since_, sent_.front().timeout)) return watch_silence();
  close(outage("no answer in time"));
}

// ---- The greeting ----

CredentialSource& Connection::credentials() const noexcept {
  return peer_ == Peer::sentinel ? site_.sentinel_credentials : site_.credentials;
}

void Connection::on_open() {
  state_ = State::greeting;
  authenticate(credentials().refreshes());
}

void Connection::authenticate(bool may_retry) {
  timer_.set(after(site_.reactor.now(), timeout_),
             [this] { close(outage("refreshing the credentials took too long")); });
  credentials().fetch([this, weak = weak_from_this(), may_retry](const Credentials& fetched,
                                                                 const Failure& failure) {
    const auto self = weak.lock();
    if (!self || closed()) return;
    timer_.cancel();
    if (failure) return close(failure);
    if (fetched.username.empty() && fetched.password.empty()) return greet();
    send_auth(fetched, [this, may_retry](const Failure& refusal) {
      if (!refusal) return greet();
      may_retry&& refusal.code == Errc::denied ? authenticate(false) : close(refusal);
    });
  });
}

void Connection::send_auth(const Credentials& credentials,
                           std::function<void(const Failure&)> done) {
  const auto then = [done = std::move(done)](const Reply& reply) {
    if (!reply.is_error()) return done({});
    if (failure_of(reply, {}).transient) return done(outage("it takes no new client now"));
    // The reply itself is not passed on, because some servers repeat the arguments in it.
    done({Errc::denied, reply.error_code() == "WRONGPASS"
                            ? "it refused the user name or password (WRONGPASS)"
                            : "it refused AUTH; it may have no password set"});
  };
  if (credentials.username.empty()) return ask({"AUTH", credentials.password}, then);
  ask({"AUTH", credentials.username, credentials.password}, then);
}

void Connection::greet() {
  if (peer_ == Peer::data && site_.url.db != 0) {
    ask({"SELECT", std::to_string(site_.url.db)}, [this](const Reply& reply) {
      if (!reply.is_error()) return;
      Failure failure = failure_of(reply, fmt::format("asked for database {}, it", site_.url.db));
      if (failure.code == Errc::server) failure.code = Errc::invalid_argument;
      close(std::move(failure));
    });
  }
  if (peer_ == Peer::data && site_.url.kind == Url::Kind::sentinel) {
    ask({"ROLE"}, [this](const Reply& reply) {
      if (!reply.is_error() && reply[0].text != "master") close(outage("it is not a primary now"));
    });
  }
  // Other errors, such as LOADING, are left for the commands to meet.
  ask({"PING"}, [this](const Reply& reply) {
    const std::string_view code = reply.error_code();
    const bool turned_away =
        code == "NOAUTH" || code == "DENIED" || reply.text.starts_with("ERR max");
    turned_away ? close(failure_of(reply, "it")) : become_ready();
  });
}

// `then` runs only if there is a reply, and so while this connection lives.
void Connection::ask(Command command, std::function<void(const Reply&)> then) {
  write(command, {[then = std::move(then)](const Reply& reply, const Failure& failure) {
                    if (!failure) then(reply);
                  },
                  timeout_});
}

void Connection::become_ready() {
  state_ = State::ready;
  was_ready_ = site_.reached = true;
  credentials().add(weak_from_this());
  socket_->output() += std::exchange(held_bytes_, {});
  sent_ = std::exchange(held_, {});
  if (hooks_.on_ready) hooks_.on_ready();
}

void Connection::reauthenticate(const Credentials& credentials) {
  if (closed()) return;
  // A subscribed connection accepts no AUTH.
  if (hooks_.on_push) return close(outage("its credentials were replaced"));
  send_auth(credentials, [this](const Failure& refusal) {
    if (!refusal) return;
    site_.notices.announce({.kind = Event::Kind::warning,
                            .error = make_error_code(refusal.code),
                            .message = name_ + ": after a refresh, " + refusal.message});
  });
}

}  // namespace redislock::detail
