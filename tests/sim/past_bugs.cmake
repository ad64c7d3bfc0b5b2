# Copies the checkout to COPY, with safety bugs that this project once had put back. Each is off
# unless the environment variable REDISLOCK_PAST_BUG names it. `scripts/simulate --past-bugs` runs
# this, and counts the seeds that it takes to find each. COPY/bugs gets a line for each bug: its
# name, and the words that describe the seeds which can show it.
cmake_minimum_required(VERSION 3.22)
get_filename_component(root "${CMAKE_CURRENT_LIST_DIR}/../.." ABSOLUTE)
file(GLOB_RECURSE files RELATIVE "${root}" "${root}/include/*" "${root}/src/*")
foreach(file IN LISTS files)
  file(READ "${root}/${file}" "text_${file}")
endforeach()
string(APPEND text_include/redislock/version.hpp [[
#include <cstdlib>
#include <cstring>
inline bool past_bug(const char* name) {
  static const char* const chosen = std::getenv("REDISLOCK_PAST_BUG");
  return chosen != nullptr && std::strcmp(name, chosen) == 0;
}
]])

# Replaces `old`, which must occur once in the library, by `new`. In `new`, OLD stands for `old`, and
# BUG for whether this bug is on. `bug` is its line for COPY/bugs.
function(put_back bug old new)
  string(REGEX MATCH "^[a-z_]+" name "${bug}")
  string(REPLACE BUG "past_bug(\"${name}\")" new "${new}")
  string(REPLACE OLD "${old}" new "${new}")
  set(places 0)
  foreach(file IN LISTS files)
    string(FIND "${text_${file}}" "${old}" first)
    string(FIND "${text_${file}}" "${old}" last REVERSE)
    if(first LESS 0)
      continue()
    elseif(first LESS last)
      math(EXPR places "${places} + 1")
    endif()
    math(EXPR places "${places} + 1")
    string(REPLACE "${old}" "${new}" text "${text_${file}}")
    set("text_${file}" "${text}" PARENT_SCOPE)
  endforeach()
  if(NOT places EQUAL 1)
    message(SEND_ERROR "${name}: the library must have this text exactly once: ${old}")
  endif()
  set(bugs ${bugs} "${bug}" PARENT_SCOPE)
endfunction()

# ---- A restart ----

# A client that has seen the restart grants at once.
put_back("no_restart_grace restart"
  "return ends_;" "if (BUG) return {}; OLD")
# A new client grants before the holders can have noticed.
put_back("no_pause_for_new_clients restart"
  "return newcomer_pause_ends_;" "if (BUG) return {}; OLD")
# A Cluster client counts as new to each primary that it has not used yet.
put_back("unused_primary_is_new cluster restart balancer"
  "owner.note_listed();" "if (!BUG) OLD")
# A holder learns of a restart only at its next renewal.
put_back("holders_not_told restart"
  "last_doubt = runtime.now();" "if (BUG) return; OLD")

# A snapshot brings back the value of a ticket whose holder is still inside.
put_back("adoption_during_grace ticket restart"
  ": adopt != nullptr && !adopt->downgrades" "OLD && !BUG")

# ---- A failover ----

put_back("no_wait_for_replicas failover"
  "return node.replicas().required() > 0" "if (BUG) return false; OLD")
# The release that records a job's success does not wait for them.
put_back("success_not_replicated job failover"
  "return node.replicas().required() > 0"
  "if (BUG && call.is<op::Release>()) return false; OLD")
put_back("first_sentinel_believed sentinel failover"
  "if (!std::exchange(sentinel.in_flight, true)) ask(sentinel);"
  "OLD if (BUG && !primary_) break;")
# A new client hears the sentinels before a failover, and counts the replicas after it. The
# check that prevents this also hides first_sentinel_believed, so that bug turns it off too.
put_back("first_count_believed sentinel mutex failover stalling_links kill_client"
  "has_moved_ || std::none_of" "BUG || past_bug(\"first_sentinel_believed\") || OLD")
# A sentinel that is behind leads the client back to the deposed primary.
put_back("lagging_sentinel_followed sentinel failover"
  "if (primary_) return vote();"
  "if (BUG && primary_ && !failure && sentinel.view.primary != primary_->endpoint()) {
     return move_to(sentinel.view.primary);
   } OLD")

