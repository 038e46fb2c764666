// tests/pretend compares the real tables with perf. These are the cases that it cannot pretend.

#include <gtest/gtest.h>

#include <cstdlib>

#include "base/text.hpp"
#include "events/caret.hpp"
#include "events/catalog.hpp"
#include "events/machines.hpp"
#include "events/resolver.hpp"
#include "support/mentions.hpp"
#include "tables/writing.hpp"

namespace forge_stat::events {
namespace {

constexpr std::string_view kServerEntries = R"([
  {"EventName": "LOADS.MISSED", "EventCode": "0xd1", "UMask": "0x20", "Counter": "0,1",
   "BriefDescription": "Loads that\nmissed", "PublicDescription": "At length"},
  {"EventName": "INST_RETIRED.ANY", "UMask": "0x1", "Counter": "Fixed counter 0"},
  {"EventName": "TOO.WIDE", "EventCode": "0x1", "UMask": "0x100"},
  {"EventName": "UNC_M.READS", "EventCode": "0x5", "Unit": "iMC", "ScaleUnit": "64Bytes"},
  {"EventName": "UNC_CHA.TICKS", "EventCode": "0x1", "Unit": "CHA"},
  {"MetricName": "misses", "MetricExpr": "LOADS.MISSED", "MetricGroup": "Memory"}])";

class VendorEvents : public testing::Test {
 protected:
  Event one(std::string_view text) {
    return Resolver(roots, options).resolve(text).at(0).members.at(0);
  }

  // "PMU:CONFIG" for each encoding, or else why there is none.
  static std::string shown(const Event& event) {
    std::vector<std::string> all;
    for (const Encoding& each : event.encodings) {
      all.push_back(fmt::format("{}:{:x}", each.pmu, each.attr.config));
    }
    return all.empty() ? event.unavailable : join(all, " ");
  }
  std::string codes(std::string_view text) { return shown(one(text)); }

  std::string error(std::string_view text) {
    return error_of([&] { one(text); });
  }

  void write_pmu(std::string_view name, std::string_view file, std::string_view text) {
    folder.write(fmt::format("sys/bus/event_source/devices/{}/{}", name, file), text);
  }

  // An Arm machine with big cores 0-1 and little cores 2-3.
  void make_big_little() {
    roots = no_pmu_machine(folder);
    roots.tables = folder / "tables";
    for (const int little : {0, 1}) {
      const std::string name = little != 0 ? "armv8_little" : "armv8_big";
      write_pmu(name, "type", little != 0 ? "9" : "8");
      write_pmu(name, "cpus", little != 0 ? "2-3" : "0-1");
      write_pmu(name, "format/event", "config:0-15");
      write_pmu(name, "events/cpu_cycles", "event=0x0011");
      write_midr(folder, 2 * little, little != 0 ? "0x00000000410fd030" : "0x00000000410fd080");
    }
    folder.write("tables/arm64/mapfile.csv",
                 "0x00000000410fd080,v1,arm/big,core\n0x00000000410fd030,v1,arm/little,core\n");
    folder.write("tables/arm64/arm/big/all.json", R"([{"EventName": "OWN", "EventCode": "0xc1"},
      {"EventName": "REFILLS", "EventCode": "0x3"}, {"EventName": "TICKS", "EventCode": "0x11"}])");
    folder.write("tables/arm64/arm/little/all.json",
                 R"([{"EventName": "OWN", "EventCode": "0xc2"}])");
  }

  TempFolder folder;
  Roots roots;
  ResolveOptions options;
};

TEST_F(VendorEvents, WorkInEveryForm) {
  roots = with_x86_table(folder, two_socket_machine(folder), kServerEntries);
  for (const char* text :
       {"loads.missed", "Loads.Missed:u", "cpu/LOADS.MISSED/k", "cpu/event=loads.missed/",
        "loads.missed/name=x/", "{loads.missed,cs}"}) {
    EXPECT_EQ(codes(text), "cpu:20d1") << text;
  }
  EXPECT_EQ(codes("cpu/loads.missed,cmask=2,inv/"), "cpu:28020d1");
  EXPECT_EQ(codes("loads.missed/umask=1/"), "cpu:1d1");
  EXPECT_EQ(one("Loads.Missed:u").name, "Loads.Missed:u");
  EXPECT_EQ(one("loads.missed:u").encodings.at(0).attr.exclude_kernel, 1U);
  EXPECT_EQ(one("inst_retired.any").role, Role::instructions);
}

