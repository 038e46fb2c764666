#include "tables/tables.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/stat.h>

#include <cstdlib>

#include "base/file.hpp"
#include "support/mentions.hpp"
#include "tables/pattern.hpp"
#include "tables/writing.hpp"

namespace forge_stat::tables {
namespace {

using testing::ElementsAre;

class TableFolder : public testing::Test {
 protected:
  Table x86(std::string_view entries) {
    with_x86_table(folder, roots, entries);
    return {roots.tables, Architecture::x86, {"lake"}};
  }

  TableEvent event(std::string_view fields) {
    return x86(fmt::format(R"([{{"EventName": "E", {}}}])", fields)).events_named("e").at(0);
  }

  std::string model() {
    Tables tables(roots);
    return tables.model() != nullptr ? tables.model()->row.folder : tables.why_no_model();
  }

  TempFolder folder;
  Roots roots{folder / "sys", folder / "proc", "", folder / "tables"};
};

TEST_F(TableFolder, TheFirstRowThatMatchesWhollyWins) {
  folder.write("tables/x86/mapfile.csv",
               "Family-model,Version,Filename,EventType\n"
               "GenuineIntel-6-5,v1,short,core\n"
               "GenuineIntel-6-55-[56789ABCDEF],v1,late,core\n"
               "GenuineIntel-6-55-[01234],v1,early,core\r\n"
               "GenuineIntel-6-(9[67]|B7),v1,either,core\n"
               "GenuineIntel-6-9[[:xdigit:]]+,v1,any,core\n");
  const auto model_of = [&](int number, int stepping) {
    write_x86_identity(folder, number, stepping);
    return model();
  };
  EXPECT_EQ(model_of(0x55, 4), "early");
  EXPECT_EQ(model_of(0x55, 11), "late");
  EXPECT_EQ(model_of(0x97, 2), "either");
  EXPECT_EQ(model_of(0xb7, 0), "either");
  EXPECT_EQ(model_of(0x9a, 2), "any");
  EXPECT_TRUE(mentions(model_of(0x56, 1), "is for this CPU, GenuineIntel-6-56-1; run"));
}

TEST_F(TableFolder, ArmCoresHaveTheirOwnIdentitiesAndARowCoversLaterRevisions) {
  folder.write("sys/devices/system/cpu/online", "1-2\n");
  write_midr(folder, 1, "0x00000000411fd073");
  write_midr(folder, 2, "0x00000000410fd034");
  folder.write("tables/arm64/mapfile.csv",
               "# A comment\n0x00000000412fd070,v1,arm/later,core\n"
               "0x00000000410fd070,v1,arm/big,core\n0x00000000410fd030,v1,arm/little,core\n");
  Tables tables(roots);
  EXPECT_EQ(tables.model()->row.folder, "arm/big");
  EXPECT_EQ(tables.model(CpuSet({2}))->row.folder, "arm/little");
  EXPECT_EQ(tables.cpu().implementer(), 0x41U);
  EXPECT_EQ(tables.cpu().part(), 0xd07U);
  EXPECT_TRUE(tables.cpu().matches("0x411fd073"));
  EXPECT_FALSE(tables.cpu().matches("0x411fd074"));
}

// NOLINTBEGIN(concurrency-mt-unsafe)
TEST_F(TableFolder, TheEnvironmentChoosesTheCpuAndTheFolders) {
  write_x86_identity(folder, 0x8f);
  setenv("PERF_CPUID", "AuthenticAMD-25-11-1", 1);
  const CpuId cpu = identify_cpu(roots);
  setenv("PERF_CPUID", "nonsense", 1);
  EXPECT_TRUE(mentions(model(), "'nonsense' identifies no CPU"));
  unsetenv("PERF_CPUID");
  EXPECT_EQ(fmt::format("{} {} {}", cpu.vendor, cpu.family, cpu.model), "AuthenticAMD 25 17");
  EXPECT_TRUE(mentions(model(), "scripts/setup tables"));

  setenv("XDG_DATA_HOME", "/data", 1);
  setenv("FORGE_STAT_TABLES", "/chosen", 1);
  EXPECT_THAT(search_path({}), ElementsAre("/chosen"));
  EXPECT_THAT(search_path({folder / "sys"}), ElementsAre());
  unsetenv("FORGE_STAT_TABLES");
  EXPECT_EQ(search_path({}).front(), "/data/forge-stat/tables");
  EXPECT_TRUE(search_path({}).back().ends_with("/forge-stat/tables"));
  unsetenv("XDG_DATA_HOME");
}
// NOLINTEND(concurrency-mt-unsafe)

#if defined(__x86_64__)
TEST_F(TableFolder, TheCpuidInstructionAgreesWithTheKernel) {
  folder.write("proc/cpuinfo", read_file("/proc/cpuinfo").value());
  EXPECT_EQ(identify_cpu({}).text, identify_cpu(roots).text);
  EXPECT_EQ(identify_cpu({}).architecture, Architecture::x86);
}
#endif

TEST_F(TableFolder, FieldsBecomeTerms) {
  EXPECT_EQ(event(R"("EventCode": "0x2A, 0x2B", "UMask": "0x01", "CounterMask": "10",
                     "Invert": "0", "EdgeDetect": 1)")
                .terms,
            "event=0x2a,umask=0x1,cmask=0xa,edge=0x1");
  EXPECT_EQ(event(R"("MSRIndex": "0x1a6,0x1a7", "MSRValue": "0x10001")").terms,
            "event=0x0,offcore_rsp=0x10001");
  EXPECT_EQ(event(R"("EventCode": "0x1", "ExtSel": "1", "UMask": "2", "UMaskExt": "0x30")").terms,
            "event=0x101,umask=0x3002");
  EXPECT_EQ(event(R"("UMaskExt": "0x30", "PortMask": "0x1", "Filter": "a=1")").terms,
            "event=0x0,ch_mask=0x1,a=1");
  EXPECT_EQ(event(R"("EventidCode": "0x3", "NodeType": "0x5")").terms, "eventid=0x3,type=0x5");
  EXPECT_EQ(event(R"("ConfigCode": "0x104")").terms, "config=0x104");
  EXPECT_TRUE(mentions(event(R"("MSRIndex": "0x999")").problem, "0x999"));
  const Table fixed = x86(R"([{"EventName": "INST_RETIRED.ANY", "UMask": "0x1"}])");
  EXPECT_EQ(fixed.events().at(0).terms, "event=0xc0");
}

TEST_F(TableFolder, EventsKeepTheirPmuScaleAndCounters) {
  for (const auto& [unit, pmu] : {std::pair{"iMC", "uncore_imc"},
                                  {"CBO", "uncore_cbox"},
                                  {"L3PMC", "amd_l3"},
                                  {"cpu_lowpower", "cpu_lowpower"}}) {
    EXPECT_EQ(event(fmt::format(R"("Unit": "{}")", unit)).pmu, pmu);
  }
  const ScaleUnit scale = event(R"("ScaleUnit": "1.5e2events")").scale;
  EXPECT_EQ(scale.factor, 150);
  EXPECT_EQ(scale.unit, "events");
  EXPECT_EQ(event(R"("Counter": "0,2,3")").counters, (AllowedCounters{0b1101}));
  EXPECT_EQ(event(R"("Counter": "Fixed counter 1")").counters, (AllowedCounters{0, true}));
  EXPECT_EQ(event(R"("Counter": "37")").counters, (AllowedCounters{0, true}));
}

TEST_F(TableFolder, ASearchIsNotMisledByWhatDescriptionsSay) {
  const Table table = x86(
      R"([{"BriefDescription":"} {\"EventName\": \"B\" \\","Extra":{"a":["{"]},"EventCode":"1",)"
      "\"EventName\"\n:\t\"A\"},"
      R"({"Note":"EventName","EventName":"a","Unit":"cpu_atom","EventCode":"2"}])");
  const auto found = table.events_named("a");
  ASSERT_EQ(found.size(), 2U);
  EXPECT_EQ(found[0].terms, "event=0x1");
  EXPECT_EQ(found[1].terms, "event=0x2");
  EXPECT_EQ(found[0].place, table.events().at(0).place);
  EXPECT_TRUE(table.events_named("b").empty());
}

TEST_F(TableFolder, MetricsHaveEveryField) {
  folder.write("tables/x86/lake/metricgroups.json", R"({"Top": "The first level"})");
  folder.write("tables/x86/lake/counter.json",
               R"([{"Unit": "core", "CountersNumFixed": "3", "CountersNumGeneric": 8}])");
  const Table table = x86(R"([{"MetricName": "Other", "MetricExpr": "1", "MetricGroup": "Topmost"},
    {"MetricName": "Share", "MetricExpr": "a / cpu@b\\,c\\=1@", "MetricThreshold": "Share > 0.1",
     "MetricGroup": "Default;Top", "MetricgroupNoGroup": "Top", "DefaultMetricgroupName": "Head",
     "MetricConstraint": "NO_GROUP_EVENTS_SMT", "ScaleUnit": "100%", "Unit": "cpu_core"}])");
  const auto found = table.metrics_in_group("top");
  ASSERT_EQ(found.size(), 1U);
  const TableMetric& metric = found[0];
  EXPECT_THAT((std::vector{metric.name, metric.pmu, metric.formula, metric.threshold,
                           metric.default_group, metric.scale.unit}),
              ElementsAre("Share", "cpu_core", R"(a / cpu@b\,c\=1@)", "Share > 0.1", "Head", "%"));
  EXPECT_THAT(metric.groups, ElementsAre("Default", "Top"));
  EXPECT_THAT(metric.ungrouped_in, ElementsAre("Top"));
  EXPECT_EQ(metric.grouping, Grouping::without_smt);
  EXPECT_EQ(metric.place.to_string(), folder / "tables/x86/lake/all.json:2:5");
  EXPECT_EQ(table.metrics_named("SHARE").at(0).scale.factor, 100);
  EXPECT_EQ(table.group_descriptions().at(0).description, "The first level");
  EXPECT_EQ(table.counter_totals().at(0).general, 8U);
  EXPECT_EQ(table.counter_totals().at(0).fixed, 3U);
}

