// The async calls for standalone Asio's completion tokens. Nothing else in redislock needs Asio.
//
//   Lease lease = co_await async_acquire(lock, request, asio::use_awaitable);
//   co_await async_unlock(std::move(lease), asio::use_awaitable);
//
// Handlers run on their associated executor, which counts the operation as work until then.
#pragma once

#include <asio/associated_cancellation_slot.hpp>
#include <asio/associated_executor.hpp>
#include <asio/async_result.hpp>
#include <asio/cancellation_type.hpp>
#include <asio/executor_work_guard.hpp>
#include <asio/post.hpp>
#include <exception>
#include <memory>
#include <stop_token>
#include <utility>

#include "redislock/lease_source.hpp"

namespace redislock {
namespace detail {

// A callback for a library thread that passes its arguments on to an Asio handler.
template <class Handler>
auto to_executor(Handler handler) {
  auto work = asio::make_work_guard(asio::get_associated_executor(handler));
  return [handler = std::move(handler), work = std::move(work)](auto... results) mutable {
    const auto executor = work.get_executor();
    // The work ends inside the posted function, so the context outlives this thread's use of it.
    asio::post(executor, [handler = std::move(handler), work = std::move(work),
                          ... results = std::move(results)]() mutable {
      asio::get_associated_cancellation_slot(handler).clear();
      work.reset();
      std::move(handler)(std::move(results)...);
    });
  };
}

struct RequestStop {
  void operator()() noexcept { source.request_stop(); }
  std::stop_source source;
};

}  // namespace detail

// Completes with (std::exception_ptr, Lease). Cancelling, through Asio or `request.stop`, ends the
// wait with an empty lease.
template <class Token>
auto async_acquire(const LeaseSource& source, const Request& request, Token&& token) {
  return asio::async_initiate<Token, void(std::exception_ptr, Lease)>(
      [](auto handler, const LeaseSource& source, Request request) {
        std::stop_source stop;
        auto link = std::make_unique<std::stop_callback<detail::RequestStop>>(
            std::exchange(request.stop, stop.get_token()), detail::RequestStop{stop});
        if (auto slot = asio::get_associated_cancellation_slot(handler); slot.is_connected()) {
          slot.assign([stop](asio::cancellation_type type) mutable {
            if (type != asio::cancellation_type::none) stop.request_stop();
          });
        }
        source.acquire_async(
            request, [link = std::move(link), complete = detail::to_executor(std::move(handler))](
                         std::exception_ptr error, Lease lease) mutable {
              complete(std::move(error), std::move(lease));
            });
      },
      token, source, request);
}

// Without a Request, which g++ 12 miscompiles as a temporary inside co_await.
template <class Token>
auto async_acquire(const LeaseSource& source, Duration wait, Token&& token) {
  return async_acquire(source, Request{.wait = wait}, std::forward<Token>(token));
}

// Completes with (UnlockStatus). It cannot be cancelled, and takes at most io_timeout.
template <class Token>
auto async_unlock(Lease lease, Token&& token) {
  return asio::async_initiate<Token, void(UnlockStatus)>(
      [](auto handler, Lease lease) {
        lease.unlock_async(detail::to_executor(std::move(handler)));
      },
      token, std::move(lease));
}

}  // namespace redislock
