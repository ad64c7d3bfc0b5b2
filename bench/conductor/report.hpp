// What the benchmark prints and draws. Whatever was not measured is left out.
#pragma once

#include <string>

#include "conductor/results.hpp"
#include "conductor/settings.hpp"

namespace redislock::bench {

std::string target_table(const Settings&, const Results&);   // Markdown
std::string result_tables(const Settings&, const Results&);  // Markdown
std::string chart(const Settings&, const Results&);          // SVG, of the first link

}  // namespace redislock::bench
