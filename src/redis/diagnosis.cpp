#include "redis/diagnosis.hpp"

#include <map>
#include <string>
#include <utility>

#include "redis/protections.hpp"

namespace REDISLOCK_NAMESPACE::detail {
namespace {

// Other servers also give a `redis_version`: the release of Redis that they imitate.
std::string software_of(const std::map<std::string, std::string>& info) {
  static constexpr std::pair<const char*, const char*> names[] = {
      {"valkey_version", "Valkey "},   {"dragonfly_version", "Dragonfly "},
      {"garnet_version", "Garnet "},   {"kvrocks_version", "Kvrocks "},
      {"memurai_version", "Memurai "}, {"redis_version", "Redis "}};
  for (const auto& [field, name] : names) {
    if (const auto found = info.find(field); found != info.end()) return name + found->second;
  }
  return {};
}

class Examination : public std::enable_shared_from_this<Examination> {
 public:
  Examination(ConnectionContext& context, const Call& probe, std::string channel,
              Store::Diagnosed done)
      : context_(context), probe_(probe), channel_(std::move(channel)), done_(std::move(done)) {}

  void start(const std::vector<std::shared_ptr<Node>>& nodes) {
    for (const auto& node : nodes) {
      reports_.push_back({.address = node->endpoint().address()});
      facts_.emplace_back();
      examine_one(reports_.size() - 1, node->endpoint());
    }
  }

 private:
  using Reader = std::function<void(const Reply&, ServerReport&)>;

  // What the protections of one server follow from.
  struct Facts {
    ServerInfo info{};
    std::optional<Error> wait_refusal{};
  };

  struct Link {
    std::size_t server;
    Connection* connection;
    bool is_optional;  // if it breaks, that counts as a refusal of its command
  };

  // A redirect shows that the command was allowed, since ACLs are checked first.
  static Reader refusal_into(std::optional<Error> ServerReport::*field) {
    return [field](const Reply& reply, ServerReport& report) {
      const std::string_view code = reply.error_code();
      if (code.empty() || code == "MOVED" || code == "ASK" || report.*field) return;
      report.*field = failure_of(reply, report.address).error();
    };
  }

  Connection& connect(const Endpoint& endpoint) {
    return *connections_.emplace_back(
        std::make_shared<Connection>(context_, endpoint, probe_.timeout, Connection::Hooks()));
  }

  void examine_one(std::size_t server, const Endpoint& endpoint) {
    const Link link{server, &connect(endpoint), false};
    ask(link, {"PING"}, [this, link, endpoint](const Reply&, ServerReport&) {
      // The connection is open and idle now.
      ask(link, {"PING"},
          [this, link, endpoint, sent = context_.loop.now()](const Reply&, ServerReport& timed) {
            timed.round_trip = context_.loop.now() - sent;
            ask(link, {"EVAL", "return redis.call('GET', KEYS[1])", "1", probe_.claim->key().text},
                refusal_into(&ServerReport::scripting));
            try_optional_commands(link.server, endpoint);
          });
    });
  }

  // Some proxies hang up on a command that they do not know, so each check has its own connection.
  void try_optional_commands(std::size_t server, const Endpoint& endpoint) {
    const auto new_link = [&] { return Link{server, &connect(endpoint), true}; };
    ask(new_link(), {"INFO"}, [this, server](const Reply& info, ServerReport& report) {
      if (info.is_error()) return;
      facts_[server].info = ServerInfo::parse(info.text);
      for_each_info_field(info.text, [&report](std::string_view name, std::string_view value) {
        report.info.emplace(name, value);
      });
      report.software = software_of(report.info);
    });
    ask(new_link(), {"WAIT", "0", "1"}, [this, server](const Reply& reply, ServerReport& report) {
      if (reply.is_error()) facts_[server].wait_refusal = failure_of(reply, report.address).error();
    });
    ask(new_link(), {"CONFIG", "GET", "appendfsync"}, [](const Reply& reply, ServerReport& report) {
      if (!reply[1].text.empty()) report.info["appendfsync"] = reply[1].text;
    });
    const bool sharded = context_.url.kind == Url::Kind::cluster;
    const Link pubsub = new_link();
    ask(pubsub, {sharded ? "SPUBLISH" : "PUBLISH", channel_, ""},
        refusal_into(&ServerReport::pubsub));
    ask(pubsub, {sharded ? "SSUBSCRIBE" : "SUBSCRIBE", channel_},
        refusal_into(&ServerReport::pubsub));
  }

  void ask(const Link& link, const Command& command, Reader reader) {
    ++unanswered_;
    link.connection->send(
        command, probe_.timeout,
        [this, self = shared_from_this(), link, reader = std::move(reader)](
            const Reply& reply, const Failure& failure) {
          ServerReport& report = reports_[link.server];
          if (!failure) {
            reader(reply, report);
          } else if (link.is_optional) {
            reader({.type = Reply::Type::error, .text = "nothing, and the connection ended"},
                   report);
          } else {
            report.unreachable = failure.error();
          }
          if (--unanswered_ == 0) finish();
        });
  }

  void finish() {
    const Safeguards& url = context_.url.safeguards;
    for (std::size_t i = 0; i < reports_.size(); ++i) {
      const auto& [info, wait_refusal] = facts_[i];
      reports_[i].required_replicas =
          url.replicas.value_or(wait_refusal ? 0 : info.online_replicas);
      reports_[i].against_restart = against_restart(url, info);
      reports_[i].against_failover = against_failover(url, info, wait_refusal);
      reports_[i].against_eviction = against_eviction(url, info);
    }
    done_(std::move(reports_), {});
  }

  ConnectionContext& context_;
  const Call probe_;
  const std::string channel_;
  const Store::Diagnosed done_;
  std::vector<ServerReport> reports_;
  std::vector<Facts> facts_;  // one for each report
  std::vector<std::shared_ptr<Connection>> connections_;
  std::size_t unanswered_ = 0;
};

}  // namespace

void examine(ConnectionContext& context, const std::vector<std::shared_ptr<Node>>& nodes,
             const Call& probe, const std::string& channel, Store::Diagnosed done) {
  if (nodes.empty()) return done({}, outage("no primary is known"));
  std::make_shared<Examination>(context, probe, channel, std::move(done))->start(nodes);
}

}  // namespace REDISLOCK_NAMESPACE::detail
