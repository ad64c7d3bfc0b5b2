#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "redislock/detail/store.hpp"
#include "topology.hpp"

namespace redislock::detail {

struct Script {
  std::string_view sha, text;
};

// The Lua script for one Call, on its way to whichever server has the key: through NOSCRIPT,
// redirects and TRYAGAIN, then past the replicas. Used inside a Section.
class ScriptCall : public std::enable_shared_from_this<ScriptCall> {
 public:
  // `wake_channel` is the client's; on a Cluster four letters are added for the key's slot.
  ScriptCall(Site& site, Topology& topology, const std::string& wake_channel, Call call,
             Store::Done done);

  void start();

 private:
  void send(Node& node);
  void receive(const Reply& reply, const Failure& failure);
  void receive_error(const Reply& error, Node& node);
  Outcome read(const Reply& reply, Node& node);
  Outcome read_refusal(const Reply& reply, Node& node);
  void fail(Failure failure);

  bool sharded() const noexcept { return site_.url.kind == Url::Kind::cluster; }
  bool needs_replicas() const noexcept;
  bool uses_queue() const noexcept;
  void listen_for_turn(Node& node, const std::string& channel) const;
  std::string wake_channel() const;
  std::string queue_entry(const std::string& channel) const;
  std::string spring_channel() const;

  Site& site_;
  Topology& topology_;
  const std::string& wake_channel_;
  const Call call_;
  const Store::Done done_;
  std::weak_ptr<Node> node_;
  int redirects_ = 0;
  bool by_text_ = false;        // the server does not know the script
  bool asking_ = false;         // the key's slot is on its way to this server
  bool without_queue_ = false;  // the helper keys are not to be had
  bool joins_ = false;          // the last request carried a queue entry
  bool reconnected_ = false;
};

}  // namespace redislock::detail
