#include "scripted_store.hpp"

namespace redislock::detail {
namespace {

using AcquisitionSteps = SteppedTest;

TEST_F(AcquisitionSteps, OnlyTheFirstInLineAsksTheStore) {
  ask({});
  ask({});
  EXPECT_EQ(unanswered(), 1U);
}

TEST_F(AcquisitionSteps, ReadersAskTogetherButNotPastAWriter) {
  ask({}, shared_access);
  ask({}, shared_access);
  ask({});
  ask({}, shared_access);
  EXPECT_FALSE(take(Op::acquire).call.queue_only);
  EXPECT_FALSE(take(Op::acquire).call.queue_only);
  EXPECT_TRUE(take(Op::acquire).call.queue_only);
  EXPECT_EQ(unanswered(), 0U);
}

TEST_F(AcquisitionSteps, AWritersPlaceInTheQueueDoesNotHideAReadersOutage) {
  const Caller& reader = ask({}, shared_access);
  answer(Op::acquire, never_sent());
  answer(Op::acquire, never_sent());
  ask({});
  EXPECT_TRUE(answer(Op::acquire, {}).queue_only);
  pass(outage_limit);
  EXPECT_FALSE(answer(Op::acquire, never_sent()).queue_only);
  EXPECT_EQ(reader.failure.code, Errc::unavailable);
}

TEST_F(AcquisitionSteps, AResendKeepsItsValue) {
  ask({});
  const Call first = answer(Op::acquire, no_answer());
  EXPECT_EQ(take(Op::acquire).call.claim->value, first.claim->value);
}

TEST_F(AcquisitionSteps, AValueThatWasGivenBackIsNeverAskedForAgain) {
  ask({});
  const Call first = answer(Op::acquire, {.retire = true});
  EXPECT_EQ(answer(Op::release, {}).claim->value, first.claim->value);
  pass(retry_interval);
  EXPECT_NE(take(Op::acquire).call.claim->value, first.claim->value);
}

TEST_F(AcquisitionSteps, TheLeaseCountsFromTheRequest) {
  const Caller& caller = ask({});
  const Time sent = runtime().now();
  pass(Hours(5));
  answer(Op::acquire, {.yes = true});
  EXPECT_LE(caller.hold->deadline(), sent + lease - lease / 100);
  EXPECT_GT(caller.hold->deadline(), sent + lease - lease / 100 - Hours(1));
}

TEST_F(AcquisitionSteps, AGrantThatArrivesAfterItsLeaseIsNoSuccess) {
  const Caller& caller = ask({.lease = Hours(2)});
  pass(Hours(2));
  answer(Op::acquire, {.yes = true});
  EXPECT_FALSE(caller.finished);
  answer(Op::acquire, {.yes = true});
  EXPECT_TRUE(caller.hold);
}

TEST_F(AcquisitionSteps, ARefusalSleepsForTheShorterOfTheIntervalAndTheHint) {
  ask({});
  answer(Op::acquire, {.retry_after = Hours(2)});
  pass(Hours(1));
  EXPECT_EQ(unanswered(), 0U);
  pass(Hours(1));
  answer(Op::acquire, {});
  pass(retry_interval - Hours(1));
  EXPECT_EQ(unanswered(), 0U);
  pass(Hours(1));
  EXPECT_EQ(unanswered(), 1U);
}

TEST_F(AcquisitionSteps, AWakeUpThatOvertakesTheRefusalIsNotLost) {
  ask({});
  const auto request = take(Op::acquire);
  step([&] { request.call.waiter->wake(); });
  deliver(request, {});
  EXPECT_EQ(unanswered(), 1U);
}

TEST_F(AcquisitionSteps, ATryBehindAnUnansweredRequestWaitsForItsVerdict) {
  ask({});
  const Caller& second = ask({.wait = Hours(0)});
  EXPECT_FALSE(second.finished);
  answer(Op::acquire, {});
  EXPECT_TRUE(second.busy());
}

TEST_F(AcquisitionSteps, AWaiterBehindAnOutageGetsTheErrorAndNotBusy) {
  ask({});
  const Caller& second = ask({.wait = Hours(1)});
  answer(Op::acquire, never_sent());
  answer(Op::acquire, never_sent());
  pass(Hours(1));
  EXPECT_EQ(second.failure.code, Errc::unavailable);
}

TEST_F(AcquisitionSteps, AFirstAttemptGetsTheWholeIoTimeout) {
  const Caller& caller = ask({.wait = Hours(1)});
  pass(io_timeout - Hours(1));
  EXPECT_FALSE(caller.finished);
  pass(Hours(1));
  EXPECT_EQ(caller.failure.code, Errc::unavailable);
}

TEST_F(AcquisitionSteps, UntimedWaitersBearOneOutageLimitTogether) {
  const Caller& first = ask({});
  const Caller& second = ask({});
  answer(Op::acquire, never_sent());
  answer(Op::acquire, never_sent());
  pass(outage_limit - Hours(1));
  answer(Op::acquire, never_sent());
  EXPECT_FALSE(first.finished || second.finished);
  pass(Hours(1));
  answer(Op::acquire, never_sent());
  EXPECT_EQ(first.failure.code, Errc::unavailable);
  EXPECT_EQ(second.failure.code, Errc::unavailable);
}

TEST_F(AcquisitionSteps, ALastingFailureIsThrownAtOnceAndNamesTheKey) {
  const Caller& caller = ask({});
  answer(Op::acquire, {{Errc::denied, "no"}});
  EXPECT_EQ(caller.failure.code, Errc::denied);
  EXPECT_EQ(caller.failure.message, "lock \"app:k\": no");
  EXPECT_EQ(unanswered(), 0U);
}

TEST_F(AcquisitionSteps, AGrantAfterCancellationIsReleasedAgain) {
  const Caller& caller = ask({});
  const auto request = take(Op::acquire);
  step([&] { caller.acquisition->cancel(); });
  answer(Op::release, {});
  deliver(request, {.yes = true});
  EXPECT_EQ(answer(Op::release, {.yes = true}).claim->value, request.call.claim->value);
  EXPECT_EQ(stats().pending_releases, 0U);
}

TEST_F(AcquisitionSteps, AnUnansweredRequestIsSweptUpForOneLease) {
  const Caller& caller = ask({});
  const auto request = take(Op::acquire);
  step([&] { caller.acquisition->cancel(); });
  answer(Op::release, {});
  deliver(request, no_answer());
  for (int third = 0; third < 3; ++third) {
    answer(Op::release, {});
    EXPECT_EQ(stats().pending_releases, 1U);
    pass(lease / 3);
  }
  answer(Op::release, {});
  EXPECT_EQ(stats().pending_releases, 0U);
}

// A hold that followed another back to back, for long enough to owe a gap.
class GapSteps : public SteppedTest {
 protected:
  GapSteps() {
    Hold& first = hold();
    const Caller& second = ask({.fence = true});  // takes no hand-off
    step([&] { first.unlock([](UnlockStatus) {}); });
    answer(Op::release, {.yes = true});
    answer(Op::acquire, {.yes = true});
    pass(Hours(1));
    holder_ = second.hold;
  }

