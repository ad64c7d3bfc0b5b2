#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "conductor/measurement.hpp"

namespace redislock::bench {

using Series = std::vector<double>;  // one value for each round; empty if it was not measured

class Results {
 public:
  void add(const std::string& link, const std::string& workload, const std::string& contender,
           const Measurement& measurement) {
    runs_[{link, workload, contender}].push_back(measurement);
  }
  void add_cost(const std::string& figure, double value) { costs_[figure].push_back(value); }

  Series series(const std::string& link, const std::string& workload, const std::string& contender,
                Metric metric) const {
    Series values;
    if (const auto found = runs_.find({link, workload, contender}); found != runs_.end()) {
      for (const Measurement& run : found->second) values.push_back(run.*metric);
    }
    return values;
  }
  Series cost(const std::string& figure) const {
    return costs_.contains(figure) ? costs_.at(figure) : Series{};
  }

 private:
  std::map<std::tuple<std::string, std::string, std::string>, std::vector<Measurement>> runs_;
  std::map<std::string, Series> costs_;
};

}  // namespace redislock::bench
