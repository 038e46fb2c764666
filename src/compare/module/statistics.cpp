#include "compare/module/statistics.hpp"

#include <boost/math/distributions/students_t.hpp>

#include "base/module.hpp"

namespace forge_stat::compare {
namespace {

// No exception may leave a module, so a failure gives NaN or the nearest value.
namespace policies = boost::math::policies;
using Policy = policies::policy<policies::domain_error<policies::ignore_error>,
                                policies::pole_error<policies::ignore_error>,
                                policies::overflow_error<policies::ignore_error>,
                                policies::evaluation_error<policies::ignore_error>,
                                policies::rounding_error<policies::ignore_error>>;

double boost_student_quantile(double freedom, double probability) {
  return quantile(boost::math::students_t_distribution<double, Policy>(freedom), probability);
}

constexpr StatisticsModule kStatisticsModule{boost_student_quantile};

}  // namespace

FORGE_STAT_EXPORT_MODULE(kStatisticsModule);

}  // namespace forge_stat::compare
