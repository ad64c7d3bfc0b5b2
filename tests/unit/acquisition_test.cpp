#include "scripted_store.hpp"

namespace REDISLOCK_NAMESPACE::detail {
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
  EXPECT_FALSE(keeps_place(take<op::Acquire>().call));
  EXPECT_FALSE(keeps_place(take<op::Acquire>().call));
  EXPECT_TRUE(keeps_place(take<op::Acquire>().call));
  EXPECT_EQ(unanswered(), 0U);
}

TEST_F(AcquisitionSteps, AWritersPlaceInTheQueueDoesNotHideAReadersOutage) {
  const Caller& reader = ask({}, shared_access);
  answer<op::Acquire>(never_sent());
  answer<op::Acquire>(never_sent());
  ask({});
  EXPECT_TRUE(keeps_place(answer<op::Acquire>({})));
  pass(outage_limit);
  EXPECT_FALSE(keeps_place(answer<op::Acquire>(never_sent())));
  EXPECT_EQ(reader.failure.code, Errc::unavailable);
}

TEST_F(AcquisitionSteps, AResendKeepsItsValue) {
  ask({});
  const Call first = answer<op::Acquire>(no_answer());
  EXPECT_EQ(take<op::Acquire>().call.claim->value(), first.claim->value());
}

TEST_F(AcquisitionSteps, AValueThatWasGivenBackIsNeverAskedForAgain) {
  ask({});
  const Call first = answer<op::Acquire>({.retire = true});
  EXPECT_EQ(answer<op::Release>({}).claim->value(), first.claim->value());
  pass(retry_interval);
  EXPECT_NE(take<op::Acquire>().call.claim->value(), first.claim->value());
}

TEST_F(AcquisitionSteps, AGrantThatComesAfterTheRefusalIsGivenBackAtOnce) {
  ask({});
  const Call first = answer<op::Acquire>({});
  Waiter& waiter = *first.as<op::Acquire>()->waiter;
  step([&] { waiter.amend_refusal({.retry_after = Hours(1), .retire = true}); });
  EXPECT_EQ(answer<op::Release>({}).claim->value(), first.claim->value());
  pass(Hours(1));
  EXPECT_NE(take<op::Acquire>().call.claim->value(), first.claim->value());
}

TEST_F(AcquisitionSteps, AGrantThatComesAfterTheRefusalDoesNotPutOffThePoll) {
  ask({});
  const Call first = answer<op::Acquire>({});
  pass(retry_interval - Hours(1));
  step([&] { first.as<op::Acquire>()->waiter->amend_refusal({.retire = true}); });
  answer<op::Release>({});
  pass(Hours(2));
  EXPECT_EQ(unanswered(), 1U);
}

TEST_F(AcquisitionSteps, AValueIsNotGivenBackWhileItIsAskedForAgain) {
  const Caller& caller = ask({});
  const Call first = answer<op::Acquire>({});
  pass(retry_interval);
  step([&] { first.as<op::Acquire>()->waiter->amend_refusal({.retire = true}); });
  answer<op::Acquire>({.held = true});
  EXPECT_EQ(unanswered(), 0U);
  EXPECT_EQ(caller.hold->claim().value(), first.claim->value());
}

TEST_F(AcquisitionSteps, TheLeaseCountsFromTheRequest) {
  const Caller& caller = ask({});
  const Time sent = runtime().now();
  pass(Hours(5));
  answer<op::Acquire>({.held = true});
  EXPECT_LE(caller.hold->deadline(), sent + lease - lease / 100);
  EXPECT_GT(caller.hold->deadline(), sent + lease - lease / 100 - Hours(1));
}

TEST_F(AcquisitionSteps, AGrantThatArrivesAfterItsLeaseIsNoSuccess) {
  const Caller& caller = ask({.lease = Hours(2)});
  pass(Hours(2));
  answer<op::Acquire>({.held = true});
  EXPECT_FALSE(caller.finished);
  answer<op::Acquire>({.held = true});
  EXPECT_TRUE(caller.hold);
}

TEST_F(AcquisitionSteps, ARefusalSleepsForTheShorterOfTheIntervalAndTheHint) {
  ask({});
  answer<op::Acquire>({.retry_after = Hours(2)});
  pass(Hours(1));
  EXPECT_EQ(unanswered(), 0U);
  pass(Hours(1));
  answer<op::Acquire>({});
  pass(retry_interval - Hours(1));
  EXPECT_EQ(unanswered(), 0U);
  pass(Hours(1));
  EXPECT_EQ(unanswered(), 1U);
}

TEST_F(AcquisitionSteps, AWakeUpThatOvertakesTheRefusalIsNotLost) {
  ask({});
  const auto request = take<op::Acquire>();
  step([&] { request.call.as<op::Acquire>()->waiter->wake(Waiter::Reason::turn); });
  deliver(request, {});
  EXPECT_EQ(unanswered(), 1U);
}

TEST_F(AcquisitionSteps, ATryBehindAnUnansweredRequestWaitsForItsVerdict) {
  ask({});
  const Caller& second = ask({.wait = Hours(0)});
  EXPECT_FALSE(second.finished);
  answer<op::Acquire>({});
  EXPECT_TRUE(second.busy());
}

TEST_F(AcquisitionSteps, AWaiterBehindAnOutageGetsTheErrorAndNotBusy) {
  ask({});
  const Caller& second = ask({.wait = Hours(1)});
  answer<op::Acquire>(never_sent());
  answer<op::Acquire>(never_sent());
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
  answer<op::Acquire>(never_sent());
  answer<op::Acquire>(never_sent());
  pass(outage_limit - Hours(1));
  answer<op::Acquire>(never_sent());
  EXPECT_FALSE(first.finished || second.finished);
  pass(Hours(1));
  answer<op::Acquire>(never_sent());
  EXPECT_EQ(first.failure.code, Errc::unavailable);
  EXPECT_EQ(second.failure.code, Errc::unavailable);
}