TEST_F(VendorEvents, KeepTheirCountersUnlessATermChangesThem) {
  roots = with_x86_table(folder, x86_machine(folder), kServerEntries);
  const auto counters = [&](const char* text) { return one(text).encodings.at(0).counters; };
  EXPECT_EQ(counters("loads.missed/cmask=1/").general, 0b11U);
  EXPECT_EQ(counters("loads.missed/event=0x3c/"), tables::AllowedCounters());
  EXPECT_TRUE(counters("inst_retired.any:u").fixed);
  EXPECT_FALSE(counters("inst_retired.any/cmask=1/").fixed);
}

TEST_F(VendorEvents, AddUpTheUnitsOfAnUncoreFamily) {
  roots = with_x86_table(folder, two_socket_machine(folder), kServerEntries);
  const Event reads = one("unc_m.reads");
  EXPECT_EQ(shown(reads), "uncore_imc_0:5 uncore_imc_1:5");
  EXPECT_EQ(
      fmt::format("{} {} on {}", reads.scale, reads.unit, reads.encodings[1].cpus.to_string()),
      "64 Bytes on 0,2");
  EXPECT_EQ(codes("uncore_imc_1/unc_m.reads/"), "uncore_imc_1:5");
  EXPECT_TRUE(mentions(codes("unc_cha.ticks"), "needs the PMU 'uncore_cha'"));
  EXPECT_TRUE(mentions(error("cpu/unc_m.reads/"), "has no term or event"));

  Resolver resolver(roots);
  EXPECT_TRUE(resolver.knows("unc_m.reads"));
  EXPECT_FALSE(resolver.knows("unc_cha.ticks"));
  EXPECT_TRUE(resolver.try_resolve("unc_cha.ticks"));
  EXPECT_FALSE(resolver.try_resolve("no.such_event"));
}

TEST_F(VendorEvents, Libpfm4sUncoreNamesCountEveryUnitUnlessTheyNameOne) {
  roots = two_socket_machine(folder);
  for (const int unit : {0, 1}) {
    write_pmu(fmt::format("uncore_cbox_{}", unit), "type", fmt::format("3{}", unit));
    write_pmu(fmt::format("uncore_cbox_{}", unit), "cpumask", "0");
  }
  PmuEvents events(roots, "");
  const auto spread = [&](std::uint32_t type, std::uint64_t config, bool names_its_pmu) {
    return shown(events.from_vendor_attr(kernel::make_attr(type, config), names_its_pmu));
  };
  EXPECT_EQ(spread(20, 0x304, false), "uncore_imc_0:304 uncore_imc_1:304");
  EXPECT_EQ(spread(20, 0x304, true), "uncore_imc_0:304");
  EXPECT_EQ(spread(30, 0xff, false), "uncore_cbox_0:ff");
}

TEST_F(VendorEvents, EachTypeOfIntelCoreHasItsOwnCode) {
  constexpr std::string_view kEntries = R"([
    {"EventName": "BOTH", "EventCode": "0x1", "Unit": "cpu_atom"},
    {"EventName": "BOTH", "EventCode": "0x2", "Unit": "cpu_core"},
    {"EventName": "SMALL", "EventCode": "0x3", "Unit": "cpu_atom"}])";
  roots = with_x86_table(folder, hybrid_machine(folder), kEntries);
  EXPECT_EQ(codes("both"), "cpu_core:2 cpu_atom:1");
  EXPECT_EQ(codes("cpu/small/"), "cpu_atom:3");
  EXPECT_EQ(codes("cpu_core/both/"), "cpu_core:2");
  options.cpu_type = "core";
  EXPECT_EQ(codes("both"), "cpu_core:2");
  EXPECT_TRUE(mentions(codes("small"), "--cputype leaves out"));

  const TempFolder big_only;
  options = {};
  big_only.write("sys/bus/event_source/devices/cpu/events/slots", "event=0x00,umask=0x4");
  roots = with_x86_table(big_only, x86_machine(big_only), kEntries);
  EXPECT_EQ(codes("both"), "cpu:2");
  EXPECT_TRUE(mentions(codes("small"), "'cpu_atom'"));
}

TEST_F(VendorEvents, EachTypeOfArmCoreHasItsOwnTable) {
  make_big_little();
  EXPECT_EQ(codes("own"), "armv8_big:c1 armv8_little:c2");
  EXPECT_EQ(codes("ticks"), "armv8_big:11");
  // It would open, and count 0.
  EXPECT_TRUE(mentions(codes("refills"), "does not implement"));
  EXPECT_TRUE(mentions(codes("armv8_big/refills/"), "does not implement"));
}