# Two broken connections are taken for a proxy that refuses the command.
put_back("resets_turn_info_off flaky failover" "hang_ups_on_info_ == 0 ||" "BUG || OLD")
put_back("resets_turn_info_off flaky failover"
  ">= hang_ups_for_refusal) hooks_" ">= (BUG ? 2 : hang_ups_for_refusal)) hooks_")
put_back("resets_turn_wait_off flaky failover"
  "if (broken && self->is_automatic() && self->support_ == Support::unknown) {"
  "if (BUG && broken && self->support_ == Support::unknown) {
     if (std::exchange(self->has_failed_, true)) failure = self->do_without_wait({});
   } else OLD")
put_back("resets_turn_wait_off flaky failover" "bool has_info_ = false;" "OLD bool has_failed_ = false;")

# ---- Eviction ----

put_back("no_records eviction"
  "return needs_records_;" "return needs_records_ && !BUG;")

# An adopter that has not seen a new eviction policy leaves the ticket's record.
put_back("adoption_leaves_record ticket eviction"
  "node.ask_for_info_on(connection);" "if (!BUG) OLD")
# The notice of a lost hold gets a record, which nothing sweeps.
put_back("notice_leaves_record cluster eviction"
  ".may_be_evicted = true" ".may_be_evicted = !BUG")

# ---- Values and tickets ----

# Two copies of one process image count the same values.
put_back("counted_values snapshot"
  "fresh_random_bits()).ptr" "BUG ? ++serial_ : fresh_random_bits()).ptr")
put_back("counted_values snapshot"
  "  bool telling_ = false;" "OLD std::uint64_t serial_ = 0;")
# A late request brings the value of a quorum's ticket back.
put_back("quorum_ticket_keeps_value quorum ticket stranding_links"
  "if (!grant_.may_be_queued) return done({});"
  "if (BUG ? !grant_.stray : !grant_.may_be_queued) return done({});")

# A worker that has left stays in its group while one member of a quorum still lists it.
put_back("minority_keeps_a_worker quorum balancer"
  "lists.size() - listings < majority" "OLD || BUG")

# A waiter keeps what a member has granted after the others had refused.
put_back("late_grant_kept quorum mutex" "void on_late_grant() {" "OLD if (BUG) return;")

# ---- run_once ----

# A job is granted under the value of an unanswered request. Late copies of that request and of the
# release then record a success that had run out.
put_back("late_requests_repeat_success job stranding_links"
  "terms_.stops_at_mark && effect_ == Effect::unknown" "OLD && !BUG")

# A late copy of the release stores the success again, for the whole time.
put_back("late_release_prolongs_success job late_requests"
  "if holder == value or has_flag('U')" "OLD or has_flag('Z')")
put_back("late_release_prolongs_success job late_requests"
  "if (form.with_queue) flags += 'Q';" "OLD if (BUG && call.must_survive() && call.is<op::Release>()) flags += 'Z';")
# A split vote on the release counts as a recorded success.
put_back("success_recorded_by_minority quorum job"
  "call_.must_survive() && !call_.is<op::Acquire>()"
  "OLD && !(BUG && call_.is<op::Release>())")
# One member's memory of a success is enough to skip the job.
put_back("success_reported_by_minority quorum job"
  "result.marked = marked_ >= majority();"
  "OLD if (BUG) result.marked = !result.held && marked_ > 0;")
# A release that was sent again and finds nothing reports `released`.
put_back("resent_release_succeeds job restart"
  "if (outcome.held || !may_have_run_) {"
  "if (BUG && may_have_run_) report(UnlockStatus::released, {}); OLD")
# Local waiters are told of a success that was forgotten before the answer arrived.
put_back("success_dated_by_answer job slow_replies"
  "announce_success(result.marked_after);" "announce_success(BUG ? runtime_.now() : result.marked_after);")
# Local waiters are told of a success although the hold was lost.
put_back("lost_run_is_success job restart"
  "if (status != UnlockStatus::lost) self->announce_success(time);"
  "if (BUG || status != UnlockStatus::lost) self->announce_success(time);")

# ---- Giving up ----

# With replicas, a waiter's release overtakes its last request, whose entry stays in the queue.
put_back("release_overtakes_request mutex failover"
  "unanswered_values_.contains(call.claim->value())" "OLD && !BUG")

