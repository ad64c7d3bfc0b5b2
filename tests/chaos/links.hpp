#pragma once

#include <deque>
#include <string>

#include "chaos/fault.hpp"
#include "support/deployment.hpp"
#include "support/relay.hpp"

namespace redislock::chaos {

// A relay between each client and each server, so that one client can be cut off while the others
// carry on.
class Links {
 public:
  explicit Links(testing::Deployment&);

  std::string addresses_for(std::size_t client) const;  // joined by commas
  FaultGroup faults();

 private:
  struct Link {
    explicit Link(int server_port) : relay(server_port) {}
    testing::Relay relay;
    testing::Relay::Connection last_half_open = 0;
  };
  using Change = std::function<void(Link&)>;

  // Applies `harm` to some of one client's links.
  Fault fault(std::string name, const Change& harm, const Change& mend);

  std::array<std::deque<Link>, client_count> links_;
};

}  // namespace redislock::chaos
