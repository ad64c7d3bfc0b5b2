#pragma once

#include <memory>

#include "redislock/client_options.hpp"
#include "redislock/detail/notices.hpp"
#include "redislock/detail/runtime.hpp"
#include "redislock/detail/store.hpp"

namespace redislock::detail {

// What a Client is. Only users' handles own one, never the state machines inside it, so it is not
// destroyed inside a Section or by the I/O thread.
struct Backend {
  // Checks the options and picks the store. No I/O.
  static std::shared_ptr<Backend> open(const ClientOptions& options);

  ~Backend() { runtime->stop(); }
  bool forked() const noexcept { return runtime->forked(); }

  std::shared_ptr<Runtime> runtime;
  Notices notices{};
  std::unique_ptr<Store> store{};
};

}  // namespace redislock::detail
