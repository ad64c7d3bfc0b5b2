#include "redis/waiting.hpp"

#include <algorithm>
#include <array>
#include <memory>

#include "redislock/detail/store/key_names.hpp"

namespace REDISLOCK_NAMESPACE::detail {
namespace {

// A waiter that hears nothing must poll well within its turn. It begins much faster than that,
// because most waits are short and the lock stands idle until the waiter finds its turn.
constexpr Span first_deaf_pause = millis(4), longest_deaf_pause = millis(100);
static_assert(2 * longest_deaf_pause < turn_length);

}  // namespace

// A waiter has this from its first refusal on.
struct Waiting::WaitState final : Waiter::StoreState {
  std::int64_t place = 0;  // its arrival time in the queue, to which it returns if it is dropped
  bool has_entry = false;
  bool polls = false;  // once its entry says so, it keeps saying so
  bool missed_turn = false;
  Span deaf_pause = first_deaf_pause;
  Subscriber::Listener turn;
  std::array<Subscriber::Listener, 2> spring;
};

const std::string& Waiting::channel_for(std::string_view key) {
  if (channel_.empty()) channel_ = "redislock:wake:" + random_id();
  if (!sharded()) return channel_;
  slot_channel_.assign(channel_).push_back(':');
  return slot_channel_ = into_slot(std::move(slot_channel_), slot_of(key));
}

QueueUse Waiting::before_request(const Call& call, Node& node) {
  using Reception = Subscriber::Reception;
  const Claim& claim = *call.claim;
  const op::Acquire& acquire = *call.as<op::Acquire>();
  Waiter& waiter = *acquire.waiter;
  const Subscriber& subscriber = node.subscriber();
  const Reception reception =
      acquire.only_polls ? Reception::broken : subscriber.reception(channel_for(claim.key().text));
  const auto* state = static_cast<const WaitState*>(waiter.store_state.get());

  QueueUse use{.has_asked = waiter.has_asked, .unheard_turns = subscriber.unheard_turns()};
  // A client subscribes only when a waiter has been refused, so that first request cannot join: a
  // release would take its entry for a dead client's. The waiter joins with its next request.
  use.joins = state != nullptr || reception != Reception::not_yet;
  // A release works out from the offer when the waiter last asked, which is right only for the
  // usual pause. So a waiter that pauses longer says that it polls, and is not handed the lock.
  const bool outgrew_offer =
      acquire.offer.lease > Span::zero() && acquire.next_attempt_in > acquire.offer.poll_interval;
  use.polls = use.joins && (reception != Reception::working || outgrew_offer);
  const Time seen = claim.key().waiters_seen;
  use.expects_waiters = !use.has_asked && seen > Time() && BootClock::now() - seen < millis(20);
  if (state != nullptr) {
    use.polls |= state->polls || state->missed_turn;
    use.place = state->place;
  }
  waiter.may_be_queued |= use.joins;
  return use;
}

Outcome Waiting::after_refusal(const Call& call, const QueueUse& use, const Refusal& refusal,
                               Node& node) {
  Waiter& waiter = *call.as<op::Acquire>()->waiter;
  if (!waiter.store_state) waiter.store_state = std::make_unique<WaitState>();
  auto& state = static_cast<WaitState&>(*waiter.store_state);
  if (state.place == 0) state.place = refusal.place;
  Outcome outcome{.retry_after = refusal.retry_after, .is_reserved = refusal.is_reserved};
  if (call.as<op::Acquire>()->only_polls) return outcome;

  Subscriber& subscriber = node.subscriber();
  const std::string& channel = channel_for(call.claim->key().text);
  const bool is_new_listener = subscriber.listen(
      state.turn, channel, sharded() ? Subscriber::Kind::sharded : Subscriber::Kind::own,
      call.claim->value(), waiter, call.timeout);
  const bool hears = subscriber.reception(channel) == Subscriber::Reception::working;
  // A subscription that is confirmed later wakes the waiter. If it works already, the waiter asks
  // again: to join the queue, or for a turn that was announced before it listened.
  outcome.ask_again =
      hears && (!use.joins || (is_new_listener && subscriber.unheard_turns() != use.unheard_turns));

  // The entry had to be added again, so it was dropped: its turn went unused, or the server found
  // no subscriber for it. A new listener means a new value or server, where it had no entry yet.
  const bool had_entry = state.has_entry && !is_new_listener;
  if (refusal.entry == Refusal::Entry::added && had_entry && state.polls == use.polls) {
    outcome.ask_again |= !use.polls;
    state.missed_turn = true;
    subscriber.verify(channel);
  }
  state.has_entry = refusal.entry != Refusal::Entry::none;
  state.polls = use.polls;

  if (!hears || state.missed_turn) {
    outcome.retry_after =
        std::min(outcome.retry_after, use.joins ? state.deaf_pause : longest_deaf_pause);
    state.deaf_pause = std::min(state.deaf_pause * 5 / 4, longest_deaf_pause);
  }
  if (refusal.foreign_holder) {
    outcome.ask_again |= listen_to_spring(call, state, waiter, node);
  } else {
    for (Subscriber::Listener& listener : state.spring) listener.stop();
  }
  return outcome;
}

// Returns whether a release may have been published before the waiter listened.
bool Waiting::listen_to_spring(const Call& call, WaitState& state, Waiter& waiter, Node& node) {
  const LockKey& key = call.claim->key();
  if (key.prefix().empty()) return false;
  Subscriber& subscriber = node.subscriber();
  std::string channel = std::string(key.prefix()).append(spring_channel_suffix);
  bool may_have_missed = false;
  for (Subscriber::Listener& listener : state.spring) {
    const bool is_new = subscriber.listen(listener, channel, Subscriber::Kind::spring, key.text,
                                          waiter, call.timeout);
    may_have_missed |= is_new && subscriber.reception(channel) == Subscriber::Reception::working;
    channel += ':' + key.text;  // later versions of Spring have a channel for each key
  }
  return may_have_missed;
}

// A queued waiter that gets the lock by polling may have had a turn whose message never came.
void Waiting::after_grant(const Call& call, Node& node) {
  const op::Acquire& acquire = *call.as<op::Acquire>();
  const auto* state = static_cast<const WaitState*>(acquire.waiter->store_state.get());
  if (state != nullptr && state->has_entry && !acquire.has_turn) {
    node.subscriber().verify(channel_for(call.claim->key().text));
  }
}

}  // namespace REDISLOCK_NAMESPACE::detail
