#include <stdexcept>

#include "support/deployment.hpp"
#include "support/deployment_cluster.hpp"
#include "support/deployment_quorum.hpp"
#include "support/deployment_sentinel.hpp"
#include "support/deployment_single.hpp"

namespace redislock::testing {

std::vector<std::string> deployment_kinds() {
  std::vector<std::string> kinds{"tcp", "unix", "tls", "sentinel", "cluster", "replicas", "quorum"};
#if !REDISLOCK_TEST_TLS
  std::erase(kinds, "tls");
#endif
  return kinds;
}

std::unique_ptr<Deployment> start_deployment(std::string_view kind, DeploymentOptions options) {
  if (kind == "tcp") return std::make_unique<TcpDeployment>(options);
  if (kind == "unix") return std::make_unique<UnixDeployment>(options);
  if (kind == "tls") return std::make_unique<TlsDeployment>(std::move(options.server_arguments));
  if (kind == "sentinel") return std::make_unique<SentinelDeployment>(1, options);
  if (kind == "cluster") return std::make_unique<ClusterDeployment>(0, options);
  if (kind == "replicas") return std::make_unique<ReplicatedDeployment>(1, options);
  if (kind == "quorum") return std::make_unique<QuorumDeployment>(3, options);
  throw std::invalid_argument("unknown kind of deployment: " + std::string{kind});
}

}  // namespace redislock::testing
