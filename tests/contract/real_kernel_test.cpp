#include <sys/wait.h>

#include <cstdio>
#include <cstdlib>

#include "contract/each_rule.hpp"

namespace forge_stat::impl::check {
namespace {

bool pmu_expected() {
  const char* setting = std::getenv("FORGE_STAT_EXPECT_PMU");
  return setting != nullptr && std::string_view(setting) == "1";
}

using RealKernel = testing::TestWithParam<Rule>;

TEST_P(RealKernel, Keeps) {
  const Rule& rule = GetParam();
  const CpuSet affinity = linux_kernel().affinity();
  const Verdict verdict = try_rule(rule, linux_kernel(), *make_linux_stage());
  EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1) << "a child was left behind";
  EXPECT_TRUE(linux_kernel().affinity() == affinity);

  if (verdict.outcome == Outcome::skip) {
    ASSERT_FALSE(rule.needs_pmu && pmu_expected()) << verdict.seen;
    GTEST_SKIP() << verdict.seen;
  }
  std::puts(describe(verdict).c_str());
  EXPECT_NE(verdict.outcome, Outcome::fail) << rule.statement;
}

INSTANTIATE_TEST_SUITE_P(Contract, RealKernel, testing::ValuesIn(all_rules()), test_name);

}  // namespace
}  // namespace forge_stat::impl::check
