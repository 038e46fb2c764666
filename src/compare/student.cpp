// Boost.Math is slow to compile, so it has this file to itself.

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>

#include "compare/statistics.hpp"

namespace forge_stat::compare {

double student_quantile(double freedom) {
  // In long double, Boost would compute its tables while every run starts.
  namespace policies = boost::math::policies;
  using Policy = policies::policy<policies::promote_double<false>>;
  return quantile(boost::math::students_t_distribution<double, Policy>(std::max(freedom, 1.0)),
                  0.975);
}

}  // namespace forge_stat::compare
