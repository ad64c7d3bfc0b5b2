#include "redis/scripts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string>

#include "redis/inspect_reply.hpp"
#include "redislock/detail/store/key_names.hpp"
#include "redislock/detail/store/ticket.hpp"

namespace REDISLOCK_NAMESPACE::detail {
namespace {

#include "embedded_scripts.inc"

using Queueing = op::Acquire::Queueing;

// A waiter that asks again this soon need not be told when the lease of the holder ends.
constexpr Span brief_pause = millis(100);

// A queue entry must outlast the pause before its waiter's next attempt, and a slow network
// besides.
Span entry_life(Span pause) noexcept { return pause + pause / 2 + 2 * turn_length; }

// Writes the arguments that follow the common ones.
struct OwnArguments {
  void operator()(const op::Acquire& step) const {
    add_millis(step.lease);
    if (!form.queue.joins) return;
    add_entry_tail(step.offer);
    add_millis(entry_life(step.next_attempt_in));
    if (form.queue.place != 0) command.add_number(form.queue.place);
  }
  void operator()(const op::Adopt& step) const {
    add_millis(step.lease);
    command.add(step.previous);
  }
  void operator()(const op::Renew& step) const { add_millis(step.lease); }
  void operator()(const op::Fence& step) const {
    if (step.token != 0) command.add_number(static_cast<std::int64_t>(step.token));
  }
  void operator()(const op::Release& step) const {
    // On a Cluster a PUBLISH goes to every node, so it is not the default there.
    const bool publishes =
        !key.prefix().empty() && key.publishes_releases.value_or(url.kind != Url::Kind::cluster);
    publishes ? command.add(key.prefix(), Waiting::spring_channel_suffix) : command.add("");
    const bool leaves = form.with_queue && step.leaves_queue;
    if (step.keep > Span::zero() || leaves) add_millis(step.keep);
    if (leaves) add_entry_tail(step.offer);
  }
  void operator()(const op::Inspect& step) const {
    if (!step.page.empty()) command.add(step.page);
  }
  void operator()(const op::ListReaders& step) const {
    command.add(step.known ? std::string_view(step.known->digest) : "");
  }
  void operator()(const op::Survey& step) const {
    for (const auto& other : step.keys) command.add(other ? std::string_view(other->text) : "");
  }
  void operator()(const op::Scan& /*step*/) const {}

  void add_millis(Span span) const { command.add_number(to_millis(span)); }

  // Adds what follows the access and the value in the caller's queue entry.
  void add_entry_tail(const HandoverOffer& offer) const {
    const std::string& channel = waiting.channel_for(key.text);
    if (label) return command.add(waiting.verb(), channel + " l" + percent_encode(*label));
    if (offer.lease == Span::zero()) return command.add(waiting.verb(), channel);
    command.add(waiting.verb(), fmt::format("{} h{}/{}", channel, to_millis(offer.lease),
                                            to_millis(entry_life(offer.poll_interval))));
  }

