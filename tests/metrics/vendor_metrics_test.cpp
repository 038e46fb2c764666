#include "machine_under_test.hpp"
#include "metrics/derived_columns.hpp"
#include "report/counts/report.hpp"

namespace forge_stat::metrics {
namespace {

// Events e1 to e9 have the codes 1 to 9.
std::string table_with(std::string_view metrics, std::string_view more_fields = "") {
  std::string text = "[\n";
  for (int code = 1; code <= 9; ++code) {
    text += fmt::format(R"({{"EventName": "E{0}", "EventCode": "0x{0}"{1}}}, )", code, more_fields);
  }
  return fmt::format("{}\n{}]", text, metrics);
}

std::string metric(std::string_view name, std::string_view formula, std::string_view more = "") {
  return fmt::format(R"({{"MetricName": "{}", "MetricExpr": "{}"{}{}}})", name, formula,
                     more.empty() ? "" : ", ", more);
}

// Metrics m0, m1 and so on, all in the group G.
std::string group_with(const Names& formulas, std::string_view more = "") {
  Names entries;
  for (const std::string& formula : formulas) {
    entries.push_back(metric(fmt::format("m{}", entries.size()), formula,
                             fmt::format(R"("MetricGroup": "G"{})", more)));
  }
  return join(entries, ",\n");
}

TEST(VendorMetrics, NameOtherMetricsBeforeTheirScale) {
  MachineUnderTest machine;
  machine.write_table(table_with(metric("share", "E1 / E2", R"("ScaleUnit": "100%")") + "," +
                                 metric("rest", "1 - SHARE", R"("ScaleUnit": "100%")")));
  EXPECT_EQ(machine.values({"-M", "Rest,share,rest,own=2*share-cs"}, {{1, 1}, {2, 4}, {3, 2}}),
            "rest=75 share=25 own=-1.5");
  const Result result{.table = machine.measure({"-M", "share"}, {{1, 1}, {2, 4}})};
  EXPECT_THAT(report::csv_report({.separator = ","})->total(result), HasSubstr(",25.0,%  share\n"));
}

TEST(VendorMetrics, TakeSecondsAndUnscaledCountsWhereTypedFormulasDoNot) {
  MachineUnderTest machine;
  machine.write_table(table_with(metric("rate", "E1 / duration_time"), R"(, "ScaleUnit": "64B")"));
  EXPECT_EQ(machine.values({"-M", "rate,own=E1/duration_time,mixed=rate*duration_time"},
                           {{1, 10}, {MachineUnderTest::kToolTime, 2'000'000'000}}),
            "own=3.2e-07 rate=5 mixed=1e+10");
}

TEST(VendorMetrics, WriteEventsWithAtSignsAndBackslashes) {
  MachineUnderTest machine;
  machine.write_table(table_with(metric("m", R"(cpu@E1\\,cmask\\=2@k-cpu\\-cycles:u)")));
  EXPECT_EQ(machine.groups({"-M", "m"}), "cpu/E1,cmask=2/k cpu-cycles:u");
}

TEST(VendorMetrics, LeaveTheEventsOfADeadBranchUnopened) {
  for (const bool smt : {false, true}) {
    MachineUnderTest machine;
    machine.folder.write("sys/devices/system/cpu/smt/active", smt ? "1\n" : "0\n");
    machine.write_table(
        table_with(group_with({"E1 if #SMT_on else E2", "nothing if has_event(nothing) else E3",
                               "E4 if strcmp_cpuid_str(GenuineIntel\\\\-6\\\\-(8F|CF)) else E5"})));
    EXPECT_EQ(machine.groups({"-M", "G"}), smt ? "E1 E3 E4" : "E2 E3 E4");
  }
}

TEST(VendorMetrics, KnowTheMachine) {
  MachineUnderTest machine(fake::large_machine(), large_machine);
  machine.folder.write("proc/cpuinfo", "model name\t: Made up CPU @ 2.50GHz\n");
  machine.folder.write("sys/devices/system/cpu/smt/active", "1\n");
  machine.folder.write("sys/devices/system/cpu/cpu0/topology/thread_siblings_list", "0-1\n");
  machine.folder.write("sys/devices/system/cpu/cpu1/topology/thread_siblings_list", "0-1\n");
  EXPECT_EQ(machine.values({"-M",
                            "p=#num_packages,d=#num_dies,c=#num_cores,n=#num_cpus,"
                            "o=#num_cpus_online,f=#SYSTEM_TSC_FREQ,m=#has_pmem,s=#slots"},
                           {}),
            "p=2 d=4 c=16 n=32 o=31 f=2.5e+09 m=0 s=n/a");
  EXPECT_THAT(note_lines(machine.diagnostics), HasSubstr("does not give '#slots'"));
  EXPECT_EQ(machine.values({"-M", "w=#core_wide"}, {}), "w=0");
  EXPECT_EQ(machine.values({"-M", "w=#core_wide", "-C", "0"}, {}), "w=0");
  EXPECT_EQ(machine.values({"-M", "w=#core_wide", "-C", "0-1"}, {}), "w=1");

  MachineUnderTest server(fake::two_socket_machine(), two_socket_machine);
  EXPECT_EQ(server.values({"-M", "n=source_count(imc/clockticks/)"}, {}), "n=2");
}

TEST(VendorMetrics, ThresholdsAddEventsUnlessTheyAreTurnedOff) {
  MachineUnderTest machine;
  machine.write_table(table_with(
      metric("m", "E1 / 10", R"("ScaleUnit": "100%", "MetricThreshold": "m > 0.2 & E2 > 0")")));
  const auto is_over = [&](const std::map<std::uint64_t, std::uint64_t>& counts) {
    return machine.measure({"-M", "m"}, counts).metrics.at(0).over_threshold;
  };
  EXPECT_EQ(is_over({{1, 3}, {2, 1}}), true);
  EXPECT_EQ(is_over({{1, 3}, {2, 0}}), false);
  EXPECT_EQ(is_over({{1, 3}}), std::nullopt);
  EXPECT_EQ(is_over({{1, 1}}), false);
  EXPECT_EQ(machine.groups({"-M", "m", "--metric-no-threshold"}), "E1");
}

TEST(VendorMetrics, AMissingEventOrLatencyCostsOnlyItsOwnMetric) {
  MachineUnderTest machine;
  machine.write_table(
      table_with(R"({"EventName": "SLOW", "EventCode": "0xa", "RetirementLatencyMean": 7},)" +
                 group_with({"max(absent@x@, 0)", "E1 * cpu@E1@R", "E1 * SLOW:R"})));
  EXPECT_EQ(machine.values({"-M", "G"}, {{1, 2}}), "m0=n/a m1=n/a m2=14");
  EXPECT_THAT(note_lines(machine.diagnostics), HasSubstr("'m1' may have no value: a retirement"));
  EXPECT_THAT(note_lines(machine.diagnostics), HasSubstr("'m2' estimated: "));
}

TEST(VendorMetrics, DamageIsAnErrorWithItsFileAndPlace) {
  Names chain;
  for (int i = 0; i < 40; ++i) chain.push_back(fmt::format("m{}", i + 1));
  const std::vector<std::pair<std::string, std::string>> cases{
      {group_with({"(E1 E2"}),
       "all.json:3:1: the table is damaged: in the formula of 'm0': "
       "expected ')', at character 5, before 'E2'"},
      {group_with({"m1", "E1 if E2"}),
       "all.json:4:1: the table is damaged: in the formula of 'm1'"},
      {group_with({"E1"}, R"(, "MetricThreshold": "m0 >")"), "in the threshold of 'm0'"},
      {group_with({"m1", "2 * m0"}), "these metrics depend on each other: 'm0', 'm1', 'm0'"},
      {group_with({"strcmp_cpuid_str(a**)"}), "all.json:3:1: the table is damaged"},
      {group_with({std::string(200, '(')}), "nested more than 128"},
      {group_with(chain), "more than 32 metrics"}};
  for (const auto& [metrics, message] : cases) {
    MachineUnderTest machine;
    machine.write_table(table_with(metrics));
    EXPECT_THAT(machine.refusal({"-M", "m0"}), HasSubstr(message));
  }
}

TEST(VendorMetrics, BuiltInNamesOpenNoTableAndOthersAreSuggested) {
  MachineUnderTest machine;
  machine.write_table("[ damaged");
  EXPECT_EQ(machine.groups({"-M", "ipc,m=faults/cs"}), "instructions cycles | faults cs");
  machine.write_table(table_with(metric("memory_bound", "E1")));
  EXPECT_THAT(machine.refusal({"-M", "memory_bond"}), HasSubstr("did you mean 'memory_bound'?"));
  machine.roots.tables = machine.folder / "none";
  EXPECT_THAT(machine.refusal({"-M", "memory_bound"}), HasSubstr("--import-tables"));
}

TEST(VendorMetrics, AHybridCpuHasOneForEachTypeOfCore) {
  MachineUnderTest machine(fake::hybrid_machine(), hybrid_machine);
  machine.write_table(fmt::format(
      "[{},{},{},{},{}]", metric("big", "1", R"("Unit": "cpu_core")"),
      metric("width", "6", R"("Unit": "cpu_core")"), metric("width", "5", R"("Unit": "cpu_atom")"),
      metric("use", "cpu_core@event\\\\=1@ / width", R"("Unit": "cpu_core")"),
      metric("use", "cpu_atom@event\\\\=2@ / width", R"("Unit": "cpu_atom")")));
  const std::map<std::uint64_t, std::uint64_t> counts{{1, 12}, {2, 5}};
  EXPECT_EQ(machine.values({"-M", "use,twice=2*use"}, counts),
            "use [cpu_core]=2 use [cpu_atom]=1 twice [cpu_core]=4 twice [cpu_atom]=2");
  EXPECT_EQ(machine.values({"-M", "use", "--cputype", "atom"}, counts), "use [cpu_atom]=1");
  EXPECT_EQ(machine.values({"-M", "use", "-C", "0"}, counts), "use [cpu_core]=2");
  EXPECT_EQ(machine.values({"-M", "m=use+big"}, counts), "m [cpu_core]=3");
}

TEST(Packing, MetricsShareGroupsButNoneIsDivided) {
  MachineUnderTest machine;  // Four counters.
  machine.write_table(table_with(group_with({"E1 / E2", "E3 / E2", "E4 + E5 + E6", "E4 / E2"})));
  EXPECT_EQ(machine.groups({"-M", "G"}), "E2 E4 E5 E6 | E1 E2 E3");
  EXPECT_EQ(machine.groups({"-M", "m0,m1", "--metric-no-merge"}), "E1 E2 | E2 E3");
  EXPECT_EQ(machine.groups({"-M", "m0,m1", "--metric-no-group"}), "E1 | E2 | E3");
  EXPECT_EQ(machine.values({"-M", "G"}, {{1, 2}, {2, 4}, {3, 8}, {4, 1}, {5, 2}, {6, 3}}),
            "m0=0.5 m1=2 m2=6 m3=0.25");
}

TEST(Packing, AGroupThatOpensButNeverRunsIsNotMadeWhateverTheTableSays) {
  for (const char* counters : {"", R"(, "Counter": "0,1,2,3")"}) {
    fake::Machine watched = fake::x86_machine();
    watched.pmus[0].stolen_counters = 1;
    MachineUnderTest machine(watched);
    machine.write_table(table_with(group_with({"E1 + E2 + E3 + E4"}), counters));
    EXPECT_EQ(machine.groups({"-M", "G"}), "E1 E2 E3 | E4");
  }
}

TEST(Packing, FollowsTheCountersAndTheConstraintsOfTheTable) {
  MachineUnderTest machine;
  machine.write_table(table_with(group_with({"E1 + E2", "E3"}), R"(, "Counter": "0,1")"));
  EXPECT_EQ(machine.groups({"-M", "G"}), "E1 E2 | E3");
  machine.write_table(
      table_with(group_with({"E1 + E2"}, R"(, "MetricConstraint": "NO_GROUP_EVENTS_SMT")")));
  EXPECT_EQ(machine.groups({"-M", "G"}), "E1 E2");
  machine.folder.write("sys/devices/system/cpu/smt/active", "1\n");
  EXPECT_EQ(machine.groups({"-M", "G"}), "E1 | E2");
}

TEST(Packing, EachPassHasItsOwnClock) {
  MachineUnderTest machine(fake::x86_machine(2));
  machine.write_table(table_with(group_with({"(E1 + E2) / duration_time", "E3 / duration_time"})));
  EXPECT_EQ(machine.groups({"-M", "G"}), "E1 E2 | E3 | duration_time");
  EXPECT_EQ(machine.groups({"-M", "G", "--no-multiplex"}),
            "E1 E2 duration_time | duration_time E3");
}

TEST(CoreTypes, ARatioIsNarrowedToTheCoresThatCountAllOfIt) {
  fake::Machine hardware = fake::hybrid_machine();
  hardware.pmus[1].missing = {PERF_COUNT_HW_BRANCH_MISSES};
  MachineUnderTest machine(hardware, hybrid_machine);
  EXPECT_EQ(machine.groups({"-M", "branch_miss_rate"}),
            "cpu_core/branch-misses/ cpu_core/branches/");
  EXPECT_THAT(note_lines(machine.select({"-M", "branch_miss_rate"}).diagnostics),
              HasSubstr("'branch_miss_rate' computed for 'cpu_core' only"));
  EXPECT_EQ(machine.groups({"-M", "m=cpu_atom/instructions/ / cycles:u"}),
            "cpu_atom/instructions/ cpu_atom/cycles/u");
  EXPECT_EQ(machine.groups({"-M", "IPC"}), "instructions cycles");
  EXPECT_EQ(machine.groups({"-M", "m=cpu_core/cycles/ / cycles"}), "cpu_core/cycles/ cycles");
}

TEST(CoreTypes, CountsThatTookTurnsOnOneTypeAreBroughtToTheSameTime) {
  MachineUnderTest machine(fake::hybrid_machine(), hybrid_machine);
  const auto on_core = [](std::size_t event, std::uint64_t value, std::uint64_t running_ns) {
    return Row{.event = event,
               .core_type = "cpu_core",
               .some_cores_only = true,
               .kernel_group = event,
               .count = {.value = value, .enabled_ns = 100, .running_ns = running_ns}};
  };
  Table table{{on_core(0, 60, 20), on_core(1, 40, 40)}};
  add_metrics(table, machine.select({"-M", "IPC", "--cputype", "core"}).metrics);
  EXPECT_DOUBLE_EQ(table.metrics.at(0).value.value(), 3);
  EXPECT_TRUE(table.metrics.at(0).approximate);

  Table timed{{on_core(0, 120, 40), {.event = 1, .role = Role::clock, .count = {.value = 100}}}};
  add_metrics(timed, machine.select({"-M", "GHz", "--cputype", "core"}).metrics);
  EXPECT_DOUBLE_EQ(timed.metrics.at(0).value.value(), 3);
}

TEST(CoreTypes, NoColumnIsDerivedFromRowsOfDifferentCores) {
  Table table{{{.role = Role::l1d_load_misses, .core_type = "cpu_core", .count = {.value = 1}},
               {.event = 1, .role = Role::l1d_loads, .count = {.value = 10}}}};
  add_derived_columns(table);
  EXPECT_TRUE(table.metrics.empty());
}

TEST(ImpossibleValues, AreMarkedInTheRowAndByADiagnostic) {
  MachineUnderTest machine;
  machine.write_table(table_with(metric("m", "(E1 - E2) / 100", R"("ScaleUnit": "100%")")));
  const auto csv = [](const Table& table) {
    return report::csv_report({.separator = ","})->total({.table = table});
  };
  EXPECT_THAT(csv(machine.measure({"-M", "m"}, {{1, 100}, {2, 0}})), HasSubstr("100.0,%  m\n"));
  EXPECT_TRUE(machine.diagnostics.empty());
  EXPECT_THAT(csv(machine.measure({"-M", "m"}, {{1, 196}, {2, 0}})),
              HasSubstr("196.0,%  m (impossible)\n"));
  EXPECT_THAT(strict_failure(machine.diagnostics).value(), HasSubstr("cannot be above 100%"));
  EXPECT_THAT(csv(machine.measure({"-M", "m"}, {{1, 0}, {2, 3}})),
              HasSubstr("-3.0,%  m (impossible)\n"));
  EXPECT_THAT(
      csv(machine.measure({"-M", "branch_miss_rate"}, {{PERF_COUNT_HW_BRANCH_MISSES, 3},
                                                       {PERF_COUNT_HW_BRANCH_INSTRUCTIONS, 2}})),
      HasSubstr("150.00,branch_miss_rate (impossible)\n"));

  Table table{{{.role = Role::itlb_load_misses, .count = {.value = 3}},
               {.event = 1, .role = Role::itlb_loads, .count = {.value = 2}}}};
  add_derived_columns(table);
  EXPECT_THAT(csv(table), HasSubstr("150.00,of all iTLB cache accesses (impossible)\n"));
  EXPECT_EQ(diagnose_metrics(table).at(0).code, "column_impossible");
}

}  // namespace
}  // namespace forge_stat::metrics
