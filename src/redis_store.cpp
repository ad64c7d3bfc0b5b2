#include "redis_store.hpp"

#include <utility>

#include "diagnosis.hpp"
#include "redislock/detail/key_names.hpp"
#include "script_call.hpp"

namespace redislock::detail {
namespace {

// Walks through each primary's keys, a page at a time.
class Scan : public std::enable_shared_from_this<Scan> {
 public:
  Scan(const std::vector<std::shared_ptr<Node>>& nodes, const Call& call, Store::Done done)
      : nodes_(nodes.begin(), nodes.end()),
        pattern_(pattern_for(std::string(call.claim->prefix()) + ':')),
        timeout_(call.timeout),
        done_(std::move(done)) {}

  void next_page(const std::string& cursor) {
    if (nodes_.empty()) return done_({.yes = true, .keys = std::move(keys_)});
    const auto node = nodes_.back().lock();
    if (!node) return done_({outage("a primary changed during the scan")});
    // A page of the longest keys must fit in one reply.
    node->commands(timeout_).send(
        {"SCAN", cursor, "MATCH", pattern_, "COUNT", "400"}, timeout_,
        [this, self = shared_from_this(), name = node->endpoint().label()](const Reply& page,
                                                                           const Failure& failure) {
          if (failure || page.is_error())
            return done_({failure ? failure : failure_of(page, name)});
          for (const Reply& key : page[1].elements) keys_.push_back(key.text);
          if (page[0].text == "0") nodes_.pop_back();
          next_page(page[0].text);
        });
  }

 private:
  std::vector<std::weak_ptr<Node>> nodes_;
  const std::string pattern_;
  const Span timeout_;
  const Store::Done done_;
  std::vector<std::string> keys_;
};

}  // namespace

RedisStore::RedisStore(std::shared_ptr<Site> site, std::unique_ptr<Topology> topology,
                       std::string name)
    : site_(std::move(site)),
      topology_(std::move(topology)),
      name_(std::move(name)),
      wake_channel_("redislock:wake:" + random_id()) {}

void RedisStore::submit(Call call, Done done) {
  if (call.op != Call::Op::scan) {
    return std::make_shared<ScriptCall>(*site_, *topology_, wake_channel_, std::move(call),
                                        std::move(done))
        ->start();
  }
  topology_->discover(call.timeout, [this, call, done = std::move(done)](const Failure& failure) {
    if (failure) return done({failure});
    std::make_shared<Scan>(topology_->primaries(), call, done)->next_page("0");
  });
}

void RedisStore::diagnose(const Call& probe, Diagnosed done) {
  topology_->discover(probe.timeout, [this, probe, done = std::move(done)](const Failure& failure) {
    if (failure) return done({}, failure);
    examine(*site_, topology_->primaries(), probe, wake_channel_ + ":probe", done);
  });
}

}  // namespace redislock::detail
