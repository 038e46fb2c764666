// Each test makes up a run, in which the slots went in known ways, and gives the counts that the
// vendor's manual says such a run has.

#include "machine_under_test.hpp"
#include "report/counts/report.hpp"
#include "report/saved/saved_result.hpp"

namespace forge_stat::metrics {
namespace {

using Counts = std::map<std::uint64_t, std::uint64_t>;

struct X86 : MachineUnderTest {
  X86(std::string_view vendor, int family, int model) : MachineUnderTest(fake::x86_machine(8)) {
    folder.write("proc/cpuinfo",
                 fmt::format("vendor_id\t: {}\ncpu family\t: {}\nmodel\t\t: {}\nstepping\t: 1\n",
                             vendor, family, model));
    write_pmu_file("cpu", "format/any", "config:21\n");
  }
};

struct Arm : MachineUnderTest {
  Arm(std::string_view midr, bool counts_slots)
      : MachineUnderTest(fake::arm_machine(), arm_machine) {
    write_midr(folder, 0, midr);
    std::map<std::string, int> aliases{{"br_mis_pred", 0x10},
                                       {"inst_spec", 0x1b},
                                       {"stall_frontend", 0x23},
                                       {"stall_backend", 0x24}};
    if (counts_slots) {
      aliases.insert({{"op_retired", 0x3a},
                      {"op_spec", 0x3b},
                      {"stall_slot_backend", 0x3d},
                      {"stall_slot_frontend", 0x3e},
                      {"stall_slot", 0x3f}});
    }
    for (const auto& [name, code] : aliases)
      write_pmu_file("armv8_pmuv3_0", "events/" + name, fmt::format("event={:#x}\n", code));
  }
};

constexpr const char* kIntels =
    "tma_retiring=40 tma_bad_speculation=10 tma_frontend_bound=20 tma_backend_bound=30";

TEST(Topdown, SkylakeSharesItsSlotsBetweenTwoThreads) {
  constexpr std::uint64_t kAny = 1 << 21;
  X86 machine("GenuineIntel", 6, 0x55);
  // Of 4,000 slots, 200 were issued in vain, and 50 cycles were spent recovering.
  const Counts slots{{0x2c2, 1600}, {0x10e, 1800}, {0x19c, 800}};
  const auto with = [&](Counts more) {
    more.insert(slots.begin(), slots.end());
    return more;
  };
  EXPECT_EQ(machine.values({"--topdown"}, with({{0x3c, 1000}, {0x10d, 50}})), kIntels);

  machine.folder.write("sys/devices/system/cpu/smt/active", "1\n");
  EXPECT_EQ(machine.values({"--topdown", "-a"}, with({{kAny | 0x3c, 2000}, {kAny | 0x10d, 100}})),
            kIntels);
  // A task has 4 slots in the quarter of its cycles that it is alone, and otherwise 2.
  EXPECT_EQ(
      machine.values({"--topdown"}, with({{0x3c, 1600}, {0x23c, 10}, {0x13c, 40}, {0x10d, 50}})),
      kIntels);
}

TEST(Topdown, SmallCoresAfterGracemontNeedNoWidth) {
  X86 machine("GenuineIntel", 6, 0xdd);
  machine.write_pmu_file("cpu", "events/topdown-retiring", "event=0xc2,umask=0x02\n");
  machine.write_pmu_file("cpu", "events/topdown-fe-bound", "event=0x9c,umask=0x01\n");
  machine.write_pmu_file("cpu", "events/topdown-be-bound", "event=0xa4,umask=0x02\n");
  EXPECT_EQ(machine.values({"--topdown"}, {{0x2c2, 320}, {0x73, 80}, {0x19c, 160}, {0x2a4, 240}}),
            kIntels);
}

TEST(Topdown, Zen5HasEightSlots) {
  constexpr std::uint64_t kHigh = std::uint64_t{1} << 32;
  X86 machine("AuthenticAMD", 0x1a, 0x44);
  const Counts counts{{0x76, 1000},
                      {0xc1, 3200},
                      {0x7aa, 4000},
                      {kHigh | 0x1a0, 1600},
                      {kHigh | 0x1ea0, 2000},
                      {kHigh | 0x60a0, 400},
                      {kHigh | 0xc2, 80},
                      {0xc3, 30},
                      {0x19f, 10},
                      {0x2d6, 500},
                      {0xa2d6, 400},
                      {kHigh | 0x80001a0, 150}};
  EXPECT_EQ(machine.values({"--td-level", "2"}, counts),
            "retiring=40 bad_speculation=10 frontend_bound=20 backend_bound=25 smt_contention=5 "
            "retiring_from_microcode=1 retiring_from_fastpath=39 "
            "bad_speculation_from_mispredicts=7.5 bad_speculation_from_pipeline_restarts=2.5 "
            "frontend_bound_by_latency=15 frontend_bound_by_bandwidth=5 "
            "backend_bound_by_memory=20 backend_bound_by_cpu=5");
}

TEST(Topdown, NeoverseCoresMoveTheirRecoveryToBadSpeculation) {
  struct Core {
    const char* midr;
    std::uint64_t width;
    std::uint64_t front_cycles;  // Of the 40 in which it recovers from 10 wrong guesses.
    std::uint64_t excess = 0;
  };
  for (const auto& [midr, width, front_cycles, excess] :
       {Core{"0x00000000411fd401", 8, 40}, Core{"0x00000000410fd490", 5, 10, 1000},
        Core{"0x00000000410fd493", 5, 10}, Core{"0x00000000410fd4f0", 8, 10},
        Core{"0x00000000410fd840", 10, 40}, Core{"0x00000000410fd8e0", 5, 40}}) {
    Arm machine(midr, true);
    const std::uint64_t front = (200 + front_cycles) * width + excess;
    const std::uint64_t back = (300 + 40 - front_cycles) * width;
    const Counts counts{{0x11, 1000}, {0x3a, 400 * width}, {0x3b, 460 * width},  {0x3e, front},
                        {0x3d, back}, {0x10, 10},          {0x3f, front + back}, {0x8162, 40}};
    EXPECT_EQ(machine.values({"--topdown"}, counts),
              "retiring=40 bad_speculation=10 frontend_bound=20 backend_bound=30")
        << midr;
  }
}

TEST(Topdown, NeoverseV3DividesItsStalls) {
  Arm machine("0x00000000410fd840", true);
  const Counts counts{{0x11, 1000}, {0x3e, 2400},  {0x3d, 3000}, {0x8162, 40},
                      {0x23, 240},  {0x8158, 150}, {0x24, 300},  {0x8164, 100}};
  EXPECT_THAT(machine.values({"--td-level", "2"}, counts),
              HasSubstr("frontend_bound_memory=15 frontend_bound_cpu=5 backend_bound_memory=10 "
                        "backend_bound_cpu=20"));
}

TEST(Topdown, NeoverseN1IsEstimatedFromCyclesAndSaysSo) {
  Arm machine("0x00000000413fd0c1", false);
  EXPECT_EQ(machine.values({"--td-level", "2"},
                           {{0x11, 1000}, {0x23, 200}, {0x24, 300}, {0x08, 800}, {0x1b, 1000}}),
            "retiring=40 bad_speculation=10 frontend_bound=20 backend_bound=30");
  EXPECT_THAT(note_lines(machine.diagnostics), HasSubstr("estimated from stalled cycles"));
  EXPECT_THAT(note_lines(machine.diagnostics), HasSubstr("ends at level 1"));
}

TEST(Topdown, AnyOtherCpuSaysWhyNot) {
  const Names flag{"--topdown"};
  EXPECT_THAT(X86("GenuineIntel", 6, 0x3c).refusal(flag), HasSubstr("begin with Skylake"));
  EXPECT_THAT(X86("GenuineIntel", 6, 0x8f).refusal(flag), HasSubstr("hypervisors hide"));
  EXPECT_THAT(X86("AuthenticAMD", 0x19, 0x21).refusal(flag), HasSubstr("only from Zen 4 on"));
  EXPECT_THAT(Arm("0x00000000411fd070", false).refusal(flag), HasSubstr("no Neoverse core"));
  EXPECT_THAT(Arm("0x00000000410fd4f0", false).refusal(flag), HasSubstr("hypervisor may hide"));
  EXPECT_THAT(MachineUnderTest(fake::machine_without_pmu(), no_pmu_machine).refusal(flag),
              HasSubstr("exposes no PMU"));
  EXPECT_THAT(X86("GenuineIntel", 6, 0x55).refusal({"--td-level", "2"}),
              HasSubstr("end at level 1, and no vendor tables are installed"));
}

// A table's tree, in which the share of node N is the count of event N.
struct Tree : MachineUnderTest {
  Tree() : MachineUnderTest(fake::x86_machine(8)) {
    Names entries;
    const auto add = [&](std::string_view name, int level, std::string_view parent) {
      entries.push_back(fmt::format(
          R"({{"MetricName": "tma_{0}", "MetricExpr": "cpu@event\\={1}@ / 100", "ScaleUnit": "100%",
              "MetricThreshold": "tma_{0} > 0.1", "BriefDescription": "It is slow. Very.",
              "MetricGroup": "TopdownL{2};tma_{3}_group"}})",
          name, entries.size() + 1, level, parent));
    };
    add("backend_bound", 1, "L1");
    add("retiring", 1, "L1");
    add("core_bound", 2, "backend_bound");
    add("memory_bound", 2, "backend_bound");
    add("far_bound", 3, "memory_bound");
    write_table("[" + join(entries, ",") + "]");
  }

  std::string text(const Names& flags, const Counts& counts) {
    return report::text_report({})->total({.table = measure(flags, counts)});
  }
};

