#include "redislock/detail/machine/survey_order.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <optional>
#include <set>

namespace redislock::detail {
namespace {

// Servers that share the names of a SurveyOrder. A survey goes to the server of its first name.
struct SurveyedServers {
  std::size_t names = 0, count = 1;
  bool is_proxy = false;
  std::size_t run_length = 1;  // how many names in a row are on one server, as with hash tags
  std::set<std::size_t> free{};
  std::optional<std::size_t> server_down{};
  SurveyOrder order{names};

  std::size_t server_of(std::size_t name) const { return name / run_length % count; }

  Outcome answer(const SurveyOrder::Batch& batch) const {
    const std::size_t server = server_of(batch.front());
    if (server == server_down) return {};
    const Presence foreign = is_proxy ? Presence::absent : Presence::unknown;
    Outcome outcome{.may_be_from_proxy = is_proxy};
    for (const std::size_t name : batch) {
      const Presence own = free.contains(name) ? Presence::absent : Presence::present;
      outcome.presence.push_back(server_of(name) == server ? own : foreign);
    }
    return outcome;
  }

  // Returns the names that an AnyQueue would try, which is one after each survey.
  std::set<std::size_t> tried_in(std::size_t surveys) {
    std::set<std::size_t> tried;
    for (; surveys > 0; --surveys) {
      const SurveyOrder::Batch batch = order.next_batch();
      order.note_answer(batch, answer(batch));
      if (const auto name = order.take_free()) tried.insert(*name);
    }
    return tried;
  }
};

// A name stays free after it is tried, as a reserved one would. The others must still be tried.
TEST(SurveyOrder, FindsFreeNamesWithinTheDocumentedNumberOfSurveysBehindAProxy) {
  for (const std::size_t shards : {1U, 2U, 8U}) {
    for (const std::size_t names : {100U, 400U, 4'000U}) {
      SurveyedServers servers{
          .names = names, .count = shards, .is_proxy = true, .free = {3, 4, 5, 6, 90}};
      const auto tried = servers.tried_in(shards * names / 100 + servers.free.size());
      EXPECT_TRUE(std::ranges::includes(tried, servers.free)) << shards << " shards of " << names;
    }
  }
}

TEST(SurveyOrder, FindsAFreeNameOnEachNodeOfACluster) {
  SurveyedServers servers{.names = 400, .count = 3, .free = {0, 1, 2}};
  EXPECT_EQ(servers.tried_in(3UL * 4), servers.free);
}

// A node that has restarted empty has no keys, but grants nothing until its grace is over.
TEST(SurveyOrder, IsNotHeldUpByANodeWhoseNamesAllStayFree) {
  for (const std::size_t run_length : {1U, 600U}) {
    SurveyedServers servers{.names = 1'200, .count = 2, .run_length = run_length, .free = {1'001}};
    for (std::size_t name = 0; name < servers.names; ++name) {
      if (servers.server_of(name) == 0) servers.free.insert(name);
    }
    EXPECT_TRUE(servers.tried_in(2UL * 12).contains(1'001)) << "in runs of " << run_length;
  }
}

// The order is random, but the chance that 100 surveys all miss the living node is below 2^-90.
TEST(SurveyOrder, IsNotHeldUpByANodeThatIsDown) {
  for (int start = 0; start < 100; ++start) {
    SurveyedServers servers{
        .names = 100, .count = 2, .run_length = 50, .free = {75}, .server_down = 0};
    ASSERT_EQ(servers.tried_in(100), servers.free);
  }
}

}  // namespace
}  // namespace redislock::detail
