#include <optional>
#include <redislock/detail/store/quorum_store.hpp>

#include "scripted_store.hpp"

namespace REDISLOCK_NAMESPACE::detail {
namespace {

class QuorumSteps : public SteppedTest {
 protected:
  QuorumSteps() {
    std::vector<std::unique_ptr<Store>> stores;
    for (ScriptedStore*& member : members_) {
      auto store = std::make_unique<ScriptedStore>();
      member = store.get();
      stores.push_back(std::move(store));
    }
    quorum_ = std::make_unique<QuorumStore>(runtime(), std::move(stores));
  }

  static Outcome held_by(const char* owner, const char* label = "") {
    const auto info = std::make_shared<Inspected>();
    info->owner = owner;
    info->label = label;
    info->holders = {{owner, label}};
    return {.held = true, .info = info};
  }

  static Outcome shared_by(const std::vector<Party>& readers) {
    const Outcome outcome = held_by("first to come");
    outcome.info->holders = readers;
    outcome.info->sharers = readers.size();
    return outcome;
  }

  static Outcome listing(const std::vector<ReaderList::Reader>& readers) {
    return {.held = true, .readers = std::make_shared<ReaderList>(ReaderList{readers})};
  }

  void submit(const Call::Step& what) {
    step([&] {
      quorum_->submit({std::make_shared<Claim>(key_, Access(), "v#1"), io_timeout, what},
                      [this](Outcome outcome) { result = std::move(outcome); });
    });
  }
  Call vote(std::size_t member, Outcome outcome) {
    const auto pending = members_.at(member)->take();
    deliver(pending, std::move(outcome));
    return pending.call;
  }

  std::optional<Outcome> result;

