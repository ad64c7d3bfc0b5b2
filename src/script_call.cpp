#include "script_call.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "redislock/detail/key_names.hpp"
#include "redislock/detail/terms.hpp"
#include "redislock/detail/ticket.hpp"

namespace redislock::detail {
namespace {

#include "embedded_scripts.inc"

// After that the caller's back-off takes over.
constexpr int most_redirects = 5;

const Script& script_for(Call::Op op) noexcept {
  switch (op) {
    case Call::Op::acquire:
      return acquire_script;
    case Call::Op::adopt:
      return adopt_script;
    case Call::Op::renew:
      return renew_script;
    case Call::Op::fence:
      return fence_script;
    case Call::Op::release:
      return release_script;
    default:
      return inspect_script;
  }
}

// The words of one EVAL, without allocating for the list.
class Words {
 public:
  void add(std::string_view word) noexcept { words_[count_++] = word; }
  void keep(std::string word) { add(kept_[count_] = std::move(word)); }
  void add_millis(Span span) { keep(std::to_string(to_millis(span))); }
  // Call after the keys, which follow the command, the script and the place for their number.
  void count_keys() { words_[2] = kept_[2] = std::to_string(count_ - 3); }
  Command command() const noexcept { return Command(std::span(words_).first(count_)); }

 private:
  std::array<std::string_view, 16> words_;
  std::array<std::string, 16> kept_;
  std::size_t count_ = 0;
};

}  // namespace

ScriptCall::ScriptCall(Site& site, Topology& topology, const std::string& wake_channel, Call call,
                       Store::Done done)
    : site_(site),
      topology_(topology),
      wake_channel_(wake_channel),
      call_(std::move(call)),
      done_(std::move(done)) {}

void ScriptCall::start() {
  if (const auto node = topology_.node_for(call_.claim->key)) return send(*node);
  topology_.discover(call_.timeout, [this, self = shared_from_this()](const Failure& failure) {
    if (const auto node = topology_.node_for(call_.claim->key)) return send(*node);
    done_({failure ? failure : outage("no node of the Cluster serves this key's slot")});
  });
}

bool ScriptCall::needs_replicas() const noexcept {
  return site_.url.replicas > 0 && call_.op != Call::Op::release && call_.op != Call::Op::inspect;
}

bool ScriptCall::uses_queue() const noexcept {
  if (without_queue_ || site_.url.kind == Url::Kind::quorum) return false;
  if (call_.op != Call::Op::acquire)
    return call_.op == Call::Op::release || call_.op == Call::Op::inspect;
  // One that cannot queue would starve if it gave way to the queue for good. Readers must give way
  // all the same, or a stream of them would starve a writer.
  return joins_ || (call_.waiter && !call_.waiter->refused) || call_.claim->access == shared_access;
}

std::string ScriptCall::wake_channel() const {
  return sharded() ? into_slot(wake_channel_ + ':', slot_of(call_.claim->key)) : wake_channel_;
}

std::string ScriptCall::queue_entry(const std::string& channel) const {
  return to_text(call_.claim->access) + ' ' + call_.claim->value +
         (sharded() ? " spublish " : " publish ") + channel;
}

std::string ScriptCall::spring_channel() const {
  return std::string(call_.claim->prefix()) + "-channel";
}

void ScriptCall::listen_for_turn(Node& node, const std::string& channel) const {
  node.subscriber().listen(channel, sharded() ? Subscriber::Kind::sharded : Subscriber::Kind::own,
                           call_.claim->value, call_.waiter, call_.timeout);
}

// The layout of KEYS and ARGV is in scripts/arguments.lua and at the top of each script.
void ScriptCall::send(Node& node) {
  const Claim& claim = *call_.claim;
  Waiter* waiter = call_.waiter.get();
  const std::string channel = waiter != nullptr ? wake_channel() : std::string();
  if (call_.op == Call::Op::acquire && waiter != nullptr && waiter->wake) {
    joins_ = !without_queue_ && (waiter->may_be_queued || node.subscriber().is_confirmed(channel));
    waiter->may_be_queued |= joins_;
  }

  Words words;
  words.add(by_text_ ? "EVAL" : "EVALSHA");
  words.add(by_text_ ? script_for(call_.op).text : script_for(call_.op).sha);
  words.add({});
  words.add(claim.key);
  const bool counts_sharers = call_.op == Call::Op::inspect && !without_queue_;
  const Access access = counts_sharers ? shared_access : claim.access;
  if (!access.exclusive()) words.keep(helper_key(claim.key, Helper::readers));
  if (uses_queue()) {
    words.keep(helper_key(claim.key, Helper::queue));
    words.keep(helper_key(claim.key, Helper::turn));
  }
  if (call_.fence || call_.op == Call::Op::fence) words.keep(helper_key(claim.key, Helper::fence));
  words.count_keys();
  words.add(claim.value);
  words.keep(to_text(access));
  switch (call_.op) {
    case Call::Op::acquire:
      words.add_millis(call_.lease);
      if (!joins_ && !call_.queue_only) break;
      words.keep(joins_ ? queue_entry(channel) : std::string());
      words.add_millis(waiter->patience);
      words.keep(std::to_string(waiter->place));
      if (call_.queue_only) words.add("1");
      break;
    case Call::Op::adopt:
      words.add_millis(call_.lease);
      words.add(call_.previous);
      break;
    case Call::Op::renew:
      words.add_millis(call_.lease);
      break;
    case Call::Op::fence:
      if (call_.token != 0) words.keep(std::to_string(call_.token));
      break;
    case Call::Op::release:
      words.keep(call_.notify_spring.value_or(!sharded()) ? spring_channel() : std::string());
      words.add_millis(call_.keep);
      if (waiter != nullptr && waiter->may_be_queued) words.keep(queue_entry(channel));
      break;
    default:
      if (call_.skip_other_types) words.add("1");
  }

  // Before the request, because its turn may be announced before its refusal is read.
  if (joins_) listen_for_turn(node, channel);
  node_ = node.weak_from_this();
  Connection& connection =
      needs_replicas() ? node.acknowledged(call_.timeout) : node.commands(call_.timeout);
  if (asking_) connection.send({"ASKING"}, call_.timeout, [](const Reply&, const Failure&) {});
  connection.send(words.command(), call_.timeout,
                  [self = shared_from_this()](const Reply& reply, const Failure& failure) {
                    self->receive(reply, failure);
                  });
}

void ScriptCall::receive(const Reply& reply, const Failure& failure) {
  if (failure) return fail(failure);
  const auto node = node_.lock();
  if (!node) return fail(outage("the server is no longer a primary", Effect::partial));
  if (reply.is_error()) return receive_error(reply, *node);
  Outcome outcome = read(reply, *node);
  if (!outcome.yes || !needs_replicas()) return done_(std::move(outcome));
  node->await_replicas(call_.timeout, [self = shared_from_this(), outcome](const Failure& missing) {
    missing ? self->fail(missing) : self->done_(outcome);
  });
}

void ScriptCall::receive_error(const Reply& error, Node& node) {
  const std::string_view code = error.error_code();
  const std::string name = node.endpoint().label();
  if (code == "NOSCRIPT" && !std::exchange(by_text_, true)) return send(node);
  if (code == "MOVED" || code == "ASK") {
    const auto target = topology_.follow(error, node.endpoint(), call_.timeout);
    if (!target)
      return fail({Errc::invalid_argument, name + " is a Cluster node; use redis+cluster://"});
    if (++redirects_ > most_redirects) return fail(outage(name + ": too many redirects"));
    asking_ = code == "ASK";
    return send(*target);
  }
  if ((code == "TRYAGAIN" || code == "NOPERM") && uses_queue()) {
    without_queue_ = true;
    asking_ = joins_ = false;
    return start();
  }
  if (code == "READONLY" || code == "NOAUTH") {
    // A new connection resolves the name and fetches credentials anew.
    Connection& connection =
        needs_replicas() ? node.acknowledged(call_.timeout) : node.commands(call_.timeout);
    connection.close(outage(failure_of(error, "it").message));
    if (code == "NOAUTH" && !std::exchange(reconnected_, true)) return start();
  }
  fail(failure_of(error, name));
}

Outcome ScriptCall::read(const Reply& reply, Node& node) {
  if (reply.type == Reply::Type::integer) {
    const bool has_token = call_.fence || call_.op == Call::Op::fence;
    return {.yes = reply.integer > 0,
            .token = has_token ? static_cast<std::uint64_t>(reply.integer) : 0};
  }
  if (call_.op == Call::Op::acquire && reply.elements.size() == 3) return read_refusal(reply, node);
  if (const auto in_use = parse_access(reply.text); call_.op == Call::Op::acquire && in_use) {
    return {permits_differ(call_.claim->access.permits, in_use->permits)};
  }
  if (call_.op == Call::Op::inspect && reply.elements.size() == 4) {
    return {.yes = true,
            .owner = reply[0].text,
            .ttl = reply[1].integer < 0
                       ? forever
                       : Duration(std::chrono::milliseconds(reply[1].integer)).get(),
            .waiters = static_cast<std::size_t>(reply[2].integer),
            .sharers = static_cast<std::size_t>(reply[3].integer)};
  }
  return {{Errc::server, node.endpoint().label() + " gave a reply that no lock script gives", false,
           Effect::partial}};
}

Outcome ScriptCall::read_refusal(const Reply& reply, Node& node) {
  Outcome outcome;
  // A key is gone only once its last millisecond has passed.
  if (reply[0].integer >= 0)
    outcome.retry_after = millis(std::min(reply[0].integer, to_millis(longest_lease)) + 1);
  Waiter* waiter = call_.waiter.get();
  if (waiter == nullptr || !waiter->wake) return outcome;

  waiter->refused = true;
  waiter->place = std::max(waiter->place, reply[2].integer);
  const bool was_behind_foreigner = std::exchange(waiter->behind_foreigner, reply[1].integer != 0);
  if (without_queue_) {  // nobody will wake it
    outcome.retry_after = std::min(outcome.retry_after, turn_length);
    return outcome;
  }
  // A subscription that is confirmed later wakes the waiter. One that already is has not been
  // listened to until now, so the waiter asks again for what it may have missed.
  Subscriber& subscriber = node.subscriber();
  const std::string channel = wake_channel();
  listen_for_turn(node, channel);
  bool missed = !joins_ && subscriber.is_confirmed(channel);
  if (waiter->behind_foreigner) {
    const std::string& key = call_.claim->key;
    for (const std::string& spring : {spring_channel(), spring_channel() + ':' + key}) {
      const bool is_new =
          subscriber.listen(spring, Subscriber::Kind::spring, key, call_.waiter, call_.timeout);
      missed |= (is_new || !was_behind_foreigner) && subscriber.is_confirmed(spring);
    }
  }
  if (missed) outcome.retry_after = {};
  return outcome;
}

void ScriptCall::fail(Failure failure) {
  if (failure.transient) topology_.suspect(call_.timeout);
  done_({std::move(failure)});
}

}  // namespace redislock::detail
