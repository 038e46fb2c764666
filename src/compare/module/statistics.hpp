#pragma once

#include <string_view>

namespace forge_stat::compare {

// Boost.Math needs libm, and loading that would add a tenth to the time of a short run.
struct StatisticsModule {
  static constexpr std::string_view kName = "statistics";

  double (*student_quantile)(double freedom, double probability);
};

}  // namespace forge_stat::compare