 private:
  std::array<ScriptedStore*, 3> members_{};
  std::unique_ptr<QuorumStore> quorum_;
};

TEST_F(QuorumSteps, AMajorityDecidesWithoutTheRest) {
  submit(op::Acquire{});
  vote(0, {.held = true});
  EXPECT_FALSE(result);
  vote(2, {.held = true});
  EXPECT_TRUE(result.value().held);
}

TEST_F(QuorumSteps, APartialGrantIsGivenBack) {
  submit(op::Acquire{});
  vote(0, {.held = true});
  vote(1, {});
  pass(Hours(1));
  EXPECT_FALSE(result.value().held);
  EXPECT_TRUE(result.value().retire);
}

TEST_F(QuorumSteps, AWaiterAsksNoFasterThanUsualIfOneMemberKeepsGranting) {
  struct Poller final : Waiter {
    void wake(Reason /*reason*/) override {}
  };
  const op::Acquire poll{.waiter = std::make_shared<Poller>(), .next_attempt_in = retry_interval};
  const auto pause_after_split = [&] {
    submit(poll);
    vote(0, {.held = true});
    vote(1, {});
    vote(2, {});
    return result.value().retry_after;
  };
  EXPECT_LE(pause_after_split(), millis(50));
  for (int splits = 0; splits < 30; ++splits) pause_after_split();
  EXPECT_GE(pause_after_split(), retry_interval / 2);
}

TEST_F(QuorumSteps, AJobIsFinishedIfAMajorityRemembersIt) {
  submit(op::Acquire{});
  vote(0, {.marked = true});
  vote(1, {});
  pass(io_timeout / 4);
  EXPECT_FALSE(result);
  vote(2, {.marked = true});
  EXPECT_TRUE(result.value().marked);
}

TEST_F(QuorumSteps, AJobThatOnlyALaggingMemberRemembersIsBusy) {
  submit(op::Acquire{});
  vote(0, {.marked = true});
  vote(1, {});
  vote(2, {});
  EXPECT_FALSE(result.value().held);
  EXPECT_FALSE(result.value().marked);
}

TEST_F(QuorumSteps, AMissingMajorityIsAnOutageAndNotBusy) {
  submit(op::Acquire{});
  vote(0, {});
  vote(1, never_sent());
  vote(2, never_sent());
  EXPECT_EQ(result.value().failure.code, Errc::unavailable);
}

TEST_F(QuorumSteps, ASplitRenewalIsNeitherConfirmedNorLost) {
  submit(op::Renew{});
  vote(0, {.held = true});
  vote(1, {});
  vote(2, no_answer());
  EXPECT_TRUE(result.value().failure.transient);
}

TEST_F(QuorumSteps, AReleaseThatOnlyALaggingMemberConfirmsFindsTheHoldLost) {
  submit(op::Release{});
  vote(0, {.held = true});
  vote(1, {});
  pass(io_timeout / 4);
  vote(2, {});
  EXPECT_FALSE(result.value().held);
}

TEST_F(QuorumSteps, ASplitReleaseEndsInTimeWithoutASilentMember) {
  submit(op::Release{});
  vote(0, {.held = true});
  vote(1, {});
  pass(io_timeout / 2);
  EXPECT_TRUE(result.value().held);
}

TEST_F(QuorumSteps, ASplitReleaseThatNobodyIsToldOfEndsAtOnce) {
  submit(op::Release{.is_reported = false});
  vote(0, {.held = true});
  vote(1, {});
  EXPECT_TRUE(result);
}

TEST_F(QuorumSteps, AReleaseSaysThatMembersHadWrittenBeforeTheyFoundNothing) {
  submit(op::Release{.keep = Hours(1), .leaves_mark = true});
  Outcome rewritten;
  rewritten.failure.effect = Effect::partial;
  vote(0, rewritten);
  vote(1, rewritten);
  EXPECT_FALSE(result.value().failure);
  EXPECT_EQ(result.value().failure.effect, Effect::partial);
}

TEST_F(QuorumSteps, AReaderThatAMajorityLacksHasLeft) {
  submit(op::ListReaders{});
  vote(0, listing({{"left", 1, ""}, {"stays", 1, ""}}));
  vote(1, listing({{"stays", 1, ""}}));
  pass(io_timeout / 4);
  vote(2, listing({}));
  EXPECT_EQ(result.value().readers->readers, (std::vector<ReaderList::Reader>{{"stays", 1, ""}}));
}

TEST_F(QuorumSteps, AReaderThatASilentMemberMayHaveStays) {
  submit(op::ListReaders{});
  vote(0, listing({{"stays", 1, ""}}));
  vote(1, listing({}));
  pass(io_timeout / 2);
  EXPECT_EQ(result.value().readers->readers, (std::vector<ReaderList::Reader>{{"stays", 1, ""}}));
}

TEST_F(QuorumSteps, ASplitAdoptionWaitsForTheMemberThatDecides) {
  submit(op::Adopt{});
  vote(0, {.held = true});
  vote(1, {});
  pass(Hours(1));
  vote(2, {.held = true});
  EXPECT_TRUE(result.value().held);
}

TEST_F(QuorumSteps, AnInspectionNamesTheOwnerOfTheMajorityAndNotOfTheFirstToAnswer) {
  submit(op::Inspect{});
  vote(0, held_by("former"));
  vote(1, held_by("present"));
  pass(io_timeout / 4);
  vote(2, held_by("present"));
  EXPECT_EQ(result.value().info->owner, "present");
}

TEST_F(QuorumSteps, AnInspectionShowsTheLabelOfTheMajorityAndNotOfTheFirstToAnswer) {
  submit(op::Inspect{});
  vote(0, held_by("holder", "step 1"));
  vote(1, held_by("holder", "step 2"));
  vote(2, held_by("holder", "step 2"));
  EXPECT_EQ(result.value().info->label, "step 2");
}

TEST_F(QuorumSteps, AnInspectionNamesTheOwnerOfTheMajorityEvenIfAllLabelsDiffer) {
  submit(op::Inspect{});
  vote(0, held_by("former"));
  vote(1, held_by("present", "step 1"));
  vote(2, held_by("present", "step 2"));
  EXPECT_EQ(result.value().info->owner, "present");
}

TEST_F(QuorumSteps, AnInspectionShowsTheReadersOfTheMajorityEvenIfAllListsDiffer) {
  submit(op::Inspect{});
  vote(0, shared_by({{"a", "step 1"}, {"left"}}));
  vote(1, shared_by({{"a", "step 2"}, {"b"}, {"c"}, {"refused"}}));
  vote(2, shared_by({{"a", "step 2"}, {"b"}, {"c"}}));
  const Inspected& info = *result.value().info;
  std::string shown;
  for (const Party& reader : info.holders) shown += reader.owner + ':' + reader.label + ',';
  EXPECT_EQ(shown, "a:step 2,b:,c:,");
  EXPECT_EQ(info.sharers, 3U);
}

TEST_F(QuorumSteps, AWriterThatOneMemberKeptHidesNoReader) {
  submit(op::Inspect{});
  vote(0, held_by("former"));
  vote(1, shared_by({{"reader"}}));
  const Outcome with_another_first = shared_by({{"reader"}});
  with_another_first.info->owner = "reader";
  vote(2, with_another_first);
  EXPECT_EQ(result.value().info->holders.at(0).owner, "reader");
}

TEST_F(QuorumSteps, AnInspectionKeepsTheCountOfReadersThatItDoesNotList) {
  submit(op::Inspect{});
  for (std::size_t member = 0; member < 3; ++member) {
    const Outcome outcome = shared_by({{std::to_string(member)}});
    outcome.info->sharers = 500;
    vote(member, outcome);
  }
  EXPECT_EQ(result.value().info->sharers, 500U);
}

TEST_F(QuorumSteps, AnInspectionShowsTheWaitsOfTheMajorityAndSkipsNoMembersPage) {
  const auto waiting = [](const std::vector<Inspected::Wait>& waits, const char* next_page) {
    const Outcome outcome = held_by("first to come");
    outcome.info->waits = waits;
    outcome.info->next_page = next_page;
    return outcome;
  };
  const Inspected::Wait one{"a", "x"}, other{"b", "y"}, ended{"c", "z"};
  submit(op::Inspect{});
  vote(0, waiting({one, ended}, ""));
  vote(1, waiting({other}, "e"));
  vote(2, waiting({one, other}, "d"));
  EXPECT_EQ(result.value().info->waits, (std::vector{one, other}));
  EXPECT_EQ(result.value().info->next_page, "d");
}

TEST_F(QuorumSteps, ASplitInspectionEndsInTimeWithoutASilentMember) {
  submit(op::Inspect{});
  vote(0, held_by("holder"));
  vote(1, {});
  pass(io_timeout / 2);
  EXPECT_EQ(result.value().info->owner, "holder");
}

TEST_F(QuorumSteps, ALateSplitDoesNotProlongAnInspection) {
  submit(op::Release{});
  submit(op::Inspect{});
  for (std::size_t member = 0; member < 3; ++member) vote(member, {.held = true});
  result.reset();
  pass(Hours(1));
  vote(0, held_by("holder"));
  vote(1, {});
  pass(io_timeout / 2 - Hours(1));
  EXPECT_EQ(result.value().info->owner, "holder");
}

TEST_F(QuorumSteps, ATokenIsTheLargestOfAMajorityAndCountsOnceWrittenBack) {
  submit(op::Fence{});
  vote(0, {.held = true, .token = 9});
  vote(1, {.held = true, .token = 5});
  EXPECT_EQ(vote(0, {.held = true, .token = 9}).as<op::Fence>()->token, 9U);
  EXPECT_FALSE(result);
  EXPECT_EQ(vote(1, {.held = true, .token = 9}).as<op::Fence>()->token, 9U);
  EXPECT_EQ(result.value().token, 9U);
}

TEST_F(QuorumSteps, ASuccessIsRecordedOnlyByAMajority) {
  submit(op::Release{.keep = Hours(1), .leaves_mark = true});
  vote(0, {.held = true});
  vote(1, {});
  EXPECT_FALSE(result);
  vote(2, no_answer());
  EXPECT_TRUE(result.value().failure.transient);
}

}  // namespace
}  // namespace REDISLOCK_NAMESPACE::detail
