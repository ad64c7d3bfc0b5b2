#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <string>

#include "redis/topology/sentinel_vote.hpp"
#include "redis/topology/topology.hpp"

namespace REDISLOCK_NAMESPACE::detail {
namespace {

// Finds the primary through sentinels. It keeps asking all of them even while all is well, because
// a deposed primary can go on answering for seconds. While no sentinel answers, the last known
// primary is used. A new client first hears all the sentinels: it waits up to 250 ms for those that
// are silent, or 50 ms once a majority has answered.
class Sentinels final : public Topology {
 public:
  explicit Sentinels(ConnectionContext& context)
      : context_(context), poll_timer_(context.loop), first_vote_timer_(context.loop) {
    for (const Endpoint& endpoint : context.url.endpoints) {
      sentinels_.push_back({std::make_shared<Node>(context, endpoint, nullptr)});
    }
  }

  std::shared_ptr<Node> node_for(std::string_view /*key*/) override { return primary_; }
  std::vector<std::shared_ptr<Node>> primaries() override { return {primary_}; }

  void discover(Span timeout, std::function<void(const Failure&)> done) override {
    if (primary_) return context_.loop.defer([done = std::move(done)] { done({}); });
    awaiting_primary_.push_back(std::move(done));
    if (awaiting_primary_.size() > 1) return;
    timeout_ = timeout;
    failure_ = {};
    ask_all();
  }

  void suspect(Span timeout) override {
    const Time now = context_.loop.now();
    if (now >= outage_.forgotten_at) outage_.first_failure = now;
    outage_.last_failure = now;
    // The next request may need its whole timeout to fail.
    outage_.forgotten_at = after(now + answer_life, timeout);
  }

  void verify_primary(Node& node, Span /*timeout*/, ReplicaWait::StillPrimary done) override {
    const auto vouches = [&, now = context_.loop.now()](const Sentinel& sentinel) {
      return now < sentinel.answered + 3 * poll_interval && sentinel.reaches_primary &&
             sentinel.view.primary == node.endpoint();
    };
    const auto vouchers = std::count_if(sentinels_.begin(), sentinels_.end(), vouches);
    if (is_majority(static_cast<std::size_t>(vouchers)) && failover_leader() == nullptr) done(0);
  }

  // A failover may have begun after the sentinels answered, and taken the replica away before the
  // primary did. Only their next answers tell that from a replica that is down.
  void note_first_count(std::size_t replicas) override {
    const auto lists_more = [&](const Sentinel& sentinel) { return sentinel.replicas > replicas; };
    if (has_moved_ || std::none_of(sentinels_.begin(), sentinels_.end(), lists_more)) return;
    count_in_doubt_since_ = context_.loop.now();
    ask_all();
  }

  Failure bar_to_grants() const override {
    if (count_in_doubt_since_ == never) return {};
    Failure bar = outage(primary_->endpoint().address() +
                         " misses a replica, and too few sentinels have confirmed that it is still "
                         "the primary");
    const Time now = context_.loop.now();
    bar.waited_for_start =
        now < count_in_doubt_since_ + ReplicaCount::settling_time + 3 * poll_interval;
    if (bar.waited_for_start) bar.grants_resume = now + millis(20);  // it is then asked again
    return bar;
  }

