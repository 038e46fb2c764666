// --no-multiplex.

#include "count/passes.hpp"

#include "count/explain.hpp"
#include "count/rig.hpp"

namespace forge_stat::count {
namespace {

// Runs each pass on a task of its own: 1,200 instructions on CPU 0, and then 300 on CPU 2.
Table count_in_passes(Rig& rig, std::string_view events) {
  rig.prepare(events);
  const std::vector<Plan> passes = split_into_passes(rig.kernel, rig.target, *rig.plan);
  Table merged;
  for (std::size_t pass = 1; pass <= passes.size(); ++pass) {
    const pid_t task = kTask + static_cast<pid_t>(pass);
    rig.add_task({task});
    attach::Target target = rig.target;
    if (rig.is_command()) target.ids = {task};
    Meter meter(rig.machine, passes[pass - 1], target, nullptr, rig.is_command());
    meter.start();
    rig.kernel.exec(task);
    rig.kernel.run(task, 0, 24 * kMs,
                   {fake::cycles(2400), fake::instructions(1200), fake::page_faults(7)});
    rig.kernel.run(task, 2, 8 * kMs, {fake::cycles(600), fake::instructions(300)});
    Snapshot end = meter.blank_snapshot();
    meter.read(end);
    const Table table = TableBuilder(meter, {}, rig.machine.roots).total(end);
    if (pass == 1) {
      merged = table;
    } else {
      merge_pass(merged, table, pass);
    }
  }
  return merged;
}

std::string passes_in(const Table& table) {
  std::string digits;
  for (const Row& row : table.rows) digits += std::to_string(row.pass);
  return digits;
}

std::string passes_for(Rig& rig, std::string_view events) {
  rig.prepare(events);
  split_into_passes(rig.kernel, rig.target, *rig.plan);
  std::string digits;
  for (const attach::PlannedEvent& planned : rig.plan->events)
    digits += std::to_string(planned.pass);
  return digits;
}

TEST(Passes, CountEveryEventForAWholeRun) {
  Rig rig;
  const Table table = count_in_passes(rig, repeated("instructions", 9) + ",cycles,faults");
  EXPECT_EQ(shown(table), repeated("1500", 9, " ") + " 3000 7");
  EXPECT_EQ(passes_in(table), "11112222311");  // Cycles have a counter of their own.
  EXPECT_EQ(rig.diagnostics(),
            "3 passes, each a run of its own: pass 1 has events 1-4, 10-11; pass 2 has events 5-8; "
            "pass 3 has event 9\n");
  EXPECT_EQ(table.rows[8].kernel_group, 10U);
}

TEST(Passes, AreOneWhenEverythingFits) {
  Rig rig;
  EXPECT_EQ(passes_for(rig, "{duration_time,cycles,instructions},faults"), "1111");
  EXPECT_EQ(rig.diagnostics(), "");
}

TEST(Passes, KeepATypedGroupTogetherWithItsToolAndSoftwareEvents) {
  Rig rig;
  EXPECT_EQ(passes_for(rig, group_of(3) +
                                ",{duration_time,instructions,faults,instructions},instructions"),
            "11122221");
}

TEST(Passes, SplitAGroupThatFitsNoPassAndSaySo) {
  Rig rig;
  const Table table = count_in_passes(rig, group_of(6));
  EXPECT_EQ(shown(table), repeated("1500", 6, " "));
  EXPECT_EQ(passes_in(table), "111122");
  EXPECT_TRUE(mentions(rig.diagnostics(), "!group split at its member 5"));
}

TEST(Passes, LeaveRoomForAWatchdog) {
  fake::Machine machine = fake::x86_machine();
  machine.pmus[0].stolen_counters = 1;
  Rig rig(machine);
  const Table table = count_in_passes(rig, repeated("instructions", 4));
  EXPECT_EQ(shown(table), repeated("1500", 4, " "));
  EXPECT_EQ(passes_in(table), "1112");
}

TEST(Passes, AreNotSpentOnEventsThatCouldNeverRun) {
  fake::Machine machine = fake::x86_machine();
  machine.pmus[0].stolen_counters = 4;
  Rig rig(machine);
  const Table table = count_in_passes(rig, "instructions,instructions,software/config=999/,faults");
  EXPECT_EQ(shown(table), "uncounted uncounted unsupported 7");
  EXPECT_EQ(passes_in(table), "1111");
}

TEST(Passes, GiveAnExclusiveGroupThePmuToItself) {
  Rig rig;
  const Table table = count_in_passes(rig, "instructions,{cycles,instructions}:e,instructions");
  EXPECT_EQ(shown(table), "1500 3000 1500 1500");
  EXPECT_EQ(passes_in(table), "1221");
}

TEST(Passes, FitTheSmallerTypeOfCore) {
  Rig rig(fake::hybrid_machine(), hybrid_machine);
  const Table table = count_in_passes(rig, "{" + repeated("instructions", 7) + ",faults}");
  EXPECT_EQ(shown(table), repeated("1500", 7, " ") + " 7");
  EXPECT_EQ(passes_in(table), "11111122");
}

TEST(Passes, CountCpusToo) {
  Rig rig;
  rig.count_cpus();
  EXPECT_EQ(shown(count_in_passes(rig, repeated("instructions", 5))), repeated("1500", 5, " "));
}

TEST(Passes, ShareCountersBetweenCgroupsOnlyIfNeitherHoldsTheOther) {
  Rig rig;
  rig.count_cpus();
  rig.cgroups = {"a", "ab", "/a/b/"};
  EXPECT_EQ(passes_for(rig, group_of(3)), "111111222");
}

TEST(Passes, AreExplainedOneByOne) {
  Rig rig;
  rig.prepare(repeated(group_of(3), 2));
  const std::vector<Plan> passes = split_into_passes(rig.kernel, rig.target, *rig.plan);
  EXPECT_TRUE(mentions(explain(*rig.plan, passes), "== pass 2\nkernel group 1\n"));
}

}  // namespace
}  // namespace forge_stat::count
