#pragma once

#include <gtest/gtest.h>

#include <deque>
#include <memory>
#include <redislock/redislock.hpp>
#include <stdexcept>
#include <string>
#include <utility>

namespace redislock::detail {

// Answers only when and what the test says.
class ScriptedStore final : public Store {
 public:
  struct Pending {
    Call call;
    Done done;
  };

  void submit(Call call, Done done) override {
    pending.push_back({std::move(call), std::move(done)});
  }
  void diagnose(const Call& /*probe*/, Diagnosed /*done*/) override { ADD_FAILURE(); }
  std::string name() const override { return "scripted"; }

  // Inside a Section.
  Pending take() {
    if (pending.empty()) throw std::logic_error("no call is pending");
    Pending first = std::move(pending.front());
    pending.pop_front();
    return first;
  }

  std::deque<Pending> pending;
};

// Steps the state machines of one name by hand. The I/O thread is never started, so timers fire
// only in pass(), and the times are hours, so the real time that a test takes does not count.
class SteppedTest : public ::testing::Test {
 protected:
  using Op = Call::Op;
  using Hours = std::chrono::hours;
  static constexpr Hours lease{300}, io_timeout{10}, retry_interval{20}, outage_limit{50};

  struct Caller {
    std::shared_ptr<Acquisition> acquisition;
    std::shared_ptr<Hold> hold;
    Failure failure;
    bool finished = false;

    bool busy() const { return finished && !hold && !failure; }
  };

  SteppedTest() {
    auto owned = std::make_unique<ScriptedStore>();
    store_ = owned.get();
    backend_->store = std::move(owned);
    session_ = std::make_shared<Session>(*backend_, "app",
                                         Options{.lease = lease,
                                                 .retry_interval = retry_interval,
                                                 .io_timeout = io_timeout,
                                                 .outage_limit = outage_limit,
                                                 .local_handoff = Hours(1),
                                                 .on_event = [](const Event&) {}});
  }
  ~SteppedTest() override {
    step([this] { session_->enter(Session::State::closed); });
  }

  Runtime& runtime() const { return *backend_->runtime; }

  template <class F>
  auto step(F&& f) -> decltype(f()) {
    const Runtime::Section section(runtime());
    return f();
  }
  void pass(Span span) { runtime().skip(span); }
  // Moves the clock and fires nothing, so the timers on the way are late at the next pass().
  void stall(Span span) {
    struct Exposed : Runtime {
      using Runtime::add_skipped;
    };
    step([&] { (runtime().*&Exposed::add_skipped)(span); });
  }

  Caller& ask(const Request& request, Access access = {}) {
    Caller& caller = callers_.emplace_back();
    const Terms terms = session_->settings.terms(request, forever);
    step([&] {
      caller.acquisition =
          std::make_shared<Acquisition>(session_, Target{&line_, &key_, access}, terms,
                                        runtime().now(), after(runtime().now(), terms.wait),
                                        [&caller](std::shared_ptr<Hold> hold, Failure failure) {
                                          caller.hold = std::move(hold);
                                          caller.failure = std::move(failure);
                                          caller.finished = true;
                                        });
      caller.acquisition->start(false);
    });
    return caller;
  }

  // Asks, and is granted.
  Hold& hold(const Request& request = {}) {
    const Caller& caller = ask(request);
    answer(Op::acquire, {.yes = true});
    return *caller.hold;
  }

  // The oldest unanswered call, which must be of this kind.
  ScriptedStore::Pending take(Op op) {
    ScriptedStore::Pending pending = step([this] { return store_->take(); });
    EXPECT_EQ(pending.call.op, op);
    return pending;
  }
  void deliver(const ScriptedStore::Pending& pending, Outcome outcome) {
    step([&] { pending.done(std::move(outcome)); });
  }
  Call answer(Op op, Outcome outcome) {
    const ScriptedStore::Pending pending = take(op);
    deliver(pending, std::move(outcome));
    return pending.call;
  }
  std::size_t unanswered() const { return store_->pending.size(); }
  Stats stats() const { return session_->stats; }

  static Outcome no_answer() { return {outage("silence", Effect::unknown)}; }
  static Outcome never_sent() { return {outage("refused")}; }

 private:
  const std::string key_ = "app:k";
  Line line_;
  std::deque<Caller> callers_;
  std::shared_ptr<Backend> backend_ = Backend::open({.url = "memory://"});
  ScriptedStore* store_ = nullptr;
  std::shared_ptr<Session> session_;
};

}  // namespace redislock::detail
