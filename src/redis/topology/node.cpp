#include "redis/topology/node.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "redis/topology/topology.hpp"

namespace REDISLOCK_NAMESPACE::detail {
namespace {

constexpr Span longest_dial_pause = millis(1'000);
constexpr Span info_interval = millis(1'000);
// An idle client still has to see a replica come, or it would not miss it after a failover.
constexpr Span idle_info_interval = millis(25'000);

}  // namespace

Node::Node(ConnectionContext& context, Endpoint endpoint, Topology* topology)
    : context_(context),
      endpoint_(std::move(endpoint)),
      topology_(topology),
      subscriber_(std::make_shared<Subscriber>(
          context, endpoint_, [this](Span timeout) -> Connection& { return commands(timeout); })),
      replicas_(std::make_shared<ReplicaWait>(context, endpoint_,
                                              [this](ReplicaWait::StillPrimary done) {
                                                if (script_timeout_ == Span::zero()) return;
                                                topology_->verify_primary(*this, script_timeout_,
                                                                          std::move(done));
                                              })),
      grace_(context.url.safeguards.restart_grace),
      watch_timer_(context.loop) {}

Node::~Node() {
  // A connection may outlive this, in the middle of its replies. No further one must reach this
  // node.
  for (Connection* connection : {commands_.get(), acknowledged_.get()}) {
    if (connection != nullptr) connection->close(outage("the server is no longer in use"));
  }
  dial_budget_.leave();
  subscriber_->wake_all();
}

// ---- Connections ----

Connection& Node::ensure(std::shared_ptr<Connection>& connection, Span timeout) {
  if (connection && !connection->closed()) return *connection;
  const Time now = context_.loop.now();
  // However many calls are waiting, a server that does not answer is dialled less and less often.
  const bool failed = connection && !connection->was_ready();
  if (failed) dial_budget_.join(context_.dials);
  const Span delay = connection ? next_dial_ - now : Span::zero();
  const bool serves_holds = script_timeout_ > Span::zero() && context_.events.has_holds();
  dial_backoff_.set_ceiling(
      std::min(timeout / 4, serves_holds ? RestartGrace::holder_dial_pause : longest_dial_pause));
  next_dial_ = after(now, delay) + millis(10) + dial_backoff_.next(dial_budget_.shortest_pause());

  Connection::Hooks hooks;
  if (topology_ != nullptr) {
    hooks.check_server = [this, &connection](const Reply& info) {
      return check_server(info, connection);
    };
    hooks.insists_on_info = !info_.run_id.empty();
  }
  hooks.on_ready = [this] { on_ready(); };
  hooks.on_closed = [weak = weak_from_this()](const Failure& failure) {
    if (const auto self = weak.lock()) self->on_closed(failure);
  };
  const auto peer = topology_ != nullptr ? Connection::Peer::data : Connection::Peer::sentinel;
  connection =
      std::make_shared<Connection>(context_, endpoint_, timeout, std::move(hooks), delay, peer);
  return *connection;
}

void Node::disconnect(const Failure& why) {
  // A demoted server accepts each new connection and then refuses its first write. The pauses
  // between dials must go on growing in that case.
  keep_backoff_until_ = context_.loop.now() + 2 * longest_dial_pause;
  for (Connection* connection : {commands_.get(), acknowledged_.get()}) {
    if (connection != nullptr) connection->close(why);
  }
  subscriber_->reconnect();
}

void Node::on_ready() {
  up_ = true;
  if (context_.loop.now() >= keep_backoff_until_) dial_backoff_.reset();
  dial_budget_.leave();
  if (!context_.url.tls.verified()) context_.events.warn_once("tls", context_.url.tls.warning());
  const bool was_down = std::exchange(down_, false);
  if (was_down)
    context_.events.announce({.kind = Event::Kind::connected, .message = endpoint_.address()});
  if (topology_ == nullptr) return;
  if (!info_.run_id.empty()) {
    if (info_.shows_replicas || context_.url.safeguards.replicas) return;
    return context_.events.warn_once(
        "replicas", endpoint_.address() +
                        " does not say whether it has replicas, so a failover can lose a lock; "
                        "give their number as replicas=N in the URL");
  }
  context_.events.warn_once(
      "info", endpoint_.address() +
                  " does not answer INFO with a run_id, so a restart, a "
                  "failover or eviction may go unnoticed and give a lock two holders");
  if (was_down) doubt_keys();  // it may be another server
}

void Node::on_closed(const Failure& failure) {
  announce_down(failure);
  if (script_timeout_ == Span::zero() || !context_.events.has_holds()) return;
  commands(script_timeout_);
  topology_->suspect(script_timeout_);
}

void Node::announce_down(const Failure& failure) {
  if (!std::exchange(up_, false) || topology_ == nullptr) return;
  down_ = true;
  context_.events.announce({.kind = Event::Kind::disconnected,
                            .error = make_error_code(failure.code),
                            .message = failure.message});
}

void Node::succeed(Node& deposed) {
  deposed.announce_down(outage(deposed.endpoint_.address() + ": it is no longer the primary"));
  down_ = deposed.down_;
  doubt_keys();
}

// ---- INFO ----

Failure Node::check_server(const Reply& reply, const std::shared_ptr<Connection>& from) {
  ServerInfo info = ServerInfo::parse(reply.is_error() ? "" : reply.text);
  const Url& url = context_.url;
  if (info.is_sentinel) {
    return {Errc::invalid_argument, "it is a sentinel; use " + url.scheme_for(Url::Kind::sentinel)};
  }
  if (url.kind == Url::Kind::quorum && !info.run_id.empty()) {
    const std::string name = endpoint_.address();
    const std::string& first =
        context_.addresses_by_run_id.try_emplace(info.run_id, name).first->second;
    if (first != name) {
      return {Errc::invalid_argument, "it is listed twice in the quorum, also as " + first};
    }
  }
  // A server that is busy with a script would otherwise be used without a look at its run id.
  if (reply.is_error()) {
    const Failure failure = failure_of(reply, "it");
    return failure.transient ? failure : Failure();
  }
  const bool is_loading = info.is_loading;
  if (is_loading) grace_.note_loading();
  // INFO shows whether a server has loaded its append-only file only after the loading. So the INFO
  // of a server that is loading is used only if an earlier one showed that it has no such file.
  if (!is_loading || (!info_.run_id.empty() && !info_.has_append_only_file))
    take_info(std::move(info), context_.loop.now(), from.get());
  if (is_loading) return outage("it is LOADING its data");
  return {};
}

void Node::take_info(ServerInfo info, Time asked, const Connection* from) {
  using Change = RestartGrace::Change;
  const Time now = context_.loop.now();
  const bool is_first = info_asked_ == Time();
  const Change change = grace_.observe(info_, info_asked_, info, now, context_.longest_lease);
  const bool is_other_server = !is_first && info.run_id != info_.run_id;
  info_ = std::move(info);
  info_asked_ = asked;
  next_info_ = asked + info_interval;
  watch_timer_.set(next_info_, [this] { keep_watch(); });
  replicas_->note_info(info_, change != Change::none || info_.is_replica);
  if (is_first && info_.shows_replicas && !context_.url.safeguards.replicas) {
    topology_->note_first_count(info_.online_replicas);
  }

  if (is_other_server) {
    times_sent_.clear();
    for (Connection* other : {commands_.get(), acknowledged_.get()}) {
      if (other != nullptr && other != from && other->was_ready()) {
        other->close(outage("the address leads to another server now"));
      }
    }
    subscriber_->reconnect();
  }
  const Failure bar = bar_to_grants();
  if (bar.code == Errc::unsupported && !is_first) {
    context_.events.warn_once("eviction", bar.message);  // the present holders get no error
  }
  const bool begins_records = !needs_records_ && info_.evicts == ServerInfo::Evicts::keys_with_ttl;
  needs_records_ |= begins_records;
  subscriber_->trust_handovers(!needs_records_ && replicas_->required() == 0 && !bar);
  // A quorum's hold outlives one member, and its renewal tells whether a majority is left.
  if (change == Change::may_have_lost && context_.url.kind != Url::Kind::quorum) {
    doubt_keys(now + RestartGrace::time_to_confirm);
  } else if (change != Change::none || (begins_records && !is_first)) {
    doubt_keys();
  }
}

void Node::doubt_keys(Time confirm_by) {
  context_.events.doubt(
      {[this](std::string_view key) { return topology_->node_for(key).get() == this; }, confirm_by,
       "the server has restarted, and did not confirm it in time"});
}

void Node::prepare_for_script(Span timeout) {
  script_timeout_ = timeout;
  if (context_.loop.now() >= next_info_) ask_for_info();
}

void Node::ask_for_info() {
  if (!info_.run_id.empty()) ask_for_info_on(commands(script_timeout_));
}

void Node::ask_for_info_on(Connection& connection) {
  if (info_.run_id.empty()) return;  // the server hides it
  const Time asked = context_.loop.now();
  next_info_ = asked + info_interval;
  watch_timer_.set(next_info_, [this] { keep_watch(); });
  if (!connection.was_ready()) return;  // the greeting asks
  connection.send(
      {"INFO"}, script_timeout_,
      [this, asked, from = &connection](const Reply& reply, const Failure& failure) {
        // A reply proves that the connection still exists, and with it this node.
        if (failure || reply.is_error()) return;
        ServerInfo info = ServerInfo::parse(reply.text);
        if (info.is_loading) return;
        take_info(std::move(info), asked, from);
        if (!info_.is_replica || !context_.events.has_holds()) return;
        disconnect(outage("it has become a replica"));
      },
      Connection::Priority::urgent);
}

void Node::keep_watch() {
  if (script_timeout_ == Span::zero()) return;
  const bool is_connected = commands_->was_ready() && !commands_->closed();
  const Time idle_due = next_info_ - info_interval + idle_info_interval;
  if (context_.events.has_holds()) return ask_for_info();
  if (!is_connected) return;
  if (replicas_->is_short() || context_.loop.now() >= idle_due) return ask_for_info();
  watch_timer_.set(idle_due, [this] { keep_watch(); });
}

Failure Node::bar_to_grants() const {
  if (info_.evicts == ServerInfo::Evicts::any_key && !context_.url.safeguards.allow_eviction) {
    return {
        Errc::unsupported,
        fmt::format("{} has maxmemory-policy {}, so it may evict a held lock; set noeviction or a "
                    "volatile-* policy, use another server, or accept two holders with "
                    "allow_eviction=1 in the URL",
                    endpoint_.address(), quote(info_.eviction_policy))};
  }
  const Time now = context_.loop.now();
  const Time grace_ends = grace_.ends();
  const Time resume = std::max(grace_ends, grace_.newcomer_pause_ends());
  if (now >= resume) return topology_->bar_to_grants();
  Failure failure = outage(fmt::format(
      "{} has restarted and may have forgotten locks that are still held, so it grants none for "
      "another {:.1f} s; restart_grace in the URL sets that time",
      endpoint_.address(), std::chrono::duration<double>(resume - now).count()));
  failure.grants_resume = resume;
  failure.waited_for_start = now >= grace_ends;
  return failure;
}

}  // namespace REDISLOCK_NAMESPACE::detail
