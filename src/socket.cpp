#include "socket.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <array>
#include <cerrno>
#include <system_error>

namespace redislock::detail {
namespace {

std::string errno_text(int error) { return std::generic_category().message(error); }

void enable(int fd, int level, int option) noexcept {
  const int on = 1;
  setsockopt(fd, level, option, &on, sizeof on);
}

}  // namespace

void Socket::open(Resolver& resolver, const Endpoint& endpoint, Span delay, Span timeout) {
  timeout_ = timeout;
  timer_.set(after(reactor_.now(), delay), [this, &resolver, endpoint] {
    timer_.set(after(reactor_.now(), timeout_),
               [this] { fail(outage("no answer from DNS in time")); });
    resolver.resolve(endpoint, [weak = weak_from_this()](const Resolver::Route& route) {
      const auto self = weak.lock();
      if (!self || self->listener_ == nullptr) return false;
      self->route_ = route;
      self->state_ = State::connecting;
      route.failure ? self->fail(route.failure) : self->connect_next();
      return true;
    });
  });
}

void Socket::connect_next() {
  drop_descriptor();
  while (tried_ < route_.addresses.size()) {
    const auto share = static_cast<Span::rep>(std::min<std::size_t>(route_.addresses.size(), 4));
    const Resolver::Address& address = route_.addresses[tried_++];
    auto fd = std::make_shared<Descriptor>(
        ::socket(address.storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    const auto* target = reinterpret_cast<const sockaddr*>(&address.storage);
    if (*fd && (connect(fd->get(), target, address.size) == 0 || errno == EINPROGRESS) &&
        reactor_.watch(shared_from_this(), fd)) {
      fd_ = std::move(fd);
      timer_.set(after(reactor_.now(), timeout_ / share), [this] {
        last_refusal_ = outage("cannot connect: no answer in time");
        connect_next();
      });
      return;
    }
    // EAGAIN is a Unix socket with a full backlog.
    const int error = errno;
    last_refusal_ = {Errc::unavailable, "cannot connect: " + errno_text(error),
                     last_refusal_.transient || error == EAGAIN};
  }
  fail(last_refusal_);
}

void Socket::on_connected() {
  int error = 0;
  socklen_t size = sizeof error;
  getsockopt(fd_->get(), SOL_SOCKET, SO_ERROR, &error, &size);
  if (error != 0) {
    last_refusal_ = {Errc::unavailable, "cannot connect: " + errno_text(error),
                     last_refusal_.transient};
    return connect_next();
  }
  enable(fd_->get(), IPPROTO_TCP, TCP_NODELAY);
  enable(fd_->get(), SOL_SOCKET, SO_KEEPALIVE);
  reactor_.want_writable(*this, false);
  if (!route_.tls) {
    state_ = State::open;
    timer_.cancel();
    return listener_->on_open();
  }
  state_ = State::securing;
  timer_.set(after(reactor_.now(), timeout_), [this] { broken("no answer in time"); });
  tls_ = route_.tls->begin(route_.server_name);
  decrypt({});
}

void Socket::on_ready(bool readable, bool writable) {
  if (state_ == State::connecting) return on_connected();
  if (readable) read();
  if (writable) flush();
}

void Socket::read() {
  std::array<char, 65'536> buffer;
  const ssize_t size = recv(fd_->get(), buffer.data(), sizeof buffer, 0);
  if (size == 0) return broken("the server closed the connection");
  if (size < 0)
    return errno == EAGAIN ? void() : broken("the connection broke: " + errno_text(errno));
  const std::string_view bytes(buffer.data(), static_cast<std::size_t>(size));
  tls_ ? decrypt(bytes) : listener_->on_bytes(bytes);
}

void Socket::decrypt(std::string_view wire) {
  std::string plain;
  const std::string error = tls_->receive(wire, plain, wire_);
  if (!error.empty()) {
    return fail(
        {Errc::tls,
         (state_ == State::securing ? "the TLS handshake failed: " : "TLS failed: ") + error});
  }
  if (!wire_.empty()) reactor_.flush_soon(shared_from_this());
  if (state_ == State::securing && tls_->established()) {
    state_ = State::open;
    timer_.cancel();
    listener_->on_open();
  }
  if (!plain.empty() && listener_ != nullptr) listener_->on_bytes(plain);
}

std::string& Socket::output() {
  reactor_.flush_soon(shared_from_this());
  return tls_ ? plain_ : wire_;
}

void Socket::flush() {
  if (!fd_) return;
  if (!plain_.empty()) {
    tls_->encrypt(plain_, wire_);
    plain_.clear();
  }
  if (written_ < wire_.size()) {
    const ssize_t size = send(fd_->get(), &wire_[written_], wire_.size() - written_, MSG_NOSIGNAL);
    if (size < 0 && errno != EAGAIN) {
      const int error = errno;
      read();  // the server's last words name the cause better
      return broken("the connection broke: " + errno_text(error));
    }
    if (size > 0) written_ += static_cast<std::size_t>(size);
  }
  if (written_ >= wire_.size() - written_) wire_.erase(0, std::exchange(written_, 0));
  reactor_.want_writable(*this, !wire_.empty());
}

void Socket::drop_descriptor() noexcept {
  if (!fd_) return;
  // Unlike close, this reaches the server even while the child of a fork has a copy.
  shutdown(fd_->get(), SHUT_RDWR);
  fd_ = nullptr;
  reactor_.unwatch(*this);
}

void Socket::close() noexcept {
  listener_ = nullptr;
  timer_.cancel();
  drop_descriptor();
}

void Socket::broken(const std::string& why) {
  fail({Errc::unavailable, state_ == State::securing ? "in the TLS handshake, " + why : why});
}

void Socket::fail(Failure failure) {
  const auto self = shared_from_this();
  Listener* listener = listener_;
  close();
  if (listener != nullptr) listener->on_failure(std::move(failure));
}

}  // namespace redislock::detail
