#include "support/replication.hpp"

#include <string>

namespace redislock::testing {

bool is_primary(const RedisServer& server) { return server.probe().info("role") == "master"; }

bool has_caught_up(const RedisServer& replica, const RedisServer& primary) {
  const long long written = std::stoll(primary.probe().info("master_repl_offset"));
  const Reply role = replica.probe().command({"ROLE"});  // slave, host, port, link, offset
  return role.elements.at(0).text == "slave" && role.elements.at(2).integer == primary.port() &&
         role.elements.at(3).text == "connected" && role.elements.at(4).integer >= written;
}

// With a password that its primary does not know, every attempt to reconnect fails.
void cut_link(const RedisServer& replica) {
  Probe probe = replica.probe();
  probe.command({"CONFIG", "SET", "masterauth", "cut"});
  probe.command({"CLIENT", "KILL", "TYPE", "master"});
}

void restore_link(const RedisServer& replica) {
  replica.probe().command({"CONFIG", "SET", "masterauth", ""});
}

}  // namespace redislock::testing