TEST_F(AcquisitionSteps, ALastingFailureIsThrownAtOnceAndNamesTheKey) {
  const Caller& caller = ask({});
  answer<op::Acquire>({{Errc::denied, "no"}});
  EXPECT_EQ(caller.failure.code, Errc::denied);
  EXPECT_EQ(caller.failure.message, "lock \"app:k\": no");
  EXPECT_EQ(unanswered(), 0U);
}

TEST_F(AcquisitionSteps, AGrantAfterCancellationIsReleasedAgain) {
  const Caller& caller = ask({});
  const auto request = take<op::Acquire>();
  step([&] { caller.acquisition->cancel(); });
  answer<op::Release>({});
  deliver(request, {.held = true});
  EXPECT_EQ(answer<op::Release>({.held = true}).claim->value(), request.call.claim->value());
  EXPECT_EQ(stats().pending_releases, 0U);
}

TEST_F(AcquisitionSteps, AnUnansweredRequestIsSweptUpForOneLease) {
  const Caller& caller = ask({});
  const auto request = take<op::Acquire>();
  step([&] { caller.acquisition->cancel(); });
  answer<op::Release>({});
  deliver(request, no_answer());
  for (int third = 0; third < 3; ++third) {
    answer<op::Release>({});
    EXPECT_EQ(stats().pending_releases, 1U);
    pass(lease / 3);
  }
  answer<op::Release>({});
  EXPECT_EQ(stats().pending_releases, 0U);
}

// A waiter that has been refused twice, an hour apart.
class HandoverSteps : public SteppedTest {
 protected:
  HandoverSteps() : caller(ask({})) {
    first_sent = runtime().now();
    waiter = answer<op::Acquire>({.retry_after = Hours(1)}).as<op::Acquire>()->waiter;
    pass(Hours(1));
    answer<op::Acquire>({});
  }
  void announce_grant() {
    step([&] { waiter->wake(Waiter::Reason::grant); });
  }

  const Caller& caller;
  Time first_sent;
  std::shared_ptr<Waiter> waiter;
};

TEST_F(HandoverSteps, TheLeaseCountsFromTheOfferAndNotFromTheMessageOrALaterAttempt) {
  pass(Hours(1));
  announce_grant();
  ASSERT_TRUE(caller.hold);
  EXPECT_EQ(unanswered(), 0U);
  EXPECT_LE(caller.hold->deadline(), first_sent + reliable_part(lease));
}

TEST_F(HandoverSteps, AMessageThatComesTooLateOnlyMakesTheWaiterAsk) {
  stall(lease / 3);
  announce_grant();
  EXPECT_FALSE(caller.finished);
  answer<op::Acquire>({});
  EXPECT_FALSE(caller.finished);
}

TEST_F(HandoverSteps, AMessageThatCrossesAPollWaitsForItsAnswer) {
  pass(retry_interval);
  announce_grant();
  EXPECT_FALSE(caller.finished);
  answer<op::Acquire>({});
  EXPECT_TRUE(caller.hold);
  EXPECT_EQ(unanswered(), 0U);
}

TEST_F(HandoverSteps, ARepeatedMessageChangesNothing) {
  announce_grant();
  const Time deadline = caller.hold->deadline();
  pass(Hours(1));
  announce_grant();
  EXPECT_EQ(caller.hold->deadline(), deadline);
  EXPECT_EQ(stats().acquired, 1U);
}

TEST_F(AcquisitionSteps, OnlyARenewedExclusiveHoldWithoutAFenceOffersAHandover) {
  const auto offers = [&](const Request& request, Access access = {}) {
    ask(request, access);
    const Call call = answer<op::Acquire>({{Errc::denied, "ends the wait"}});
    return call.as<op::Acquire>()->offer.lease > Span::zero();
  };
  EXPECT_TRUE(offers({}));
  EXPECT_FALSE(offers({.auto_renew = false}));
  EXPECT_FALSE(offers({.fence = true}));
  EXPECT_FALSE(offers({}, shared_access));
}

// A hold that followed another back to back, for long enough to owe a gap.
class GapSteps : public SteppedTest {
 protected:
  GapSteps() {
    Hold& first = hold();
    const Caller& second = ask({.fence = true});  // takes no hand-off
    step([&] { first.unlock([](UnlockStatus) {}); });
    answer<op::Release>({.held = true});
    answer<op::Acquire>({.held = true});
    pass(Hours(1));
    holder_ = second.hold;
  }

  void unlock() {
    step([&] { holder_->unlock([](UnlockStatus) {}); });
    answer<op::Release>({.held = true});
  }

 private:
  std::shared_ptr<Hold> holder_;
};

TEST_F(GapSteps, AGapDoesNotPutAReaderBehindALaterWriter) {
  ask({}, shared_access);
  ask({}, shared_access);
  ask({});
  unlock();
  EXPECT_FALSE(keeps_place(take<op::Acquire>().call));
  EXPECT_FALSE(keeps_place(take<op::Acquire>().call));
  EXPECT_TRUE(keeps_place(take<op::Acquire>().call));
}

TEST_F(GapSteps, AGapThatOutlastsTheWaitDoesNotMakeAFreeLockBusy) {
  const Caller& next = ask({.wait = Hours(1), .fence = true});
  unlock();
  EXPECT_EQ(unanswered(), 0U);
  stall(Hours(2));
  pass({});
  answer<op::Acquire>({.held = true});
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
}  // namespace REDISLOCK_NAMESPACE::detail
