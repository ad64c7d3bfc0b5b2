#include "redis/script_call.hpp"

#include <algorithm>
#include <utility>

namespace REDISLOCK_NAMESPACE::detail {
namespace {

constexpr int most_redirects = 5;  // after that, the caller's back-off takes over
constexpr std::size_t most_spare_flights = 256;

// The waiter of an acquire, or null if the call has none or its wait has ended.
Waiter* waiter_of(const Call& call) noexcept {
  const auto* acquire = call.as<op::Acquire>();
  return acquire != nullptr && acquire->waiter && acquire->waiter->is_waiting
             ? acquire->waiter.get()
             : nullptr;
}

Span lease_of(const Call& call) noexcept {
  if (const auto* acquire = call.as<op::Acquire>()) return acquire->lease;
  if (const auto* adopt = call.as<op::Adopt>()) return adopt->lease;
  return call.is<op::Renew>() ? call.as<op::Renew>()->lease : Span::zero();
}

Failure bar_to(const Call& call, const Node& node) {
  const auto* acquire = call.as<op::Acquire>();
  const auto* adopt = call.as<op::Adopt>();
  // A server that was restored from a snapshot may have the value of a ticket that has been used.
  const bool grants = acquire != nullptr ? acquire->queueing != op::Acquire::Queueing::keep_place
                                         : adopt != nullptr && !adopt->downgrades;
  return grants ? node.bar_to_grants() : Failure();
}

bool needs_records(const Call& call, const Node& node) noexcept {
  return node.needs_records() && !call.claim->key().may_be_evicted;
}

bool needs_replicas(const Call& call, Node& node) noexcept {
  return node.replicas().required() > 0 && call.must_survive();
}

}  // namespace

void ScriptCalls::start(Call call, Store::Done done) {
  if (spare_flights_.empty()) spare_flights_.emplace_back();
  const auto flight = spare_flights_.begin();
  flights_.splice(flights_.end(), spare_flights_, flight);
  flight->form.one_key = refuses_helper_keys_;
  flight->form.with_queue = !refuses_helper_keys_ && uses_queue(call);
  flight->widest_records = refuses_helper_keys_ ? RecordScope::lock : widest_records_;
  context_.longest_lease = std::max(context_.longest_lease, lease_of(call));
  flight->call = std::move(call);
  flight->done = std::move(done);
  route(flight);
}

void ScriptCalls::route(FlightRef flight) {
  if (const auto node = topology_.node_for(flight->call.claim->key().text))
    return send(flight, *node);
  topology_.discover(flight->call.timeout, [this, flight](const Failure& failure) {
    // Very many calls may be waiting for this one answer.
    context_.loop.defer([this, flight, failure] {
      if (const auto node = topology_.node_for(flight->call.claim->key().text)) {
        return send(flight, *node);
      }
      finish(flight, {failure ? failure : outage("no node of the Cluster serves this key's slot")});
    });
  });
}

// How a request is written depends on what the greeting finds out about the server.
void ScriptCalls::send(FlightRef flight, Node& node) {
  flight->node = node.weak_from_this();
  if (auto* survey = std::get_if<op::Survey>(&flight->call.step)) {
    for (auto& key : survey->keys) {
      if (key && topology_.node_for(key->text).get() != &node) key = nullptr;
    }
  }
  Connection& connection = node.commands(flight->call.timeout);
  if (connection.is_greeted()) return write(flight, node);
  connection.after_greeting([this, flight, &node](const Reply& /*none*/, const Failure& failure) {
    failure ? fail(flight, failure) : write(flight, node);
  });
}

void ScriptCalls::write(FlightRef flight, Node& node) {
  const Call& call = flight->call;
  // A request for a value that has been given up is dropped. If it were written again, as after
  // NOSCRIPT or a redirect, it would take the lock after its release. An adoption is still written
  // the first time: it then runs before the release, and nothing else removes the ticket's value.
  const bool is_repeat = std::exchange(flight->was_sent, true);
  if (call.claim->is_given_up && (call.is<op::Acquire>() || (call.is<op::Adopt>() && is_repeat))) {
    return context_.loop.defer([this, flight] { finish(flight, {outage("it was given up")}); });
  }
  node.prepare_for_script(call.timeout);
  if (Failure bar = bar_to(call, node)) return hold_back(flight, std::move(bar));
  flight->form.records = needs_records(call, node) ? flight->widest_records : RecordScope::none;
  flight->awaits_replicas = needs_replicas(call, node);
  // A new server is sent every hold's renewal at once, and would answer each with NOSCRIPT.
  flight->form.by_text |=
      call.is<op::Renew>() && node.times_sent(script_for(call, flight->form).sha) == 0;
  const Waiter* waiter = flight->form.with_queue ? waiter_of(call) : nullptr;
  flight->form.queue = waiter != nullptr ? waiting_.before_request(call, node) : QueueUse();
  write_script_call(call, flight->form, context_.url, waiting_, command_);

  std::uint64_t& texts_sent = node.times_sent(script_for(call, flight->form).sha);
  if (flight->form.by_text) ++texts_sent;
  flight->texts_sent_before = texts_sent;

  Connection& connection = choose_connection(*flight, node);
  // The ticket's hold may have a record because of a policy that this client has not seen yet. An
  // adoption that left the record there would let the ticket work again.
  const auto* adopt = call.as<op::Adopt>();
  if (adopt != nullptr && !adopt->downgrades && !node.needs_records()) {
    node.ask_for_info_on(connection);
  }
  // Nothing may come between ASKING and its command, so neither of them waits in the backlog.
  const auto priority = flight->asking || call.is<op::Renew>() ? Connection::Priority::urgent
                                                               : Connection::Priority::ordinary;
  if (flight->asking) {
    connection.send(
        {"ASKING"}, call.timeout, [](const Reply&, const Failure&) {}, priority);
  }
  connection.send(
      command_, call.timeout,
      [this, flight](const Reply& reply, const Failure& failure) {
        receive(flight, reply, failure);
      },
      priority);
}

// A release goes behind an unanswered request for its value. On the other connection it could
// arrive first, and the request would then take the lock, or join the queue, for nobody.
// A release with `precedes_acquire` also uses the connection for acquires; see op::Release.
Connection& ScriptCalls::choose_connection(Flight& flight, Node& node) {
  const Call& call = flight.call;
  if (flight.awaits_replicas && call.is<op::Acquire, op::Adopt>()) {
    flight.unanswered_value = unanswered_values_.insert(call.claim->value());
  }
  const auto* release = call.as<op::Release>();
  const bool follows = release != nullptr && unanswered_values_.contains(call.claim->value());
  const bool leads =
      release != nullptr && release->precedes_acquire && node.replicas().required() > 0;
  return flight.awaits_replicas || follows || leads ? node.acknowledged(call.timeout)
                                                    : node.commands(call.timeout);
}

// The request is not kept to be sent later, because the release of its value may come before that.
void ScriptCalls::hold_back(FlightRef flight, Failure bar) {
  if (!bar.waited_for_start) {
    // The node gets no request, so it cannot answer MOVED. Only a new map shows that the slot
    // moved.
    if (bar.transient && context_.url.kind == Url::Kind::cluster)
      topology_.suspect(flight->call.timeout);
    return context_.loop.defer([this, flight, bar = std::move(bar)] { finish(flight, {bar}); });
  }
  context_.note_setup_answer(bar.grants_resume);
  start_timer_.set(std::min(start_timer_.time(), bar.grants_resume), [this] {
    for (auto& waited : std::exchange(awaiting_start_, {})) {
      context_.loop.defer(
          [this, waited = std::move(waited)] { finish(waited.first, {waited.second}); });
    }
  });
  awaiting_start_.emplace_back(flight, std::move(bar));
}

void ScriptCalls::receive(FlightRef flight, const Reply& reply, const Failure& failure) {
  if (const auto value = std::exchange(flight->unanswered_value, std::nullopt)) {
    unanswered_values_.erase(*value);
  }
  if (failure) return fail(flight, failure);
  const auto node = flight->node.lock();
  if (!node) return fail(flight, outage("the server is no longer a primary", Effect::partial));
  if (reply.is_error()) return receive_error(flight, reply, *node);
  const Call& call = flight->call;
  Outcome outcome = read(*flight, reply, *node);
  if (!outcome.held || !call.must_survive()) return finish(flight, std::move(outcome));

  // An INFO may have arrived since the request was written.
  if (Failure bar = bar_to(call, *node)) {
    bar.effect = Effect::partial;
    return hold_back(flight, std::move(bar));
  }
  const bool lacks_records =
      needs_records(call, *node) && flight->form.records == RecordScope::none;
  if ((lacks_records && flight->widest_records != RecordScope::none) ||
      (needs_replicas(call, *node) && !flight->awaits_replicas)) {
    flight->has_written = true;
    return write(flight, *node);
  }
  if (lacks_records) {
    context_.events.warn_once(
        "records",
        node->endpoint().address() +
            " may evict a held lock, and refuses the helper key that guards against that");
  }
  if (!needs_replicas(call, *node)) return finish(flight, std::move(outcome));
  node->replicas().await(node->acknowledged(call.timeout), call.timeout,
                         [this, flight, outcome](const Failure& missing) mutable {
                           missing ? fail(flight, missing) : finish(flight, std::move(outcome));
                         });
}

void ScriptCalls::receive_error(FlightRef flight, const Reply& error, Node& node) {
  const std::string_view code = error.error_code();
  const std::string name = node.endpoint().address();
  ScriptForm& form = flight->form;
  if (code == "NOSCRIPT" && !form.by_text) {
    context_.note_setup_answer(context_.loop.now());
    // If another call has sent the text since, this one follows it and can still use the hash.
    // Behind a proxy that text may have gone to another shard, so it relies on that only twice.
    form.by_text =
        node.times_sent(script_for(flight->call, form).sha) == flight->texts_sent_before ||
        ++flight->unknown_script_replies > 2;
    return write(flight, node);
  }
  if (code == "MOVED" || code == "ASK") {
    if (context_.url.kind != Url::Kind::cluster) {
      return fail(flight,
                  {Errc::invalid_argument, name + " is a Cluster node; use " +
                                               context_.url.scheme_for(Url::Kind::cluster)});
    }
    const auto target = topology_.follow(error, node.endpoint(), flight->call.timeout);
    if (!target) return fail(flight, outage(name + ": it does not know where the key's slot is"));
    if (++flight->redirects > most_redirects)
      return fail(flight, outage(name + ": too many redirects"));
    flight->asking = code == "ASK";
    return send(flight, *target);
  }
  if ((code == "NOPERM" || code == "CROSSSLOT") && form.records != RecordScope::none) {
    // A proxy that goes by slots takes the key of a slot. An ACL may allow only the lock's own.
    const bool by_slot = code == "CROSSSLOT" && form.records == RecordScope::prefix;
    if (by_slot) widest_records_ = RecordScope::slot;
    flight->widest_records = by_slot                             ? RecordScope::slot
                             : form.records == RecordScope::lock ? RecordScope::none
                                                                 : RecordScope::lock;
    return write(flight, node);
  }
  // The queue and notes keys are not to be had: their slot is moving, an ACL hides them, or a proxy
  // refuses a script with several keys. The lock itself works without them.
  const bool has_optional_keys =
      form.with_queue ||
      (!form.one_key && (flight->call.is<op::Inspect>() || uses_notes(flight->call)));
  if ((code == "TRYAGAIN" || code == "NOPERM" || code == "CROSSSLOT") && has_optional_keys) {
    if (code == "CROSSSLOT") {
      refuses_helper_keys_ = true;
      context_.events.warn_once("helper keys", name +
                                                   " refuses scripts with helper keys, so waiters "
                                                   "poll and keep no order, and no label is kept");
    }
    form.with_queue = flight->asking = false;
    form.one_key = true;
    return route(flight);
  }
  if (code == "CROSSSLOT") {
    return fail(flight, {Errc::unsupported,
                         name + " refuses the helper keys that readers, permits and fencing tokens "
                                "need; put a {hash tag} in the lock's name"});
  }
  if (code == "READONLY" || code == "NOAUTH") {
    // New connections resolve the name again, and fetch new credentials.
    node.disconnect(outage(failure_of(error, "it").message));
    if (code == "NOAUTH" && !std::exchange(flight->reconnected, true)) return route(flight);
  }
  fail(flight, failure_of(error, name));
}

Outcome ScriptCalls::read(const Flight& flight, const Reply& reply, Node& node) {
  const Call& call = flight.call;
  Waiter* waiter = waiter_of(call);
  if (const std::optional<Refusal> refusal = read_refusal(call, reply)) {
    if (waiter != nullptr && flight.form.with_queue) {
      return waiting_.after_refusal(call, flight.form.queue, *refusal, node);
    }
    // Nobody will wake it.
    return {.retry_after = std::min(refusal->retry_after, turn_length),
            .is_reserved = refusal->is_reserved};
  }
  if (std::optional<Outcome> outcome = read_outcome(call, reply)) {
    if (found_waiters(call, reply)) call.claim->key().waiters_seen = BootClock::now();
    outcome->may_be_from_proxy = call.is<op::Survey>() && context_.url.kind == Url::Kind::single;
    if (waiter != nullptr && outcome->held) {
      outcome->may_be_queued = waiter->may_be_queued && !flight.form.with_queue;
      waiting_.after_grant(call, node);
    }
    return std::move(*outcome);
  }
  return {{Errc::server, node.endpoint().address() + " gave a reply that no lock script gives",
           false, Effect::partial}};
}

void ScriptCalls::fail(FlightRef flight, Failure failure) {
  if (failure.transient) topology_.suspect(flight->call.timeout);
  finish(flight, {std::move(failure)});
}

void ScriptCalls::finish(FlightRef flight, Outcome&& outcome) {
  if (flight->has_written)
    outcome.failure.effect = std::max(outcome.failure.effect, Effect::partial);
  if (Waiter* waiter = waiter_of(flight->call)) waiter->has_asked = true;
  const Store::Done done = std::move(flight->done);
  *flight = {};
  spare_flights_.splice(spare_flights_.begin(), flights_, flight);
  if (spare_flights_.size() > most_spare_flights) spare_flights_.pop_back();
  done(std::move(outcome));
}

}  // namespace REDISLOCK_NAMESPACE::detail