  const LockKey& key;
  const Label& label;
  const ScriptForm& form;
  const Url& url;
  Waiting& waiting;
  Command& command;
};

bool names_notes(const Call& call, const ScriptForm& form) noexcept {
  return !form.one_key && uses_notes(call);
}

// The form that lua/notes.lua reads.
std::string note_text(const Note& note) {
  return fmt::format("{} {} {} {} {}", revision_with_waiters(note), to_millis(note.held),
                     to_millis(note.life), note.awaited ? percent_encode(note.awaited->text) : "",
                     text_of(note.label));
}

// The letters that the top of each script explains.
std::string flags_of(const Call& call, const ScriptForm& form) {
  std::string flags;
  if (form.with_queue) flags += 'Q';
  if (call.gives_token()) flags += 'F';
  if (names_notes(call, form)) flags += 'N';
  if (call.is<op::Release>() && call.as<op::Release>()->leaves_mark) flags += 'M';
  if (call.is<op::Release>() && call.as<op::Release>()->keep_is_time) flags += 'U';
  if (call.is<op::Renew>() && call.as<op::Renew>()->reads_clock) flags += 'C';
  if (const auto* inspect = call.as<op::Inspect>()) {
    if (inspect->skip_other_types) flags += 'S';
    if (inspect->detail == op::Inspect::Detail::all) flags += 'L';
  }
  const auto* acquire = call.as<op::Acquire>();
  if (acquire == nullptr) return flags;
  if (acquire->stops_at_mark) flags += 'M';
  if (acquire->queueing == Queueing::keep_place) flags += 'K';
  if (!form.queue.joins) return flags;
  if (form.queue.has_asked) flags += 'A';
  if (form.queue.expects_waiters) flags += 'W';
  if (acquire->has_turn) flags += 'T';
  if (form.queue.polls) flags += 'P';
  if (acquire->passes_waiters) flags += 'I';
  if (acquire->next_attempt_in <= brief_pause) flags += 'B';
  return flags;
}

// Returns the script as it is, and inside records.lua.
const std::array<Script, 2>& scripts_for(const Call& call) noexcept {
  if (call.is<op::Acquire>()) return acquire_scripts;
  if (call.is<op::Release>()) return release_scripts;
  if (call.is<op::Renew>()) return renew_scripts;
  if (call.is<op::ListReaders>()) return readers_scripts;
  if (call.is<op::Survey>()) return survey_scripts;
  if (const auto* adopt = call.as<op::Adopt>())
    return adopt->downgrades ? downgrade_scripts : adopt_scripts;
  return call.is<op::Fence>() ? fence_scripts : inspect_scripts;
}

std::string records_index(const LockKey& key, RecordScope scope) {
  // For a bare name, what comes up to its first colon stands in for the prefix.
  std::string stem =
      key.text.substr(0, key.name_offset > 0 ? key.name_offset : key.text.find(':') + 1);
  stem.append(helper_mark).push_back(static_cast<char>(Helper::records));
  const bool any_letters = scope == RecordScope::prefix || !hash_tag(stem).empty();
  return any_letters ? stem + "aaaa" : into_slot(std::move(stem), slot_of(key.text));
}

}  // namespace

const Script& script_for(const Call& call, const ScriptForm& form) noexcept {
  return scripts_for(call)[form.records == RecordScope::none ? 0 : 1];
}

bool uses_queue(const Call& call) noexcept {
  if (const auto* acquire = call.as<op::Acquire>()) {
    if (acquire->queueing == Queueing::give_way) return !acquire->passes_waiters;
    return acquire->queueing != Queueing::ignore;
  }
  if (const auto* adopt = call.as<op::Adopt>()) return adopt->downgrades;
  if (const auto* inspect = call.as<op::Inspect>()) return inspect->with_waiters;
  return call.is<op::Release>();
}

bool uses_notes(const Call& call) noexcept {
  if (const auto* release = call.as<op::Release>()) return release->has_note;
  if (const auto* inspect = call.as<op::Inspect>())
    return inspect->detail != op::Inspect::Detail::none;
  return call.note != nullptr || call.is<op::ListReaders>();
}

void write_script_call(const Call& call, const ScriptForm& form, const Url& url, Waiting& waiting,
                       Command& command) {
  const LockKey& key = call.claim->key();
  // An inspection asks as a reader does, so that it is given the readers key.
  const Access access =
      call.is<op::Inspect>() && !form.one_key ? shared_access : call.claim->access();
  std::array<Helper, 5> helpers{};
  std::size_t count = 0;
  if (!access.exclusive()) helpers[count++] = Helper::readers;
  if (form.with_queue) {
    helpers[count++] = Helper::queue;
    helpers[count++] = Helper::turn;
  }
  if (names_notes(call, form)) helpers[count++] = Helper::notes;
  if (call.gives_token()) helpers[count++] = Helper::fence;

  command.clear();
  command.add(form.by_text ? "EVAL" : "EVALSHA");
  command.add(form.by_text ? script_for(call, form).text : script_for(call, form).sha);
  const bool has_records = form.records != RecordScope::none;
  command.add_number(static_cast<std::int64_t>(count) + (has_records ? 3 : 1));
  command.add(key.text);
  if (count > 0) {
    const HelperKeys keys(key.text);
    for (std::size_t i = 0; i < count; ++i) command.add(key.text, keys.suffix(helpers[i]));
  }
  if (has_records) {
    const auto suffix = HelperKeys(key.text).suffix(Helper::records);
    command.add(key.text, suffix);
    form.records == RecordScope::lock ? command.add(key.text, suffix)
                                      : command.add(records_index(key, form.records));
  }
  command.add(call.claim->value());
  std::string flags = flags_of(call, form);
  if (call.note) flags += ' ' + note_text(*call.note);
  command.add(to_text(access), flags);
  std::visit(OwnArguments{key, call.claim->label(), form, url, waiting, command}, call.step);
}

std::optional<Refusal> read_refusal(const Call& call, const Reply& reply) {
  if (!call.is<op::Acquire>() || reply.elements.size() != 4) return std::nullopt;
  Refusal refusal{
      .foreign_holder = reply[1].integer == 1,
      .is_reserved = reply[1].integer == 2,
      .place = reply[2].integer,
      .entry = static_cast<Refusal::Entry>(std::clamp<std::int64_t>(reply[3].integer, 0, 2))};
  // A key is gone only once its last millisecond has passed.
  if (reply[0].integer >= 0) {
    refusal.retry_after =
        Duration(std::chrono::duration<double, std::milli>(reply[0].integer) + millis(1)).get();
  }
  return refusal;
}

std::optional<Outcome> read_outcome(const Call& call, const Reply& reply) {
  if (const auto* list = call.as<op::ListReaders>()) {
    auto readers = reply.type == Reply::Type::integer ? list->known : read_readers(reply);
    if (!readers) return std::nullopt;
    return Outcome{.held = true, .readers = std::move(readers)};
  }
  if (call.is<op::Survey>()) {
    Outcome outcome{.held = true};
    for (const char found : reply.text) {
      outcome.presence.push_back(found == '0'   ? Presence::absent
                                 : found == '1' ? Presence::present
                                                : Presence::unknown);
    }
    return outcome;
  }
  if (reply.type == Reply::Type::integer) {
    if (call.is<op::Renew>() && call.as<op::Renew>()->reads_clock) {
      return Outcome{.held = reply.integer > 0, .clock = millis(reply.integer)};
    }
    return Outcome{.held = reply.integer > 0,
                   .token = call.gives_token() ? static_cast<std::uint64_t>(reply.integer) : 0,
                   .others_wait = call.is<op::Acquire>() && reply.integer == 2};
  }
  if (const auto in_use = parse_access(reply.text); in_use && call.is<op::Acquire>()) {
    return Outcome{permits_differ(call.claim->access().permits, in_use->permits)};
  }
  if (call.is<op::Acquire>() && reply.text == "marked") return Outcome{.marked = true};
  auto info = call.is<op::Inspect>() ? read_inspection(reply) : nullptr;
  if (!info) return std::nullopt;
  return Outcome{.held = true, .info = std::move(info)};
}

}  // namespace REDISLOCK_NAMESPACE::detail