 private:
  static constexpr Span poll_interval = millis(300);
  // How long a sentinel's answer counts as its vote.
  static constexpr Span answer_life = millis(3'000);
  // How long requests must go on failing before the primary can lose a tie. A single failure may
  // only be a connection that was reset.
  static constexpr Span lasting_outage = millis(1'000);

  struct Sentinel {
    std::shared_ptr<Node> node;
    bool in_flight = false;
    bool refuses_details = false;  // an ACL withholds SENTINEL MASTER
    // The rest is its last answer.
    Time asked{}, answered{};
    SentinelView view{};
    bool reaches_primary = true;
    std::size_t replicas = 0;
    bool replaces_primary = false;  // it is promoting a replica, and does not name that one yet
  };

  // The latest series of failed requests to the primary.
  struct Outage {
    Time first_failure{}, last_failure{}, forgotten_at{};
  };

  bool is_majority(std::size_t count) const noexcept { return 2 * count > sentinels_.size(); }
  bool has_vote(const Sentinel& sentinel) const noexcept {
    return sentinel.answered > Time() && context_.loop.now() < sentinel.answered + answer_life;
  }
  // Null unless a sentinel is replacing the present primary.
  const Sentinel* failover_leader() const {
    const auto found = std::ranges::find_if(sentinels_, [this](const Sentinel& sentinel) {
      return has_vote(sentinel) && sentinel.replaces_primary &&
             sentinel.view.primary == primary_->endpoint();
    });
    return found != sentinels_.end() ? &*found : nullptr;
  }

  void poll() {
    poll_timer_.set(context_.loop.now() + poll_interval, [this] {
      poll();
      ask_all();
    });
  }

  void ask_all() {
    for (Sentinel& sentinel : sentinels_) {
      if (!std::exchange(sentinel.in_flight, true)) ask(sentinel);
    }
  }

  // SENTINEL MASTER has the epoch, but names the old primary until a failover has quite ended. It
  // is asked first, so that a new epoch never comes with the old address.
  void ask(Sentinel& sentinel) {
    const std::string& name = context_.url.primary_name;
    const Span timeout = primary_ ? std::min(timeout_, millis(1'000)) : timeout_;
    Connection& connection = sentinel.node->commands(timeout);
    const auto details = std::make_shared<Reply>();
    if (!sentinel.refuses_details) {
      connection.send({"SENTINEL", "MASTER", name}, timeout,
                      [details](const Reply& reply, const Failure&) { *details = reply; });
    }
    connection.send({"SENTINEL", "GET-MASTER-ADDR-BY-NAME", name}, timeout,
                    [this, &sentinel, details, asked = context_.loop.now()](const Reply& address,
                                                                            Failure failure) {
                      sentinel.in_flight = false;
                      if (!failure) failure = read(sentinel, address, *details);
                      if (!failure) sentinel.asked = asked;
                      if (primary_) return vote();
                      if (failure) add_failure(failure_, failure);
                      plan_first_vote();
                    });
  }

  Failure read(Sentinel& sentinel, const Reply& address, const Reply& details) {
    const std::string from = sentinel.node->endpoint().address();
    if (address.text.starts_with("ERR unknown command")) {
      return {Errc::invalid_argument,
              from + " is not a sentinel; use " + context_.url.scheme_for(Url::Kind::single)};
    }
    if (address.is_error()) return failure_of(address, "the sentinel " + from);
    const std::uint64_t port = parse_number(address[1].text).value_or(0);
    if (address[0].text.empty() || port == 0 || port > 65'535) {
      return {Errc::invalid_argument, fmt::format("the sentinel {} knows no primary named {}", from,
                                                  quote(context_.url.primary_name))};
    }
    if (details.error_code() == "NOPERM") {
      sentinel.refuses_details = true;
      context_.events.warn_once(
          "epoch", "the sentinel " + from +
                       " refuses SENTINEL MASTER, so a client that starts "
                       "during a failover may use the old primary; allow +sentinel|master");
    }
    const auto field = [&details](std::string_view name) {
      for (std::size_t i = 0; i < details.elements.size(); i += 2) {
        if (details[i].text == name) return details[i + 1].text;
      }
      return std::string();
    };
    const auto number = [&field](std::string_view name) {
      return parse_number(field(name)).value_or(0);
    };
    sentinel.answered = context_.loop.now();
    sentinel.view = {{address[0].text, static_cast<std::uint16_t>(port)}, number("config-epoch")};
    const bool is_same_server = field("ip") == address[0].text && number("port") == port;
    // A sentinel pings once a second.
    sentinel.reaches_primary = !is_same_server || number("last-ok-ping-reply") < 2'500;
    sentinel.replicas = static_cast<std::size_t>(number("num-slaves"));
    sentinel.replaces_primary =
        is_same_server && field("flags").find("failover_in_progress") != std::string::npos;
    return {};
  }

  std::vector<SentinelView> answers() const {
    std::vector<SentinelView> views;
    for (const Sentinel& sentinel : sentinels_) {
      if (has_vote(sentinel)) views.push_back(sentinel.view);
    }
    return views;
  }

  // Only one sentinel may know of a failover yet, so a new client hears all that answer in time.
  void plan_first_vote() {
    const auto is_awaited = [](const Sentinel& sentinel) { return sentinel.in_flight; };
    if (std::none_of(sentinels_.begin(), sentinels_.end(), is_awaited)) return first_vote();
    const std::size_t votes = answers().size();
    if (votes == 0) return;
    const Span patience = std::min(timeout_ / 4, millis(is_majority(votes) ? 50 : 250));
    first_vote_timer_.set(std::min(first_vote_timer_.time(), context_.loop.now() + patience),
                          [this] { first_vote(); });
  }

  void first_vote() {
    first_vote_timer_.cancel();
    vote();
    const Failure failure = primary_ ? Failure() : failure_;
    for (const auto& done : std::exchange(awaiting_primary_, {})) done(failure);
  }

  void vote() {
    const bool is_failing = context_.loop.now() < outage_.forgotten_at &&
                            outage_.last_failure - outage_.first_failure >= lasting_outage;
    view_ = vote_on_primary(answers(), sentinels_.size(), view_, is_failing);
    if (!view_) return;
    if (!primary_ || primary_->endpoint() != view_->primary) move_to(view_->primary);
    // The primary may have lost a replica to the promotion before this client could count it.
    if (const Sentinel* leader = failover_leader()) primary_->replicas().expect(leader->replicas);
    if (is_count_confirmed()) count_in_doubt_since_ = never;
  }

  // A sentinel that is silent may lead a failover. The others hear of that within seconds.
  bool is_count_confirmed() const {
    const auto answers_since = [this](Time time) {
      const auto is_fresh = [time](const Sentinel& sentinel) { return sentinel.asked >= time; };
      return static_cast<std::size_t>(std::ranges::count_if(sentinels_, is_fresh));
    };
    return answers_since(count_in_doubt_since_) == sentinels_.size() ||
           is_majority(answers_since(after(count_in_doubt_since_, ReplicaCount::settling_time)));
  }

  void move_to(const Endpoint& endpoint) {
    const auto deposed = std::exchange(primary_, std::make_shared<Node>(context_, endpoint, this));
    outage_ = {};
    has_moved_ = deposed != nullptr;
    count_in_doubt_since_ = never;
    deposed ? primary_->succeed(*deposed) : poll();
  }

  ConnectionContext& context_;
  std::vector<Sentinel> sentinels_;
  std::optional<SentinelView> view_;
  std::shared_ptr<Node> primary_;
  bool has_moved_ = false;  // this client has seen a failover
  Time count_in_doubt_since_ = never;
  Span timeout_{};
  Outage outage_;
  Timer poll_timer_;
  // These are used until the first primary is known.
  std::vector<std::function<void(const Failure&)>> awaiting_primary_;
  Failure failure_;
  Timer first_vote_timer_;
};

}  // namespace

std::unique_ptr<Topology> behind_sentinels(ConnectionContext& context) {
  return std::make_unique<Sentinels>(context);
}

}  // namespace REDISLOCK_NAMESPACE::detail
