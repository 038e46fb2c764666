#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <cstdio>
#include <cstdlib>

#include "base/file.hpp"
#include "base/write.hpp"
#include "contract/check_output.hpp"
#include "contract/each_rule.hpp"
#include "support/run_program.hpp"

namespace forge_stat::check {
namespace {

bool pmu_expected() {
  const char* setting = std::getenv("FORGE_STAT_EXPECT_PMU");
  return setting != nullptr && std::string_view(setting) == "1";
}

// The emulated machine has one type of core, and no top-down events.
bool must_be_tried(const Rule& rule) {
  const bool needs_more =
      rule.id.starts_with("topdown") || rule.id.find("core-type") != rule.id.npos;
  return pmu_expected() && needs_pmu(rule) && !needs_more;
}

using RealKernel = testing::TestWithParam<Rule>;

TEST_P(RealKernel, Keeps) {
  const Rule& rule = GetParam();
  const CpuSet affinity = kernel::linux_kernel().affinity();
  const RuleVerdict verdict = try_rule(rule, kernel::linux_kernel(), *make_linux_harness());
  EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1) << "a child was left behind";
  EXPECT_TRUE(kernel::linux_kernel().affinity() == affinity);

  if (verdict.outcome == RuleOutcome::skip) {
    ASSERT_FALSE(must_be_tried(rule)) << verdict.seen;
    GTEST_SKIP() << verdict.seen;
  }
  std::puts(describe(verdict).c_str());
  EXPECT_NE(verdict.outcome, RuleOutcome::fail) << rule.statement;
}

INSTANTIATE_TEST_SUITE_P(Contract, RealKernel, testing::ValuesIn(all_rules()), test_name);

Finished run_check(std::vector<std::string> words, std::optional<User> user = {}) {
  words.insert(words.begin(), {sibling_program("forge-stat"), "check"});
  return run_program({.argv = std::move(words), .user = user, .deadline_ns = 100 * kSecond});
}

void expect_a_sound_kernel(const char* format, Outcomes (*read)(std::string_view),
                           std::optional<User> user) {
  // A process that it left behind would become our child.
  ASSERT_EQ(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
  const Finished finished = run_check({format}, user);
  EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1) << "a process was left behind";
  prctl(PR_SET_CHILD_SUBREAPER, 0);

  EXPECT_EQ(finished.status, 0) << finished.out;
  EXPECT_EQ(finished.err, "");
  const Outcomes outcomes = read(finished.out);
  ASSERT_EQ(ids_with(outcomes), every_rule_id());
  EXPECT_EQ(ids_with(outcomes, "fail").size(), 0U) << finished.out;
  if (user || !pmu_expected()) return;
  const std::vector<Rule> rules = all_rules();
  for (std::size_t i = 0; i < rules.size(); ++i) {
    EXPECT_FALSE(must_be_tried(rules[i]) && outcomes[i].second == "skip") << finished.out;
  }
}

TEST(CheckProgram, PrintsTapForAnyUser) {
  expect_a_sound_kernel("--tap", read_tap, {});
  expect_a_sound_kernel("--tap", read_tap, ordinary_user());
}

#ifdef FORGE_STAT_HAS_NLOHMANN
TEST(CheckProgram, PrintsJsonForAnyUser) {
  expect_a_sound_kernel("--json", read_json, {});
  expect_a_sound_kernel("--json", read_json, ordinary_user());
}
#endif

TEST(CheckProgram, TellsBadUsageFromAFailedRule) {
  const Finished finished = run_check({"no-such-rule"});
  EXPECT_EQ(finished.status, 125);
  EXPECT_EQ(finished.out, "");
  EXPECT_NE(finished.err.find("no rule matches 'no-such-rule'"), std::string::npos) << finished.err;
}

// These change settings, which only the emulated machine may have done to it.
class Setting {
 public:
  Setting(const std::string& name, std::string_view value)
      : path_("/proc/sys/kernel/" + name), before_(read_file(path_).value_or("")) {
    set(value);
  }
  Setting(const Setting&) = delete;
  Setting& operator=(const Setting&) = delete;
  ~Setting() { set(before_); }

 private:
  void set(std::string_view value) const {
    EXPECT_EQ(write_all(Fd(open(path_.c_str(), O_WRONLY | O_CLOEXEC)).get(), value), 0) << path_;
  }

  std::string path_;
  std::string before_;
};

TEST(CheckProgram, DescribesTheEmulatedMachine) {
  if (std::getenv("FORGE_STAT_GUEST") == nullptr || !pmu_expected()) {
    GTEST_SKIP() << "this is not the emulated machine";
  }
  const auto expect_fact = [](std::string_view text) {
    const std::string out = run_check({"user-reads"}).out;
    EXPECT_NE(out.find(text), out.npos) << out;
  };
  expect_fact("6 hardware events fit in a group, and cycles besides");
  for (const bool allowed : {false, true}) {
    const Setting access("perf_user_access", allowed ? "1" : "0");
    expect_fact(allowed ? "user-space-reads    yes" : "kernel.perf_user_access=1");
  }
  const Setting paranoid("perf_event_paranoid", "3");
  const Finished refused = run_check({"--tap"}, kNobody);
  EXPECT_EQ(refused.status, 0);
  EXPECT_EQ(ids_with(read_tap(refused.out), "skip"), every_rule_id()) << refused.out;
}

}  // namespace
}  // namespace forge_stat::check
