#include <optional>
#include <redislock/detail/quorum_store.hpp>

#include "scripted_store.hpp"

namespace redislock::detail {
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

  void submit(Op op) {
    step([&] {
      quorum_->submit(
          {.op = op, .claim = std::make_shared<Claim>(Claim{"app:k"}), .timeout = io_timeout},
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
  submit(Op::acquire);
  vote(0, {.yes = true});
  EXPECT_FALSE(result);
  vote(2, {.yes = true});
  EXPECT_TRUE(result.value().yes);
}

TEST_F(QuorumSteps, APartialGrantIsGivenBack) {
  submit(Op::acquire);
  vote(0, {.yes = true});
  vote(1, {});
  pass(Hours(1));
  EXPECT_FALSE(result.value().yes);
  EXPECT_TRUE(result.value().retire);
}

TEST_F(QuorumSteps, AMissingMajorityIsAnOutageAndNotBusy) {
  submit(Op::acquire);
  vote(0, {});
  vote(1, never_sent());
  vote(2, never_sent());
  EXPECT_EQ(result.value().failure.code, Errc::unavailable);
}

TEST_F(QuorumSteps, ASplitRenewalIsNeitherConfirmedNorLost) {
  submit(Op::renew);
  vote(0, {.yes = true});
  vote(1, {});
  vote(2, no_answer());
  EXPECT_TRUE(result.value().failure.transient);
}

TEST_F(QuorumSteps, ASplitAdoptionWaitsForTheMemberThatDecides) {
  submit(Op::adopt);
  vote(0, {.yes = true});
  vote(1, {});
  pass(Hours(1));
  vote(2, {.yes = true});
  EXPECT_TRUE(result.value().yes);
}

TEST_F(QuorumSteps, AnInspectionNamesTheOwnerOfTheMajorityAndNotOfTheFirstToAnswer) {
  submit(Op::inspect);
  vote(0, {.yes = true, .owner = "former"});
  vote(1, {.yes = true, .owner = "present"});
  pass(io_timeout / 4);
  vote(2, {.yes = true, .owner = "present"});
  EXPECT_EQ(result.value().owner, "present");
}

TEST_F(QuorumSteps, ASplitInspectionEndsInTimeWithoutASilentMember) {
  submit(Op::inspect);
  vote(0, {.yes = true, .owner = "holder"});
  vote(1, {});
  pass(io_timeout / 2);
  EXPECT_EQ(result.value().owner, "holder");
}

TEST_F(QuorumSteps, ALateSplitDoesNotProlongAnInspection) {
  submit(Op::release);
  submit(Op::inspect);
  for (std::size_t member = 0; member < 3; ++member) vote(member, {.yes = true});
  result.reset();
  pass(Hours(1));
  vote(0, {.yes = true, .owner = "holder"});
  vote(1, {});
  pass(io_timeout / 2 - Hours(1));
  EXPECT_EQ(result.value().owner, "holder");
}

TEST_F(QuorumSteps, ATokenIsTheLargestOfAMajorityAndCountsOnceWrittenBack) {
  submit(Op::fence);
  vote(0, {.yes = true, .token = 9});
  vote(1, {.yes = true, .token = 5});
  EXPECT_EQ(vote(0, {.yes = true, .token = 9}).token, 9U);
  EXPECT_FALSE(result);
  EXPECT_EQ(vote(1, {.yes = true, .token = 9}).token, 9U);
  EXPECT_EQ(result.value().token, 9U);
}

}  // namespace
}  // namespace redislock::detail
