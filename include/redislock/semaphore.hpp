#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include "redislock/lease_source.hpp"

namespace redislock {

// At most a fixed number of holders, first come first served. One Lease is one permit. Acquiring
// with another number than the live holders did throws Errc::invalid_argument, and on a quorum
// acquiring throws Errc::unsupported.
//
// Thread safety: any threads may use a handle at once.
class Semaphore : public LeaseSource {
 private:
  friend class LockRegistry;
  Semaphore(const std::shared_ptr<detail::RegistryCore>& registry, std::string_view name,
            std::size_t permits)
      : LeaseSource(registry, name, checked_access(permits)) {}

  static detail::Access checked_access(std::size_t permits) {
    if (permits == 0 || permits > detail::most_permits) {
      throw Error(Errc::invalid_argument, "a semaphore needs 1 to 1,000,000,000 permits");
    }
    return {detail::Access::Mode::permit, permits};
  }
};

}  // namespace redislock
