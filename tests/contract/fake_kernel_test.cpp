#include <fcntl.h>
#include <gtest/gtest-spi.h>

#include <array>
#include <cerrno>

#include "base/fd.hpp"
#include "check/rule_support.hpp"
#include "contract/each_rule.hpp"
#include "contract/fake_harness.hpp"

namespace forge_stat::check {
namespace {

using fake::Defect;
using fake::Machine;

RuleVerdict try_on(const Machine& machine, const Rule& rule) {
  FakeKernel kernel(machine);
  fake::FakeHarness harness(kernel);
  return try_rule(rule, kernel, harness);
}

void expect_outcome(const char* name, const Machine& machine, const Rule& rule,
                    RuleOutcome outcome) {
  const RuleVerdict verdict = try_on(machine, rule);
  EXPECT_EQ(to_string(verdict.outcome), to_string(outcome)) << name << ", " << describe(verdict);
  EXPECT_NE(verdict.seen, "") << name;
}

// It has what every vendor's rule needs.
Machine intel_hybrid() {
  Machine machine = fake::hybrid_machine();
  machine.pmus[0].has_slots = machine.pmus[0].user_reads = true;
  return machine;
}

using Fake = testing::TestWithParam<Rule>;

TEST_P(Fake, Keeps) {
  const Rule& rule = GetParam();
  if (is_vendor_rule(rule)) return expect_outcome("Intel", intel_hybrid(), rule, RuleOutcome::pass);
  expect_outcome("x86", fake::x86_machine(), rule, RuleOutcome::pass);

  Machine hybrid = fake::hybrid_machine();
  std::swap(hybrid.pmus[0].cpus, hybrid.pmus[1].cpus);  // The thread starts on the wrong core type.
  expect_outcome("hybrid", hybrid, rule, RuleOutcome::pass);

  const RuleOutcome overcommitted =
      rule.id == "full-group" ? RuleOutcome::differs : RuleOutcome::pass;
  Machine watchdog = fake::x86_machine();
  watchdog.pmus[0].stolen_counters = 1;
  expect_outcome("watchdog", watchdog, rule, overcommitted);
  Machine arm = fake::arm_machine();
  arm.pmus.push_back(fake::msr_pmu());
  expect_outcome("arm", arm, rule, overcommitted);
}

TEST_P(Fake, SkipsOnlyWhatCannotBeTried) {
  const Rule& rule = GetParam();
  expect_outcome("no PMU", fake::machine_without_pmu(), rule,
                 needs_pmu(rule) ? RuleOutcome::skip : RuleOutcome::pass);

  Machine user = is_vendor_rule(rule) ? intel_hybrid() : fake::x86_machine();
  user.privileged = false;
  const bool counts_kernel = rule.id == "msr-excludes" || rule.id == "throttled-member";
  expect_outcome("paranoid 2", user, rule, counts_kernel ? RuleOutcome::skip : RuleOutcome::pass);
  user.paranoid = 3;
  expect_outcome("paranoid 3", user, rule, RuleOutcome::skip);
}

TEST(Contract, SoundKernelsDifferOnTheVendorsRules) {
  const auto differs = [](std::string_view id, const Machine& machine) {
    expect_outcome(id.data(), machine, *std::ranges::find(vendor_rules(), id, &Rule::id),
                   RuleOutcome::differs);
  };
  Machine machine = fake::hybrid_machine();
  machine.software_led_copies_run_anywhere = true;
  differs("core-type-filter", machine);
  machine.pmus[0].too_precise_error = ENOENT;
  differs("highest-precision", machine);
  machine.pmus[0].exclude_idle_error = EOPNOTSUPP;
  differs("exclude-idle", machine);
  machine.pmus[0].takes_extended_type = false;
  differs("generic-by-core-type", machine);
}

INSTANTIATE_TEST_SUITE_P(Contract, Fake, testing::ValuesIn(all_rules()), test_name);

TEST(Contract, EachDefectFailsItsRule) {
  const std::pair<Defect, std::string_view> cases[] = {
      {Defect::ignores_foreign_group_fd, "foreign-leader"},
      {Defect::accepts_member_as_leader, "member-as-leader"},
      {Defect::accepts_mismatched_member, "member-other-cpu"},
      {Defect::accepts_mismatched_member, "member-other-task"},
      {Defect::accepts_mismatched_member, "member-other-clock"},
      {Defect::accepts_pinned_member, "member-pinned"},
      {Defect::accepts_pinned_member, "member-exclusive"},
      {Defect::accepts_unknown_event, "unknown-event"},
      {Defect::msr_accepts_exclude_bits, "msr-excludes"},
      {Defect::unlimited_breakpoints, "breakpoint-slots"},
      {Defect::unlimited_group_size, "group-size"},
      {Defect::truncates_short_reads, "short-buffer"},
      {Defect::maps_inherited_events, "map-inherited"},
      {Defect::members_ignore_leader, "members-follow-leader"},
      {Defect::reverses_group_reads, "group-read"},
      {Defect::disabled_members_count, "disabled-member"},
      {Defect::reset_clears_times, "reset-keeps-times"},
      {Defect::orphans_stay_off, "leader-closed"},
      {Defect::ignores_bound_cpu, "bound-to-cpu"},
      {Defect::ignores_exclude_kernel, "user-only-zero"},
      {Defect::starts_before_exec, "enable-on-exec"},
      {Defect::member_exec_starts_group, "member-on-exec"},
      {Defect::counts_through_setuid, "shielded-exec"},
      {Defect::reset_clears_children, "reset-keeps-children"},
      {Defect::loses_exited_children, "inherited-reads"},
      {Defect::single_reads_give_echild, "inherited-reads"},
      {Defect::dummy_does_not_help, "member-after-fork"},
      {Defect::dummy_does_not_help, "launcher-reuse"},
      {Defect::accepts_oversized_group, "oversized-group"},
      {Defect::hides_multiplexing, "full-group"},
      {Defect::hides_multiplexing, "multiplexing"},
      {Defect::never_rotates, "multiplexing"},
      {Defect::pinned_never_fails, "pinned-overflow"},
      {Defect::index_without_user_reads, "user-reads"},
      {Defect::mismatch_gives_enoent, "member-other-inherit"},
      {Defect::starts_late, "starts-at-once"},
      {Defect::late_member_stops_group, "late-enable"},
      {Defect::refuses_sampling_member, "throttled-member"},
      {Defect::failed_group_shows_time, "pinned-after-exit"},
      {Defect::counts_nothing, "counts-instructions"},
      {Defect::odd_errors, "highest-precision"},
      {Defect::odd_errors, "exclude-idle"},
      {Defect::odd_errors, "generic-by-core-type"},
      {Defect::ignores_core_type, "core-type-filter"},
      {Defect::topdown_needs_no_leader, "topdown-leader"},
      {Defect::topdown_has_plain_index, "topdown-packed"},
  };
  const std::vector<Rule> rules = all_rules();
  for (const Rule& rule : rules) {
    EXPECT_TRUE(std::any_of(std::begin(cases), std::end(cases),
                            [&](const auto& broken) { return broken.second == rule.id; }))
        << "no defect breaks " << rule.id;
  }
  for (const auto& broken : cases) {
    const auto rule = std::find_if(rules.begin(), rules.end(),
                                   [&](const Rule& each) { return each.id == broken.second; });
    ASSERT_TRUE(rule != rules.end()) << broken.second;
    Machine machine = is_vendor_rule(*rule) ? intel_hybrid() : fake::arm_machine();
    machine.pmus.push_back(fake::msr_pmu());
    machine.defect = broken.first;
    expect_outcome(broken.second.data(), machine, *rule, RuleOutcome::fail);
  }
}

// What follows is the part of the model that no rule reaches.

perf_event_attr instructions_on(std::uint64_t pmu_type) {
  return kernel::user_mode_attr(PERF_TYPE_HARDWARE,
                                pmu_type << kPmuTypeShift | PERF_COUNT_HW_INSTRUCTIONS);
}

TEST(FakeKernel, FailsATestThatLeaksOrClosesTwice) {
  EXPECT_NONFATAL_FAILURE(FakeKernel().open(faults(), {}, -1), "leaked descriptor");
  FakeKernel kernel;
  const int fd = kernel.open(faults(), {}, -1);
  kernel.close(fd);
  EXPECT_NONFATAL_FAILURE(kernel.close(fd), "not open");
}

TEST(FakeKernel, SharesOneCounterEvenly) {
  FakeKernel kernel(fake::x86_machine(1));
  kernel.spawn(7);
  fake::FakeHarness harness(kernel);
  RuleContext context(kernel, harness);
  std::array<int, 3> fds{};
  for (int& fd : fds) fd = context.open(instructions_on(0), -1, {.pid = 7});
  kernel.run(7, 0, 24 * kMillisecond, {fake::instructions(900)});
  for (const int fd : fds) {
    EXPECT_EQ(context.read(fd).to_string(), "300, running 8000000 of 24000000 ns");
  }
}

TEST(FakeKernel, DividesATaskBetweenCoreTypes) {
  FakeKernel kernel(fake::hybrid_machine());
  kernel.spawn(7);
  fake::FakeHarness harness(kernel);
  RuleContext context(kernel, harness);
  const int big = context.open(instructions_on(fake::kBigCoreType), -1, {.pid = 7});
  const int small = context.open(instructions_on(fake::kSmallCoreType), -1, {.pid = 7});
  EXPECT_EQ(context.try_open(instructions_on(fake::kSmallCoreType), big, {.pid = 7}), -EINVAL);
  kernel.run(7, 0, 30, {fake::instructions(5)});
  kernel.run(7, 2, 10, {fake::instructions(4)});
  EXPECT_EQ(context.read(big).to_string(), "5, running 30 of 40 ns");
  EXPECT_EQ(context.read(small).to_string(), "4, running 10 of 40 ns");
}

TEST(FakeKernel, CountsCpusCgroupsAndSockets) {
  Machine machine{.offline = CpuSet({1}), .pmus = {fake::uncore_pmu(20, CpuSet({0, 2}))}};
  FakeKernel kernel(machine);
  const Fd folder(open("/proc", O_RDONLY | O_CLOEXEC));
  kernel.spawn(7);
  kernel.spawn(8);
  kernel.move_to_cgroup(7, "/proc/inner");
  fake::FakeHarness harness(kernel);
  RuleContext context(kernel, harness);
  const perf_event_attr uncore = with_kernel(kernel::user_mode_attr(20, 1));
  EXPECT_EQ(context.try_open(uncore), -EINVAL);
  EXPECT_EQ(context.try_open(faults(), -1, {-1, 1}), -ENODEV);
  const int cpu = context.open(faults(), -1, {-1, 3});
  const int cgroup = context.open(faults(), -1, {folder.get(), 3, true});
  const int near = context.open(uncore, -1, {-1, 2});
  const int far = context.open(uncore, -1, {-1, 0});
  kernel.run(7, 3, 10, {fake::page_faults(1), {20, 1, 6}});
  kernel.run(8, 3, 20, {fake::page_faults(2)});
  kernel.idle(40);
  EXPECT_EQ(context.read(cpu).to_string(), "3, running 70 of 70 ns");
  EXPECT_EQ(context.read(cgroup).to_string(), "1, running 10 of 10 ns");
  EXPECT_EQ(context.read(near).count(), 6U);
  EXPECT_EQ(context.read(far).count(), 0U);
}

}  // namespace
}  // namespace forge_stat::check
