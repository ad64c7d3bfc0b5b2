#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string_view>

#include "net/connection.hpp"
#include "redis/topology/replica_wait.hpp"
#include "redis/topology/restart_grace.hpp"
#include "redis/topology/subscriber.hpp"

namespace REDISLOCK_NAMESPACE::detail {

class Topology;

// One server, the connections to it, and what its INFO says. Each connection opens when it is
// needed. While the client has holds, the node stays connected and reads INFO every second, so that
// the holders soon hear of a server that has forgotten them.
//
// Destroying a Node fails its unanswered commands and wakes the waiters that listen on it. Used
// under the ClientLock.
class Node : public std::enable_shared_from_this<Node> {
 public:
  // A sentinel has no `topology`.
  Node(ConnectionContext& context, Endpoint endpoint, Topology* topology);
  ~Node();

  const Endpoint& endpoint() const noexcept { return endpoint_; }

  Connection& commands(Span timeout) { return ensure(commands_, timeout); }
  // Writes that replicas must acknowledge have their own connection, because WAIT stalls every
  // command behind it.
  Connection& acknowledged(Span timeout) { return ensure(acknowledged_, timeout); }
  Subscriber& subscriber() noexcept { return *subscriber_; }
  ReplicaWait& replicas() noexcept { return *replicas_; }

  // Closes all the connections. An address may lead to another server after a failover, and then
  // none of them must stay with the old one.
  void disconnect(const Failure& why);

  // Call before each script. If info() is old, a new one arrives ahead of the script's answer.
  void prepare_for_script(Span timeout);
  // May follow that. A new info() arrives ahead of the next answer on this connection.
  void ask_for_info_on(Connection& connection);
  const ServerInfo& info() const noexcept { return info_; }
  // Whether holds need the records of records.lua. It stays true once it is, so that each record is
  // also removed.
  bool needs_records() const noexcept { return needs_records_; }
  // Why the server must grant nothing now, if there is a reason.
  Failure bar_to_grants() const;
  // Call when a Cluster's map lists the server as a primary.
  void note_listed() noexcept { grace_.note_listed(context_.loop.now()); }

  // Counts how often a script's text has been sent to this server.
  std::uint64_t& times_sent(std::string_view sha) { return times_sent_[sha]; }

  // Call on the new primary after a failover. Users then see `disconnected` for the deposed server,
  // and `connected` when this one answers.
  void succeed(Node& deposed);

 private:
  Connection& ensure(std::shared_ptr<Connection>& connection, Span timeout);
  void on_ready();
  void on_closed(const Failure& failure);
  void announce_down(const Failure& failure);

  Failure check_server(const Reply& reply, const std::shared_ptr<Connection>& from);
  void take_info(ServerInfo info, Time asked, const Connection* from);
  void doubt_keys(Time confirm_by = never);
  void ask_for_info();
  void keep_watch();

  ConnectionContext& context_;
  const Endpoint endpoint_;
  Topology* const topology_;
  std::shared_ptr<Connection> commands_, acknowledged_;
  const std::shared_ptr<Subscriber> subscriber_;
  const std::shared_ptr<ReplicaWait> replicas_;
  Time next_dial_{};
  Time keep_backoff_until_{};  // a connection that opens before this does not reset the back-off
  Backoff dial_backoff_{{}};
  RepeatBudget::Share dial_budget_;
  bool up_ = false, down_ = false;  // both are false before the first connection
  std::map<std::string_view, std::uint64_t> times_sent_;

  ServerInfo info_;
  Time info_asked_{};      // when `info_` was asked for
  Time next_info_{};       // when it is old enough to ask again
  Span script_timeout_{};  // of the last script; zero if there has been none
  bool needs_records_ = false;
  RestartGrace grace_;
  Timer watch_timer_;
};

}  // namespace REDISLOCK_NAMESPACE::detail