TEST_F(VendorEvents, ADevicesEventsGoByItsIdentifier) {
  make_big_little();
  for (const int unit : {0, 1}) {
    const std::string name = fmt::format("mesh_{}", unit);
    write_pmu(name, "type", fmt::format("2{}", unit));
    write_pmu(name, "cpumask", "0");
    write_pmu(name, "identifier", "43602\n");
  }
  folder.write("tables/arm64/maker/board/sys/all.json", R"([
    {"EventName": "hops", "ConfigCode": "0x7", "Unit": "mesh", "Compat": "(434|436).*"},
    {"EventName": "hops", "ConfigCode": "0x8", "Unit": "mesh", "Compat": "436"},
    {"EventName": "elsewhere", "ConfigCode": "0x9", "Unit": "mesh", "Compat": "500.*"}])");
  EXPECT_EQ(codes("hops"), "mesh_0:7 mesh_1:7");
  EXPECT_TRUE(mentions(error("elsewhere"), "unknown event"));
}

TEST_F(VendorEvents, ErrorsNameTheCauseAndTheRemedy) {
  roots = with_x86_table(folder, x86_machine(folder), kServerEntries);
  for (const auto& [text, expected] :
       {std::pair{"loads.mised", "did you mean 'loads.missed'?"},
        {"cpu/loads.mised/", "did you mean 'loads.missed'?"},
        {"loads.mised/cmask=1/", "did you mean 'loads.missed'?"},
        {"loads.missed/cmsk=1/", "did you mean 'cmask'?"},
        {"loads.missed:z", "unknown modifier 'z'"},
        {"too.wide", "all.json:5:3 defines 'too.wide' as 'event=0x1,umask=0x100', but"}}) {
    EXPECT_TRUE(mentions(error(text), expected));
    EXPECT_TRUE(has_caret_in_range(error(text))) << error(text);
  }
  roots.tables = folder / "none";
  for (const char* text : {"loads.missed", "cpu/loads.missed/", "loads.missed/cmask=1/"}) {
    EXPECT_TRUE(mentions(error(text), "`scripts/setup tables`"));
  }
  EXPECT_FALSE(mentions(error("cylces"), "tables"));
}

TEST_F(VendorEvents, NoOtherNameOpensATable) {
  roots = with_x86_table(folder, hybrid_machine(folder), "[]");
  folder.write("tables/x86/mapfile.csv", "damaged");
  EXPECT_EQ(error("user_time,cycles,r1a,tsc,msr/smi/,slots,cpu/slots/,cpu/event=0x3c,inv/,"
                  "cpu/cycles/,mem:0x10,sched:sched_switch,sched:sched_switch:k"),
            "no error");
  EXPECT_TRUE(mentions(error("loads.missed"), "mapfile.csv:1:1"));
}

TEST_F(VendorEvents, TheCatalogHasWhatThisMachineCanCount) {
  roots = with_x86_table(folder, two_socket_machine(folder), kServerEntries);
  const auto entries = table_catalog(roots, TableKind::events).entries;
  ASSERT_EQ(entries.size(), 4U);
  EXPECT_EQ(entries[1].name, "loads.missed");
  EXPECT_EQ(entries[1].about, "Loads that missed");
  EXPECT_EQ(entries[1].details, "At length\nevent=0xd1,umask=0x20");
  EXPECT_EQ(entries[3].about, "[uncore_imc] ");
  EXPECT_EQ(table_catalog(roots, TableKind::metrics).entries.at(0).name, "misses");
  EXPECT_EQ(table_catalog(roots, TableKind::metric_groups).entries.at(0).details, "misses");
  folder.write("tables/x86/lake/all.json", "[{");
  EXPECT_TRUE(mentions(table_catalog(roots, TableKind::events).problem, "all.json:1:2"));
}

#if defined(__x86_64__)
TEST_F(VendorEvents, Libpfm4KeepsItsOwnSyntaxAndWhatOnlyItCanEncode) {
  setenv("LIBPFM_ENCODE_INACTIVE", "1", 1);  // NOLINT(concurrency-mt-unsafe)
  // It knows this name on any machine.
  constexpr const char* kName = "PERF_COUNT_SW_PAGE_FAULTS";
  const auto with_fields = [&](std::string_view fields) {
    roots = with_x86_table(folder, x86_machine(folder),
                           fmt::format(R"([{{"EventName": "{}", {}}}])", kName, fields));
  };
  with_fields(R"("EventCode": "0x7")");
  EXPECT_EQ(codes(kName), "cpu:7");
  EXPECT_EQ(codes(fmt::format("{}:D", kName)), "cpu:7");
  EXPECT_EQ(codes(fmt::format("{}:u=1", kName)), ":2");
  with_fields(R"("UMask": "0x100")");
  EXPECT_EQ(codes(kName), ":2");
  with_fields(R"("Unit": "CHA")");
  EXPECT_EQ(codes(kName), ":2");
}
#endif

}  // namespace
}  // namespace forge_stat::events