# After NOSCRIPT, a cancelled call's acquire is sent again, and takes the lock after its release.
put_back("acquire_follows_release mutex"
  "if (call.claim->is_given_up &&" "OLD !BUG &&")

# ---- Request::deadline ----

# A call that may have overtaken its registry's release pauses beyond its deadline.
put_back("pause_past_deadline mutex"
  "deadline_timer_.set(deadline_.last_moment," "deadline_timer_.set(BUG ? never : deadline_.last_moment,")

# ---- These never were bugs: they show that each rule can fail. ----

put_back("answer_awaited_past_deadline late_replies"
  "std::max(terms.wait, settings.io_timeout)), last)"
  "std::max(terms.wait, settings.io_timeout)), BUG ? never : last)")

put_back("kept_grant_used_late hot pause_client"
  "if (!accepts || !slice->is_usable(now)) {" "if (!accepts || (!BUG && !slice->is_usable(now))) {")
put_back("kept_grant_released_too hot"
  "return std::exchange(slice->kept_, std::nullopt);"
  "if (BUG) slice->release(*slice->kept_); OLD")
put_back("slice_renews_its_lease long_slices"
  "grant_.deadline = lease_end_;" "OLD if (BUG) grant_.deadline = terms_.deadline(time, terms_.lease);")
put_back("slice_uses_its_lease_up long_slices mutex partition"
  "grant.deadline - settings.defaults.lease / 2)" "BUG ? grant.deadline : OLD")
put_back("waiter_passed_again hot"
  "!queue.was_first_waiter_passed_before(grant.received)" "BUG || OLD")
put_back("quick_return_skips_the_queue busy"
  "auto note = HoldNote::first(terms_);"
  "if (BUG && !found_busy() && queue_.returns.are_expected() && random_below(8) == 0) {
     request_.follows_own_release = true;
     return registry_->call(claim(), op::Acquire{terms_.lease});
   } OLD")
put_back("idle_grant_kept long_slices"
  "kept_at_ + longest_idle)" "BUG ? never : OLD")

put_back("worker_trusts_its_lease_too_long balancer"
  "terms.notice = terms.lease / 5;" "OLD if (BUG) terms.notice = -terms.lease;")
put_back("free_names_not_dealt balancer"
  "count_out_free_names();" "if (!BUG || workers.size() > 1) OLD")
put_back("shares_differ_by_two balancer"
  "loads_[taker] + 2 >" "loads_[taker] + (BUG ? 3 : 2) >")
put_back("group_polled_too_seldom balancer"
  "after(sent, poll_pause())" "after(sent, poll_pause() * (BUG ? 3 : 1))")
put_back("shares_ignore_holders balancer"
  "workers[worker].list, id)) continue;" "OLD if (BUG) continue;")
put_back("mark_ends_before_its_period periodic"
  "std::move(done), end);" "std::move(done), BUG ? end - millis(50) : end);")
put_back("mark_outlasts_its_period periodic"
  "clock_ + terms_.min_hold" "clock_ + (BUG ? periods_.length : terms_.min_hold)")
put_back("early_caller_skips periodic"
  "now() < patience_ends() ?" "!BUG && OLD")
put_back("early_without_limit periodic"
  "length / 4, std::chrono::minutes(1)" "length / 4, BUG ? forever : std::chrono::minutes(1)")
put_back("offset_ignored periodic"
  "(time - offset) % length" "(BUG ? time : time - offset) % length")
put_back("period_of_the_next_run periodic"
  "clock_ = outcome.clock;" "OLD if (BUG) clock_ += periods_.length;")

# A file that has not changed keeps its time, so the copy is not built again.
foreach(file IN LISTS files)
  set(present "")
  if(EXISTS "${COPY}/${file}")
    file(READ "${COPY}/${file}" present)
  endif()
  if(NOT present STREQUAL "${text_${file}}")
    file(WRITE "${COPY}/${file}" "${text_${file}}")
  endif()
endforeach()
foreach(part CMakeLists.txt cmake tests)
  file(CREATE_LINK "${root}/${part}" "${COPY}/${part}" SYMBOLIC)
endforeach()
list(REMOVE_DUPLICATES bugs)
list(JOIN bugs "\n" bugs)
file(WRITE "${COPY}/bugs" "${bugs}\n")