  void unlock() {
    step([&] { holder_->unlock([](UnlockStatus) {}); });
    answer(Op::release, {.yes = true});
  }

 private:
  std::shared_ptr<Hold> holder_;
};

TEST_F(GapSteps, AGapDoesNotPutAReaderBehindALaterWriter) {
  ask({}, shared_access);
  ask({}, shared_access);
  ask({});
  unlock();
  EXPECT_FALSE(take(Op::acquire).call.queue_only);
  EXPECT_FALSE(take(Op::acquire).call.queue_only);
  EXPECT_TRUE(take(Op::acquire).call.queue_only);
}

TEST_F(GapSteps, AGapThatOutlastsTheWaitDoesNotMakeAFreeLockBusy) {
  const Caller& next = ask({.wait = Hours(1), .fence = true});
  unlock();
  EXPECT_EQ(unanswered(), 0U);
  stall(Hours(2));
  pass({});
  answer(Op::acquire, {.yes = true});
  EXPECT_TRUE(next.hold);
}

TEST_F(GapSteps, AGapEndsWithinAShortWait) {
  ask({.wait = Hours(1), .fence = true});
  stall(Hours(1) - millis(2));
  unlock();
  pass(millis(2));
  EXPECT_EQ(unanswered(), 1U);
}

}  // namespace
}  // namespace redislock::detail