TEST(TopdownTree, MarksThePathAndFoldsWhatDoesNotMatter) {
  const Counts counts{{1, 40}, {2, 60}, {3, 4}, {4, 36}, {5, 20}};
  EXPECT_THAT(Tree().text({"--td-level", "3"}, counts), HasSubstr(R"(:

 Top-down:

   retiring         60.0%  [###############          ]
 * backend_bound    40.0%  [##########               ]
 *   memory_bound   36.0%  [#########                ]
 *     far_bound    20.0%  [#####                    ]  <== bottleneck

   Bottleneck: backend_bound > memory_bound > far_bound. It is slow.

   1 node is folded)"));
  EXPECT_THAT(Tree().text({"--td-level", "2", "--metric-no-threshold"}, counts),
              HasSubstr("<== bottleneck\n     core_bound      4.0%"));
  EXPECT_THAT(Tree().text({"--topdown"}, {{1, 5}, {2, 95}}), HasSubstr("Bottleneck: retiring."));
  EXPECT_THAT(Tree().text({"--topdown"}, {{1, 50}}), HasSubstr("No bottleneck is named"));
  EXPECT_THAT(Tree().text({"--topdown", "--no-metric-only"}, counts), HasSubstr("cpu/event=1/"));
}

TEST(TopdownTree, ChildrenThatFarExceedTheirParentAreMarkedAndAreNoBottleneck) {
  Tree machine;
  const std::string text = machine.text({"--td-level", "2"}, {{1, 20}, {2, 80}, {3, 2}, {4, 60}});
  EXPECT_THAT(text, HasSubstr("60.0%  [###############          ] (impossible)\n"));
  EXPECT_THAT(text, HasSubstr("Bottleneck: backend_bound. "));
  EXPECT_THAT(note_lines(machine.diagnostics),
              HasSubstr("'tma_memory_bound' marked impossible: the parts"));
}

TEST(TopdownTree, IsExportedAndReadBack) {
  Result result{.table = Tree().measure({"--td-level", "2"}, {{1, 40}, {2, 60}, {3, 4}, {4, 90}})};
  for (Row& row : result.table.rows) row.runs = {row.count.value};
  const std::string saved = report::export_json(result);
  std::string squeezed;
  for (const std::string_view word : words(saved)) squeezed += word;
  EXPECT_THAT(squeezed, HasSubstr(R"({"pmu":"cpu","name":"core_bound","level":2,)"
                                  R"("parent":"backend_bound","percent":4})"));
  EXPECT_THAT(squeezed,
              HasSubstr(R"("value":4,"unit":"%","pmu":"cpu","parent":"tma_backend_bound",)"
                        R"("level":2,"over_threshold":false)"));
  EXPECT_EQ(report::export_json(report::parse_saved_result(saved)), saved);
}

}  // namespace
}  // namespace forge_stat::metrics
