#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "connection.hpp"
#include "subscriber.hpp"

namespace redislock::detail {

// The `name:value` lines of an INFO reply.
std::map<std::string, std::string> parse_info(std::string_view text);

// One server, and the connections to it, each opened when it is needed. Destroying it fails what is
// unanswered and wakes those who listen. Used inside a Section.
class Node : public std::enable_shared_from_this<Node> {
 public:
  Node(Site& site, Endpoint endpoint, Connection::Peer peer = Connection::Peer::data);
  ~Node();

  const Endpoint& endpoint() const noexcept { return endpoint_; }

  Connection& commands(Span timeout) { return ensure(commands_, timeout); }
  // For writes that replicas must acknowledge, because WAIT stalls all that is behind it.
  Connection& acknowledged(Span timeout) { return ensure(acknowledged_, timeout); }
  Subscriber& subscriber() noexcept { return *subscriber_; }

  // Call from the answer to a write on acknowledged(). Writes that finish together share one WAIT.
  void await_replicas(Span timeout, std::function<void(const Failure&)> done);

  // Announces a failover as the end of one connection and, in time, the start of another.
  void succeed(Node& deposed) {
    deposed.on_closed(outage(deposed.endpoint_.label() + ": it is no longer the primary"));
    down_ = deposed.down_;
  }

 private:
  using Acknowledgements = std::vector<std::function<void(const Failure&)>>;

  Connection& ensure(std::shared_ptr<Connection>& connection, Span timeout);
  void on_ready();
  void on_closed(const Failure& failure);
  void check_server(Connection& connection, const Reply& info);
  void send_wait(Span timeout);

  Site& site_;
  const Endpoint endpoint_;
  const Connection::Peer peer_;
  std::shared_ptr<Connection> commands_, acknowledged_;
  const std::shared_ptr<Subscriber> subscriber_;
  Time next_connect_{};
  bool up_ = false, down_ = false;  // neither before the first connection
  bool checked_ = false;
  Acknowledgements unacknowledged_;  // for the next WAIT
  bool waiting_ = false;
};

}  // namespace redislock::detail
