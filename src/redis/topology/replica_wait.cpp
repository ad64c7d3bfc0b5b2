#include "redis/topology/replica_wait.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace REDISLOCK_NAMESPACE::detail {
namespace {

constexpr Span verification_interval = millis(1'000);

}  // namespace

ReplicaWait::ReplicaWait(ConnectionContext& context, Endpoint endpoint,
                         std::function<void(StillPrimary)> verify_primary)
    : context_(context),
      endpoint_(std::move(endpoint)),
      server_(endpoint_.address()),
      verify_primary_(std::move(verify_primary)),
      timer_(context.loop) {}

ReplicaWait::~ReplicaWait() {
  for (Task& task : after_probing_) context_.loop.defer(std::move(task));
  context_.loop.defer([left = std::move(for_next_wait_), server = server_] {
    for (const Done& done : left)
      done(outage(server + ": it is no longer a primary", Effect::partial));
  });
}

std::size_t ReplicaWait::required() const noexcept {
  if (!is_automatic()) return static_cast<std::size_t>(*context_.url.safeguards.replicas);
  return support_ == Support::refused ? 0 : count_.required();
}

void ReplicaWait::note_info(const ServerInfo& info, bool is_new_primary) {
  if (is_new_primary) {
    count_ = {};
    support_ = Support::unknown;
  }
  if (!is_automatic() || support_ == Support::refused) return;
  if (is_new_primary || !std::exchange(has_info_, true))
    count_.require_at_least(info.online_replicas);
  count_.note_info(info, context_.loop.now());
  plan_verification();
}

void ReplicaWait::await(Connection& connection, Span timeout, Done done) {
  for_next_wait_.push_back(std::move(done));
  if (!std::exchange(in_flight_, true)) send_wait(connection, timeout);
}

// WAIT covers only the writes of its own connection. One WAIT is always in flight while writes are
// unconfirmed. So if the connection closes, they fail with that WAIT, and no WAIT on a new
// connection can wrongly confirm them.
void ReplicaWait::send_wait(Connection& connection, Span timeout) {
  // The automatic number can only fall between two WAITs, so those must be short.
  const Span limit = std::min(timeout / 3, millis(is_automatic() ? 1'000 : 60'000));
  connection.send(
      {"WAIT", std::to_string(required()), std::to_string(to_millis(limit))}, timeout,
      [weak = weak_from_this(), &connection, timeout, sent = context_.loop.now(), server = server_,
       covered = std::exchange(for_next_wait_, {})](const Reply& reply,
                                                    const Failure& broken) mutable {
        Failure failure = outage(server + ": it is no longer a primary");
        if (const auto self = weak.lock()) {
          failure = self->read(reply, broken, sent);
          // A reply proves that the connection still exists.
          self->in_flight_ = !broken && !self->for_next_wait_.empty();
          if (self->in_flight_) self->send_wait(connection, timeout);
          for (Done& done : std::exchange(self->for_next_wait_, {}))
            covered.push_back(std::move(done));
          if (broken && self->is_automatic() && self->support_ == Support::unknown) {
            return self->fail_after_probing(std::move(covered), std::move(failure), timeout);
          }
        }
        if (failure) failure.effect = Effect::partial;
        for (const Done& done : covered) done(failure);
      },
      Connection::Priority::urgent);
}

Failure ReplicaWait::read(const Reply& reply, const Failure& failure, Time sent) {
  if (failure) return failure;
  // Either means that it was demoted: while WAIT blocked, or between the write and WAIT.
  if (reply.error_code() == "UNBLOCKED" ||
      reply.text.starts_with("ERR WAIT cannot be used with replica")) {
    return outage(server_ + ": it is no longer a primary");
  }
  if (reply.is_error()) {
    const Failure error = failure_of(reply, server_);
    const bool is_refusal = !error.transient && reply.error_code() != "NOAUTH";
    return is_refusal && is_automatic() ? do_without_wait(error.message) : error;
  }
  support_ = Support::works;
  const auto confirmed = static_cast<std::size_t>(std::max<std::int64_t>(reply.integer, 0));
  if (is_automatic()) {
    count_.note_wait(confirmed, sent, context_.loop.now());
    plan_verification();
  }
  if (confirmed >= required()) return {};
  const bool is_overdue = sent > after(count_.short_since(), 2 * ReplicaCount::settling_time);
  return outage(fmt::format("{}: only {} of {} replicas acknowledged in time{}", server_, confirmed,
                            required(),
                            is_overdue ? ", and no majority of sentinels or Cluster nodes, or new "
                                         "connection, shows that it is still the primary"
                                       : ""));
}

// Some proxies hang up on a command that they do not know. The probes tell that from a connection
// that broke. The writes fail only afterwards, so that a caller's next attempt can succeed.
void ReplicaWait::fail_after_probing(std::vector<Done> writes, Failure failure, Span timeout) {
  failure.effect = Effect::partial;
  if (after_probing_.empty()) probe(timeout, 0);
  after_probing_.emplace_back([writes = std::move(writes), failure = std::move(failure)] {
    for (const Done& done : writes) done(failure);
  });
}

void ReplicaWait::probe(Span timeout, int hang_ups) {
  const auto on_answer = [weak = weak_from_this(), timeout, hang_ups](const Reply& reply,
                                                                      const Failure& failure) {
    const auto self = weak.lock();
    if (!self) return;
    if (reply.type == Reply::Type::integer) self->support_ = Support::works;
    // It is sent only if the greeting's PING was answered.
    if (failure.effect == Effect::unknown && self->support_ == Support::unknown) {
      if (hang_ups + 1 < Connection::hang_ups_for_refusal)
        return self->probe(timeout, hang_ups + 1);
      self->do_without_wait(failure.message);
    }
    self->probe_->close(outage("the probe is over"));
    for (const Task& task : std::exchange(self->after_probing_, {})) task();
  };
  probe_ = std::make_shared<Connection>(context_, endpoint_, timeout, Connection::Hooks());
  probe_->send({"WAIT", "0", "1"}, timeout, on_answer);
}

Failure ReplicaWait::do_without_wait(const std::string& why) {
  support_ = Support::refused;
  count_ = {};
  context_.events.warn_once(
      "wait", "locks do not wait for replicas, so a failover can lose one: WAIT failed: " + why);
  return {};
}

// The early verifications cannot lower the number, but they notice a failover.
void ReplicaWait::plan_verification() {
  if (!is_short()) return timer_.cancel();
  if (timer_.time() != never) return;
  const Time now = context_.loop.now();
  const Time settled = count_.short_since() + ReplicaCount::settling_time;
  const Time next =
      std::min(now + verification_interval, last_verified_ < settled ? settled : never);
  timer_.set(next, [this] { verify(); });
}

void ReplicaWait::verify() {
  last_verified_ = context_.loop.now();
  plan_verification();
  if (!is_short()) return;
  verify_primary_([weak = weak_from_this(), asked = context_.loop.now()](std::size_t promotable) {
    const auto self = weak.lock();
    if (!self || !self->count_.note_still_primary(asked, promotable, self->context_.loop.now())) {
      return;
    }
    self->context_.events.announce(
        {.kind = Event::Kind::warning,
         .message = fmt::format("{} has lost a replica, so locks now wait for {} of them",
                                self->server_, self->required())});
  });
}

}  // namespace REDISLOCK_NAMESPACE::detail
