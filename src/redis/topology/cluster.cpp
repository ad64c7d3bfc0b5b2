#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "redis/topology/topology.hpp"
#include "redislock/detail/store/key_names.hpp"

namespace REDISLOCK_NAMESPACE::detail {
namespace {

// Routes by slot. The map is read at first use, and again after a redirect or a failure. Wake-ups
// stay within a shard, and an uncontended lock sends nothing between the nodes.
class Cluster final : public Topology {
 public:
  explicit Cluster(ConnectionContext& context)
      : context_(context), next_node_timer_(context.loop), timer_(context.loop) {}

  std::shared_ptr<Node> node_for(std::string_view key) override {
    Node* owner = owners_[slot_of(key)];
    return owner != nullptr ? owner->shared_from_this() : nullptr;
  }

  std::vector<std::shared_ptr<Node>> primaries() override {
    std::vector<std::shared_ptr<Node>> all;
    const std::set<Node*> owning(owners_.begin(), owners_.end());
    for (const auto& [label, node] : nodes_) {
      if (owning.contains(node.get())) all.push_back(node);
    }
    return all;
  }

  void discover(Span timeout, std::function<void(const Failure&)> done) override {
    for (const Endpoint& seed : context_.url.endpoints) node_at(seed);
    std::vector<std::weak_ptr<Node>> all;
    all.reserve(nodes_.size());
    for (const auto& [label, node] : nodes_) all.push_back(node);
    // Any one node may have a stale view, so each round starts with another.
    std::rotate(all.begin(), all.begin() + static_cast<std::ptrdiff_t>(rounds_++ % all.size()),
                all.end());
    // While calls keep failing, the map is read less and less often.
    const Time now = context_.loop.now();
    if (now - next_refresh_ > longest_refresh_interval) refresh_backoff_.reset();
    refresh_backoff_.set_ceiling(std::min(timeout / 2, longest_refresh_interval));
    next_refresh_ = now + refresh_backoff_.next(refresh_interval);
    if (done) awaiting_map_.push_back(std::move(done));
    if (!round_.nodes.empty()) return;  // the call joins the round that is under way
    round_.nodes = std::move(all);
    round_.timeout = timeout;
    ask_next_node();
  }

  void suspect(Span timeout) override {
    if (timer_.time() == never)
      timer_.set(next_refresh_, [this, timeout] { discover(timeout, nullptr); });
  }

  // Most primaries must still name the node as the owner of its slots. They go on doing so for a
  // node timeout after it was cut off, so a replica that they list and that answers may yet take
  // over.
  void verify_primary(Node& node, Span timeout, ReplicaWait::StillPrimary done) override {
    suspect(timeout);
    const auto slot = std::find(owners_.begin(), owners_.end(), &node) - owners_.begin();
    const auto all = primaries();
    const auto votes_needed = std::make_shared<std::size_t>(all.size() / 2 + 1);
    for (const auto& voter : all) {
      voter->commands(timeout).send(
          {"CLUSTER", "SLOTS"}, timeout,
          [this, slot, votes_needed, timeout, done, owner = node.endpoint(),
           from = voter->endpoint()](const Reply& map, const Failure& /*failure*/) {
            for (const Reply& range : map.elements) {
              if (slot < range[0].integer || slot > range[1].integer) continue;
              if (endpoint_of(range[2], from) != owner || *votes_needed == 0) return;
              if (--*votes_needed == 0) count_replicas_that_answer(range, from, timeout, done);
            }
          },
          Connection::Priority::urgent);
    }
  }

  // "MOVED slot host:port". An empty host means that of the sender.
  std::shared_ptr<Node> follow(const Reply& redirect, const Endpoint& from, Span timeout) override {
    const std::vector<std::string_view> words = split(redirect.text, ' ');
    const std::size_t colon = words.back().rfind(':');
    if (words.size() != 3 || colon == std::string_view::npos) return nullptr;
    const std::uint64_t slot = parse_number(words[1]).value_or(slot_count);
    const std::uint64_t port = parse_number(words[2].substr(colon + 1)).value_or(0);
    if (slot >= slot_count || words[2].starts_with(unknown_host)) return nullptr;
    Node& target = node_at(endpoint_of(words[2].substr(0, colon), port, from));
    if (words[0] == "MOVED") {
      owners_[slot] = &target;
      suspect(timeout);
    }
    return target.shared_from_this();
  }

 private:
  static constexpr Span refresh_interval = millis(100), longest_refresh_interval = millis(500);
  // A node says this of a peer whose address it does not know. That peer need not be the sender.
  // The locks in its slots are unavailable until it has a name.
  static constexpr std::string_view unknown_host = "?";

  // A round asks the nodes in turn for the map, until one gives a usable answer. A silent one is
  // given only a short time before the next is asked too.
  struct Round {
    std::uint64_t number = 0;
    std::vector<std::weak_ptr<Node>> nodes{};  // empty until it begins
    std::size_t asked = 0, failed = 0;
    Span timeout{};
    Failure failure{};
  };