TEST_F(TableFolder, ArmEntriesInheritFromTheArchitecture) {
  folder.write("tables/arm64/common.json", R"([
    {"EventName": "LOADS", "EventCode": "0x70", "BriefDescription": "standard"},
    {"EventName": "NOT_HERE", "EventCode": "0x71"},
    {"MetricName": "kept", "MetricExpr": "1", "MetricGroup": "Top"},
    {"MetricName": "changed", "MetricExpr": "2", "MetricGroup": "Top"}])");
  folder.write("tables/arm64/arm/big/all.json", R"([
    {"ArchStdEvent": "loads", "BriefDescription": "own"},
    {"ArchStdEvent": "kept"}, {"ArchStdEvent": "changed", "MetricExpr": "3"}])");
  const Table table(roots.tables, Architecture::arm64, {"arm/big"});
  EXPECT_EQ(table.events_named("Loads").at(0).terms, "event=0x70");
  EXPECT_EQ(table.events().at(0).brief, "own");
  EXPECT_TRUE(table.events_named("not_here").empty());
  EXPECT_TRUE(table.events_named("kept").empty());
  const auto metrics = table.metrics_in_group("Top");
  ASSERT_EQ(metrics.size(), 2U);
  EXPECT_EQ(metrics[0].formula + metrics[1].formula, "13");
  EXPECT_TRUE(metrics[0].place.file.ends_with("common.json"));
  EXPECT_TRUE(metrics[1].place.file.ends_with("all.json"));
}

