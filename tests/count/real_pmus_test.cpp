// What real PMUs and kernels do that a simple one does not, as their sources describe it.

#include "count/explain.hpp"
#include "count/passes.hpp"
#include "count/rig.hpp"
#include "support/mentions.hpp"

namespace forge_stat {
namespace {

void write_core_files(const TempFolder& folder, std::string_view pmu,
                      std::initializer_list<std::pair<const char*, const char*>> files) {
  for (const auto& [name, content] : files)
    folder.write(fmt::format("sys/bus/event_source/devices/{}/{}", pmu, name), content);
}

void write_topdown_events(const TempFolder& folder, std::string_view pmu) {
  write_core_files(folder, pmu,
                   {{"events/slots", "event=0,umask=0x4"},
                    {"events/topdown-retiring", "event=0,umask=0x80"},
                    {"events/topdown-bad-spec", "event=0,umask=0x81"}});
}

class IceLake : public testing::Test, public Rig {
 protected:
  IceLake() : Rig(with_slots()) { write_topdown_events(folder, "cpu"); }

  static fake::Machine with_slots() {
    fake::Machine hardware = fake::x86_machine();
    hardware.pmus[0].has_slots = true;
    return hardware;
  }

  std::string counts_of(std::string_view events) {
    start(events);
    kernel.run(kTask, 0, 8 * kMs,
               {{PERF_TYPE_RAW, fake::kSlots, 800, 200},
                {PERF_TYPE_RAW, fake::kRetiring, 400, 100},
                {PERF_TYPE_RAW, fake::kRetiring + 0x100, 60, 10},
                fake::instructions(9),
                fake::page_faults(3)});
    return shown(total());
  }
};

TEST_F(IceLake, TopdownEventsGoUnderSlotsHoweverTheyWereTyped) {
  const std::pair<const char*, const char*> cases[] = {
      {"topdown-retiring", "500"},
      {"r8000", "500"},
      {"topdown-bad-spec,instructions,topdown-retiring,slots", "70 9 500 1000"},
      {"{faults,topdown-retiring,instructions,slots}", "3 500 9 1000"},
      {"{instructions,topdown-retiring},topdown-bad-spec", "9 500 70"},
      {"{slots,topdown-retiring},{slots,topdown-retiring,topdown-bad-spec}",
       "1000 500 1000 500 70"},
      {"{topdown-retiring,topdown-retiring}", "500 500"}};
  for (const auto& [events, expected] : cases) {
    EXPECT_EQ(counts_of(events), expected) << events;
    EXPECT_EQ(diagnostics(), "") << events;
  }
  prepare("{user_time,topdown-retiring}");
  EXPECT_TRUE(mentions(count::explain(*plan), "leader (slots)"));
}

TEST_F(IceLake, ASplitLeavesTheTopdownEventsWithTheirSlots) {
  counts_of("{" + repeated("instructions", 5) + ",topdown-retiring}");
  EXPECT_EQ(groups(), "5 5 0 1 2 3 | 4");
}

TEST_F(IceLake, AFractionIsNotCountedInTheModesOfAnothersSlots) {
  EXPECT_EQ(counts_of("{slots,topdown-retiring:u}"), "1000@50% 400@50%");
  EXPECT_TRUE(mentions(diagnostics(), "!group split"));
}

TEST_F(IceLake, PassesKeepTheirHiddenSlots) {
  prepare("topdown-retiring,topdown-bad-spec,topdown-retiring:u");
  const std::vector<count::Plan> passes = count::split_into_passes(kernel, target, *plan);
  ASSERT_EQ(passes.size(), 2U);
  EXPECT_EQ(passes[0].groups.at(0).members.size(), 3U);
  EXPECT_EQ(passes[1].groups.at(0).members.size(), 2U);
}

TEST_F(IceLake, TopdownEventsAreReadBySystemCall) {
  target = {.kind = attach::Target::Kind::calling_thread,
            .ids = {0},
            .inherit = false,
            .user_space_reads = true};
  start("{slots,topdown-retiring}");
  EXPECT_EQ(kernel.mappings_made(), 0U);
  start("instructions");
  EXPECT_GT(kernel.mappings_made(), 0U);
}

TEST_F(IceLake, AFilterOnAFractionIsExplained) {
  EXPECT_EQ(counts_of("cpu/topdown-retiring,cmask=1/"), "unsupported");
  EXPECT_TRUE(mentions(total().rows[0].reason, "cmask"));
}

TEST(RealPmus, ASoftwareMemberOfAChildCountsOnceOnAHybrid) {
  fake::Machine machine = fake::hybrid_machine();
  machine.software_led_copies_run_anywhere = true;
  Rig rig(machine, hybrid_machine);
  const auto in_child = [&](pid_t child) {
    rig.meter->start();
    rig.kernel.exec(kTask);
    rig.kernel.fork(kTask, child);
    rig.kernel.run(child, 2, 8 * kMs, {fake::cycles(50)});
    return shown(rig.total());
  };
  rig.prepare("{task-clock,cycles}");
  rig.open();
  EXPECT_EQ(in_child(200), "8000000 50");

  // If it ever does count twice, that is seen.
  rig.prepare("{task-clock,cycles}");
  for (count::KernelGroup& group : rig.plan->groups) std::ranges::reverse(group.members);
  rig.open();
  EXPECT_EQ(in_child(201), "uncounted uncounted");
}

TEST(RealPmus, ARawCodeHasARowForEachTypeOfCore) {
  Rig rig(fake::hybrid_machine(), hybrid_machine);
  for (const char* name : {"r01c2", "cpu/event=0xc2,umask=1/"}) {
    rig.start(std::string(name) + ",cpu/event=0xc0/,mem-loads");
    rig.kernel.run(kTask, 0, 3 * kMs,
                   {{fake::kBigCoreType, 0x1c2, 7}, {fake::kBigCoreType, 0xc0, 1}});
    rig.kernel.run(kTask, 2, kMs,
                   {{fake::kSmallCoreType, 0x1c2, 5}, {fake::kSmallCoreType, 0xc0, 1}});
    EXPECT_EQ(shown(rig.total()), "7@75% 5@25% 2 0");
    EXPECT_EQ(rig.total().rows[1].key.pmu, "cpu_atom");
    EXPECT_TRUE(
        mentions(rig.diagnostics(), "'mem-loads' counts only the loads that the PMU samples"));
  }
}

// Two clusters that each number their cores from 0.
Roots big_little(const TempFolder& folder) {
  for (const auto& [pmu, type, cpus] :
       {std::tuple{"armv8_cortex_a53", "8", "0-1"}, {"armv8_cortex_a72", "9", "2-3"}}) {
    write_core_files(folder, pmu,
                     {{"type", type},
                      {"cpus", cpus},
                      {"format/event", "config:0-15"},
                      {"events/cpu_cycles", "event=0x11"},
                      {"events/inst_retired", "event=0x08"}});
  }
  Roots roots = no_pmu_machine(folder);
  for (int cpu = 0; cpu < 4; ++cpu) {
    const std::string topology = fmt::format("sys/devices/system/cpu/cpu{}/topology/", cpu);
    folder.write(topology + "cluster_id", std::to_string(cpu / 2));
    folder.write(topology + "core_id", std::to_string(cpu % 2));
  }
  return roots;
}

fake::Machine old_big_little() {
  return {.pmus = {{.type = 8,
                    .cpus = CpuSet({0, 1}),
                    .exclude_idle_error = EOPNOTSUPP,
                    .takes_extended_type = false},
                   {.type = 9,
                    .cpus = CpuSet({2, 3}),
                    .exclude_idle_error = EOPNOTSUPP,
                    .takes_extended_type = false}}};
}

TEST(RealPmus, GenericEventsCountOnAnOldBigLittleKernel) {
  Rig rig(old_big_little(), big_little);
  rig.start("{cycles,instructions},r08,bus-cycles,cycles:I");
  rig.kernel.run(kTask, 0, kMs, {{8, 0x11, 20}, {8, 0x08, 10}});
  rig.kernel.run(kTask, 2, kMs, {{9, 0x11, 2}, {9, 0x08, 1}});
  EXPECT_EQ(shown(rig.total()), "22 11 11 unsupported unsupported");
  EXPECT_TRUE(
      mentions(rig.diagnostics(), "'cycles', 'instructions' counted as each PMU's own event"));
  EXPECT_TRUE(mentions(rig.total().rows[4].reason, "modifier I"));
}

TEST(RealPmus, CoresOfTwoClustersStayApart) {
  Rig rig(old_big_little(), big_little);
  rig.count_cpus();
  rig.start("faults");
  rig.kernel.run(kTask, 0, kMs, {fake::page_faults(1)});
  rig.kernel.run(kTask, 2, kMs, {fake::page_faults(2)});
  EXPECT_EQ(shown(rig.total({Aggregation::core})),
            "S0-D0-CLS0-C0/1=1 S0-D0-CLS0-C1/1=0 S0-D0-CLS1-C0/1=2 S0-D0-CLS1-C1/1=0");
}

TEST(RealPmus, ACpuThatWentOfflineIsReported) {
  Rig rig;
  rig.count_cpus({0, 1});
  rig.start("{cycles,instructions},faults");
  rig.kernel.run(kTask, 0, 20 * kMs,
                 {fake::cycles(2), fake::instructions(1), fake::page_faults(3)});
  EXPECT_EQ(shown(rig.total()), "2 1 3");
  rig.kernel.take_offline_briefly(1);
  rig.kernel.run(kTask, 1, 20 * kMs,
                 {fake::cycles(2), fake::instructions(1), fake::page_faults(3)});
  EXPECT_EQ(shown(rig.total({Aggregation::cpu})),
            "CPU0/1=2 CPU1/1=uncounted CPU0/1=1 CPU1/1=uncounted CPU0/1=3 CPU1/1=uncounted");
  for (const Row& row : rig.total().rows) EXPECT_TRUE(mentions(row.reason, "went offline"));
}

TEST(RealPmus, TheModifierIIsSaidToHaveNoEffect) {
  Rig rig;
  rig.prepare("cycles:I");
  EXPECT_TRUE(mentions(rig.diagnostics(), "'cycles:I' counted with idle time"));
}

TEST(RealPmus, AboveParanoidLevelTwoACapabilityIsNoRemedy) {
  fake::Machine machine = fake::x86_machine();
  machine.privileged = false;
  machine.paranoid = 3;
  Rig rig(machine);
  rig.folder.write("proc/sys/kernel/perf_event_paranoid", "3\n");
  EXPECT_TRUE(mentions(rig.refusal("cycles"), "or become root"));
  EXPECT_FALSE(mentions(rig.refusal("cycles"), "CAP_PERFMON"));
}

TEST(RealPmus, TlbLoadsOfTheSecondLevelGetANote) {
  const auto noted_on = [](const char* vendor, int family, int model) {
    Rig rig;
    rig.folder.write(
        "proc/cpuinfo",
        fmt::format("vendor_id\t: {}\ncpu family\t: {}\nmodel\t\t: {}\nstepping\t: 1\n", vendor,
                    family, model));
    rig.prepare("iTLB-loads,dTLB-loads,dTLB-load-misses");
    return rig.diagnostics().substr(0, rig.diagnostics().find(" counts only accesses"));
  };
  EXPECT_EQ(noted_on("GenuineIntel", 6, 0x55), "'iTLB-loads'");
  EXPECT_EQ(noted_on("AuthenticAMD", 25, 0x11), "'iTLB-loads', 'dTLB-loads'");
  EXPECT_EQ(noted_on("GenuineIntel", 6, 0x8f), "");
}

TEST(RealPmus, ThePrecisionIsLoweredOnAmdToo) {
  fake::Machine machine = fake::x86_machine();
  machine.pmus[0].max_precise_ip = 0;
  machine.pmus[0].too_precise_error = ENOENT;
  Rig rig(machine);
  rig.start("instructions:P,instructions:p");
  rig.kernel.run(kTask, 0, kMs, {fake::instructions(4)});
  EXPECT_EQ(shown(rig.total()), "4 unsupported");
  EXPECT_TRUE(mentions(rig.total().rows[1].reason, "modifier p"));
}

TEST(RealPmus, LevelsAreNotAddedUp) {
  Rig rig;
  write_core_files(rig.folder, "msr",
                   {{"events/margin", "event=0x07"}, {"events/margin.snapshot", "1"}});
  rig.prepare("msr/margin/");
  EXPECT_TRUE(mentions(rig.plan->events[0].reason, "it is a level"));
  rig.count_cpus({0, 1});
  rig.start("msr/margin/");
  rig.kernel.run(kTask, 0, kMs, {{fake::kMsrType, 7, 40}});
  rig.kernel.run(kTask, 1, kMs, {{fake::kMsrType, 7, 60}});
  EXPECT_EQ(shown(rig.total()), "50");
  EXPECT_EQ(shown(rig.total({Aggregation::cpu})), "CPU0/1=40 CPU1/1=60");
  EXPECT_EQ(count::TableBuilder(*rig.meter, {}, rig.machine.roots).diagnostics().at(0).code,
            "level_averaged");
}

TEST(RealPmus, AVirtualPmuThatCountsNothingGivesNoZeros) {
  fake::Machine machine = fake::x86_machine();
  machine.defect = fake::Defect::counts_nothing;
  Rig rig(machine);
  rig.start("instructions:u,branches,faults");
  rig.kernel.run(kTask, 0, kMs, {fake::instructions(4)});
  EXPECT_EQ(shown(rig.total()), "uncounted uncounted 0");
  EXPECT_TRUE(mentions(rig.total().rows[0].reason, "hypervisor"));
}

TEST(RealPmus, ThePercoreTermAddsUpTheThreadsOfACore) {
  Rig rig(fake::large_machine(), large_machine);
  rig.count_cpus({0, 1, 2});
  rig.start("cpu/event=0x99,percore=1/,cpu/event=0x99/");
  for (const std::uint64_t cpu : {0, 1, 2})
    rig.kernel.run(kTask, static_cast<int>(cpu), kMs, {{PERF_TYPE_RAW, 0x99, 1U << cpu}});
  const std::string plain = " CPU0/1=1 CPU1/1=2 CPU2/1=4";
  EXPECT_EQ(shown(rig.total({Aggregation::cpu})), "S0-D0-C0/2=3 S0-D0-C1/1=4" + plain);
  EXPECT_EQ(shown(rig.total({.aggregation = Aggregation::cpu, .percore_show_thread = true})),
            "CPU0/2=3 CPU1/2=3 CPU2/1=4" + plain);
  EXPECT_EQ(shown(rig.total()), "7 7");
}

}  // namespace
}  // namespace forge_stat