  void ask_next_node() {
    if (round_.asked == round_.nodes.size()) return;
    // Nodes are dropped only by a read() that succeeds, which ends the round.
    const auto node = round_.nodes[round_.asked++].lock();
    const auto on_answer = [this, number = round_.number, from = node->endpoint()](
                               const Reply& map, Failure failure) {
      if (number != round_.number) return;
      if (!failure) failure = read(map, from);
      if (!failure) return end_round({});
      add_failure(round_.failure, failure);
      ++round_.failed == round_.nodes.size() ? end_round(Failure(round_.failure)) : ask_next_node();
    };
    Connection& connection = node->commands(round_.timeout);
    connection.send({"CLUSTER", "SLOTS"}, round_.timeout, on_answer, Connection::Priority::urgent);
    next_node_timer_.set(context_.loop.now() + std::min(round_.timeout / 8, millis(250)),
                         [this] { ask_next_node(); });
  }

  void end_round(const Failure& failure) {
    round_ = {.number = round_.number + 1};
    next_node_timer_.cancel();
    for (const auto& done : std::exchange(awaiting_map_, {})) done(failure);
  }

  static Endpoint endpoint_of(std::string_view host, std::uint64_t port, const Endpoint& from) {
    return {host.empty() ? from.host : std::string(host), static_cast<std::uint16_t>(port)};
  }

  static Endpoint endpoint_of(const Reply& listed, const Endpoint& from) {
    return endpoint_of(listed[0].text, static_cast<std::uint64_t>(listed[1].integer), from);
  }

  // A range of CLUSTER SLOTS has its first and last slot, its primary, and then the replicas that
  // the Cluster has not marked as failed.
  void count_replicas_that_answer(const Reply& range, const Endpoint& from, Span timeout,
                                  const ReplicaWait::StillPrimary& done) {
    constexpr std::size_t first_replica = 3;
    if (range.elements.size() <= first_replica) return done(0);
    struct Tally {
      std::size_t unanswered, promotable = 0;
    };
    const auto tally = std::make_shared<Tally>(Tally{range.elements.size() - first_replica});
    const Span limit = std::min(timeout, millis(1'000));
    std::erase_if(replica_probes_, [](const auto& probe) { return probe->closed(); });
    for (std::size_t i = first_replica; i < range.elements.size(); ++i) {
      Connection& probe = *replica_probes_.emplace_back(std::make_shared<Connection>(
          context_, endpoint_of(range[i], from), limit, Connection::Hooks()));
      probe.send({"PING"}, limit,
                 [&probe, tally, done](const Reply& reply, const Failure& failure) {
                   if (!failure) probe.close(outage("the probe is over"));
                   // A replica that is still loading its data cannot be promoted.
                   if (failure.code != Errc::unavailable && reply.error_code() != "LOADING")
                     ++tally->promotable;
                   if (--tally->unanswered == 0) done(tally->promotable);
                 });
    }
  }

  Node& node_at(const Endpoint& endpoint) {
    std::shared_ptr<Node>& node = nodes_[endpoint.address()];
    if (!node) node = std::make_shared<Node>(context_, endpoint, this);
    return *node;
  }

  Failure read(const Reply& reply, const Endpoint& from) {
    if (reply.text.find("cluster support disabled") != std::string::npos) {
      return {Errc::invalid_argument, from.address() + " is not a Cluster node; use " +
                                          context_.url.scheme_for(Url::Kind::single)};
    }
    if (reply.is_error()) return failure_of(reply, from.address());
    if (reply.elements.empty())
      return outage(from.address() + ": the Cluster has no slots assigned");
    const std::vector<Node*> former_owners = owners_;
    for (const Reply& range : reply.elements) {
      const auto first = static_cast<std::size_t>(range[0].integer);
      const auto last = static_cast<std::size_t>(range[1].integer);
      if (first > last || last >= slot_count || range[2][0].text == unknown_host) continue;
      Node& owner = node_at(endpoint_of(range[2], from));
      owner.note_listed();
      std::fill_n(&owners_[first], last - first + 1, &owner);
    }
    doubt_moved_keys(former_owners);
    drop_deposed();
    return {};
  }

  // A slot's new owner may be a replica that was promoted without all the keys.
  void doubt_moved_keys(const std::vector<Node*>& former_owners) const {
    if (former_owners == owners_ || owning_.empty()) return;
    context_.events.doubt({[&](std::string_view key) {
      const std::size_t slot = slot_of(key);
      return former_owners[slot] != owners_[slot];
    }});
  }

  // Drops the nodes that have lost all their slots, which sends their waiters and unanswered calls
  // to the new owners. A node that has never owned a slot stays: it is a seed, or is importing its
  // first.
  void drop_deposed() {
    const std::set<Node*> owning(owners_.begin(), owners_.end());
    std::erase_if(nodes_, [&](const auto& entry) {
      return owning_.contains(entry.second.get()) && !owning.contains(entry.second.get());
    });
    owning_ = owning;
  }

  ConnectionContext& context_;
  std::map<std::string, std::shared_ptr<Node>> nodes_;
  std::vector<Node*> owners_ = std::vector<Node*>(slot_count);
  std::set<Node*> owning_;  // as of the last map
  std::vector<std::shared_ptr<Connection>> replica_probes_;
  Round round_;
  std::vector<std::function<void(const Failure&)>> awaiting_map_;
  std::size_t rounds_ = 0;
  Time next_refresh_{};
  Backoff refresh_backoff_{{}};
  Timer next_node_timer_, timer_;
};

}  // namespace

std::unique_ptr<Topology> cluster(ConnectionContext& context) {
  return std::make_unique<Cluster>(context);
}

}  // namespace REDISLOCK_NAMESPACE::detail