TEST_F(TableFolder, DamageIsReportedWithItsFileAndPlace) {
  const std::string deep = R"([{"EventName": "e", "x": )" + std::string(100'000, '[') + "]";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "1:1: the table is damaged"},
      {"[\n{\"EventName\": \"other\"},\n{\"Event", "3:7: the table is damaged"},
      {"[\n {\"EventName\": \"e\", \"UMask\" \"1\"}]", "2:31: the table is damaged"},
      {R"([{"EventName": "a"}, "EventName": "e"}])", "expected an entry in braces"},
      {"[\n {\"EventName\": \"e\", \"UMask\": \"0xZ\"}]", "2:2: the table is damaged: UMask is"},
      {R"([{"EventName": "e", "EventCode": [1]}])", "EventCode is '[...]'"},
      {R"([{"EventName": "e", "ScaleUnit": "0MiB"}])", "ScaleUnit is '0MiB'"},
      {deep, "it nests deeper than 8"},
      {std::string("[]\0x", 4), "NUL"},
  };
  for (const auto& [text, expected] : cases) {
    const Table table = x86(text);
    for (const std::string& message : {error_of([&] { (void)table.events_named("e"); }),
                                       error_of([&] { (void)table.events(); })}) {
      EXPECT_TRUE(mentions(message, "x86/lake/all.json:"));
      EXPECT_TRUE(mentions(message, expected));
    }
  }
  EXPECT_TRUE(mentions(error_of([&] { (void)x86(R"([{"ArchStdEvent": "x"}])").events(); }),
                       "no standard event 'x'"));
  ASSERT_EQ(mkfifo((folder / "tables/x86/lake/pipe.json").c_str(), 0600), 0);
  EXPECT_TRUE(mentions(error_of([&] { (void)x86("[]").events(); }), "is not a table"));
}

TEST_F(TableFolder, ADamagedMapfileIsReportedWithItsLine) {
  write_x86_identity(folder, 0x8f);
  for (const char* row : {"just words", "GenuineIntel-6-8F,v1,../../outside,core",
                          "GenuineIntel-6-8F,v1,/outside,core", "GenuineIntel-6-[,v1,a,core",
                          "((a{99}){99}){99},v1,a,core", "a++++++++++++++++++++++++++,v1,a,core"}) {
    folder.write("tables/x86/mapfile.csv", fmt::format("# First\n{}\n", row));
    EXPECT_TRUE(mentions(error_of([&] { model(); }), "mapfile.csv:2:1: the table is damaged"));
  }
}

TEST(PmuNames, AUnitStandsForItsNumberedInstancesOnly) {
  EXPECT_TRUE(pmu_matches("uncore_imc", "uncore_imc"));
  EXPECT_TRUE(pmu_matches("uncore_imc", "uncore_imc_11"));
  EXPECT_TRUE(pmu_matches("imx8_ddr", "imx8_ddr0"));
  EXPECT_TRUE(pmu_matches("ali_drw", "ali_drw_40021000"));
  EXPECT_TRUE(pmu_matches("hisi_sccl,ddrc", "hisi_sccl3_ddrc1"));
  EXPECT_FALSE(pmu_matches("hisi_sccl,ddrc", "hisi_sccl3_hha1"));
  EXPECT_FALSE(pmu_matches("uncore_imc", "uncore_imc_free_running_0"));
  EXPECT_FALSE(pmu_matches("uncore_cha", "uncore_chacms_0"));
  EXPECT_FALSE(pmu_matches("uncore_cbox_1", "uncore_cbox_10"));
}

}  // namespace
}  // namespace forge_stat::tables
