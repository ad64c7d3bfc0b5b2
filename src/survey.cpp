#include "survey.hpp"

#include <algorithm>
#include <utility>

namespace redislock::detail {

Survey::Survey(Reactor& reactor, std::vector<std::string> question, Reader reader)
    : reactor_(reactor),
      question_(std::move(question)),
      reader_(std::move(reader)),
      timer_(reactor) {}

void Survey::ask(const std::vector<std::shared_ptr<Node>>& nodes, Span timeout, Done done) {
  if (done) waiting_.push_back(std::move(done));
  if (!nodes_.empty()) return;
  nodes_.assign(nodes.begin(), nodes.end());
  asked_ = failed_ = 0;
  timeout_ = timeout;
  failure_ = {};
  ask_next();
}

void Survey::ask_next() {
  if (asked_ == nodes_.size()) return;
  // Nodes are dropped only by the reader, which ends the round.
  const auto node = nodes_[asked_++].lock();
  const std::vector<std::string_view> words(question_.begin(), question_.end());
  node->commands(timeout_).send(
      Command(words), timeout_,
      [this, round = round_, from = node->endpoint()](const Reply& reply, const Failure& failure) {
        if (round == round_) receive(reply, failure, from);
      });
  timer_.set(reactor_.now() + std::min(timeout_ / 8, millis(250)), [this] { ask_next(); });
}

void Survey::receive(const Reply& reply, Failure failure, const Endpoint& from) {
  if (!failure) failure = reader_(reply, from);
  if (!failure) return finish({});
  // A server that answers with a refusal says more than one that cannot be reached.
  if (!failure_ || failure_.code == Errc::unavailable) {
    failure_.code = failure.code;
    failure_.transient =
        failure.code == Errc::unavailable && (failure_.transient || failure.transient);
  }
  failure_.message += (failure_.message.empty() ? "" : "; ") + failure.message;
  ++failed_ == nodes_.size() ? finish(Failure(failure_)) : ask_next();
}

void Survey::finish(const Failure& failure) {
  ++round_;
  nodes_.clear();
  timer_.cancel();
  for (const Done& done : std::exchange(waiting_, {})) done(failure);
}

}  // namespace redislock::detail
