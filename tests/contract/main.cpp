#include <gtest/gtest.h>

#include <string_view>

#include "backend.hpp"
#include "peer.hpp"

int main(int argc, char** argv) {
  using namespace redislock::contract;
  if (argc > 1 && argv[1] == kPeerFlag) return run_peer({argv + 2, argv + argc});

  ::testing::InitGoogleTest(&argc, argv);
  const int status = RUN_ALL_TESTS();
  Backend::stop_all();
  return status;
}
