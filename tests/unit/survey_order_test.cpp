#include "redislock/detail/machine/survey_order.hpp"

#include <gtest/gtest.h>

#include <set>

namespace redislock::detail {
namespace {

// Servers that share the names of a SurveyOrder between them. A survey goes to the server of its
// first name, which says `foreign` of the names of the other servers.
struct SurveyedServers {
  std::size_t count = 1;
  Presence foreign = Presence::unknown;
  std::set<std::size_t> free{};

  SurveyOrder::Batch survey(SurveyOrder& order) const {
    SurveyOrder::Batch batch = order.next_batch();
    std::vector<Presence> found;
    for (const std::size_t name : batch) {
      const Presence own = free.contains(name) ? Presence::absent : Presence::present;
      found.push_back(name % count == batch.front() % count ? own : foreign);
    }
    order.note_answer(batch, found);
    return batch;
  }

  // Tries one name after each survey, as an AnyQueue does, until none is free or `most` are sent.
  void take_free_names(std::size_t names, int most) {
    SurveyOrder order(names);
    for (int surveys = 0; surveys < most && !free.empty(); ++surveys) {
      survey(order);
      if (const auto name = order.take_free()) free.erase(*name);
    }
  }
};

// A proxy's shard says of every other shard's name that it is absent.
TEST(SurveyOrder, FindsFreeNamesAmongThoseOfAProxysOtherShards) {
  for (const int shards : {2, 8}) {
    for (const int hundreds : {1, 4, 40}) {
      SurveyedServers servers{static_cast<std::size_t>(shards), Presence::absent, {3, 4, 5, 6, 90}};
      servers.take_free_names(100 * static_cast<std::size_t>(hundreds), shards * hundreds + 5);
      EXPECT_EQ(servers.free.size(), 0U) << shards << " shards, " << hundreds << "00 names";
    }
  }
}

TEST(SurveyOrder, FindsAFreeNameOnEachNodeOfACluster) {
  SurveyedServers servers{3, Presence::unknown, {0, 1, 2}};
  servers.take_free_names(400, 3 * 4 + 3);
  EXPECT_EQ(servers.free.size(), 0U);
}

// A node that has restarted empty has no keys, but grants nothing until its grace is over.
TEST(SurveyOrder, IsNotHeldUpByANodeWhoseNamesAllStayFree) {
  SurveyedServers servers{.count = 3, .free = {1'000}};
  for (std::size_t name = 0; name < 1'200; name += 3) servers.free.insert(name);
  SurveyOrder order(1'200);
  std::set<std::size_t> tried;
  for (int surveys = 0; surveys < 3 * 12; ++surveys) {
    servers.survey(order);
    if (const auto name = order.take_free()) tried.insert(*name);
  }
  EXPECT_TRUE(tried.contains(1'000));
}

// A name that is reserved for a waiter seems free, but cannot be had.
TEST(SurveyOrder, GoesOnPastNamesThatStayFree) {
  const SurveyedServers servers{.free = {10, 11, 12, 250}};
  SurveyOrder order(400);
  std::set<std::size_t> covered;
  for (int surveys = 0; surveys < 5; ++surveys) {
    const SurveyOrder::Batch batch = servers.survey(order);
    covered.insert(batch.begin(), batch.end());
  }
  EXPECT_EQ(covered.size(), 400U);
}

}  // namespace
}  // namespace redislock::detail
