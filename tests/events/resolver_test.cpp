#include "events/resolver.hpp"

#include <gtest/gtest.h>
#include <sys/fsuid.h>
#include <sys/stat.h>

#include <array>
#include <cstdlib>
#include <thread>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "events/catalog.hpp"
#include "events/machines.hpp"
#include "events/tracefs.hpp"

namespace forge_stat::events {
namespace {

// "TYPE:CONFIG[:CONFIG1:CONFIG2] KIND[@CPUS]", then each bit that is set.
std::string show(const Encoding& encoding) {
  constexpr std::array kKinds{"sw", "other", "core", "hybrid", "uncore"};
  const perf_event_attr& attr = encoding.attr;
  EXPECT_EQ(attr.size, sizeof attr);
  EXPECT_EQ(attr.sample_period, 0U);
  std::string text = fmt::format("{}:{:x}", attr.type, attr.config);
  if ((attr.config1 | attr.config2) != 0) {
    text += fmt::format(":{:x}:{:x}", attr.config1, attr.config2);
  }
  text += fmt::format(" {}", kKinds.at(static_cast<int>(encoding.kind)));
  if (!encoding.cpus.empty()) text += "@" + encoding.cpus.to_string();
  const auto flag = [&](std::uint64_t set, const char* name) { text += set != 0 ? name : ""; };
  flag(attr.exclude_user, " -u");
  flag(attr.exclude_kernel, " -k");
  flag(attr.exclude_hv, " -h");
  flag(attr.exclude_idle, " -idle");
  flag(attr.exclude_host, " -H");
  flag(attr.exclude_guest, " -G");
  flag(attr.pinned, " pinned");
  flag(attr.exclusive, " exclusive");
  if (attr.precise_ip != 0) text += fmt::format(" p{}", static_cast<int>(attr.precise_ip));
  if (attr.bp_type != 0) text += fmt::format(" bp{}", attr.bp_type);
  return text;
}

std::string encodings(const Event& event) {
  if (event.tool) return fmt::format("tool {} {}", static_cast<int>(*event.tool), event.unit);
  if (!event.unavailable.empty()) return event.refused ? "refused" : "unavailable";
  std::vector<std::string> all;
  all.reserve(event.encodings.size());
  for (const Encoding& encoding : event.encodings) all.push_back(show(encoding));
  return join(all, " + ");
}

std::string name(const Event& event) { return event.name; }

// Members are separated by ", " and groups by "; ".
std::string show(const std::vector<EventGroup>& groups, std::string (*part)(const Event&)) {
  std::string text;
  for (const EventGroup& group : groups) {
    if (!text.empty()) text += "; ";
    for (const Event& event : group.members) {
      text += (&event == group.members.data() ? "" : ", ") + part(event);
    }
  }
  return text;
}

struct Row {
  const char* text;
  const char* expected;
};

class Events : public testing::Test {
 protected:
  Events() { setenv("LIBPFM_ENCODE_INACTIVE", "1", 1); }  // NOLINT(concurrency-mt-unsafe)

  void expect(std::initializer_list<Row> rows, std::string (*part)(const Event&) = encodings) {
    Resolver resolver(roots, options);
    for (const Row& row : rows) {
      try {
        EXPECT_EQ(show(resolver.resolve(row.text), part), row.expected) << row.text;
      } catch (const Error& error) {
        ADD_FAILURE() << error.what();
      }
    }
  }

  Event one(std::string_view text) {
    return Resolver(roots, options).resolve(text).at(0).members.at(0);
  }

  std::string error(std::string_view text, std::string_view filter = {}) {
    try {
      Resolver(roots, options).resolve(text, filter);
    } catch (const Error& thrown) {
      return thrown.what();
    }
    return "no error";
  }

  void expect_errors(std::initializer_list<Row> rows) {
    for (const Row& row : rows) {
      const std::string message = error(row.text);
      EXPECT_NE(message.find(row.expected), std::string::npos) << row.text << " gave " << message;
    }
  }

  TempFolder folder;
  Roots roots;
  ResolveOptions options;
};

TEST_F(Events, GenericNamesHaveTheKernelsNumbersWithoutAnySysfs) {
  roots = {folder / "none", folder / "none", ""};
  expect({
      {"cpu-clock,task-clock,faults,cs,migrations", "1:0 sw; 1:1 sw; 1:2 sw; 1:3 sw; 1:4 sw"},
      {"page-faults,context-switches,cpu-migrations", "1:2 sw; 1:3 sw; 1:4 sw"},
      {"minor-faults,major-faults,alignment-faults", "1:5 sw; 1:6 sw; 1:7 sw"},
      {"emulation-faults,dummy,bpf-output,cgroup-switches", "1:8 sw; 1:9 sw; 1:a sw; 1:b sw"},
      {"cycles,cpu-cycles,instructions", "0:0 core -G; 0:0 core -G; 0:1 core -G"},
      {"cache-references,cache-misses,branches", "0:2 core -G; 0:3 core -G; 0:4 core -G"},
      {"branch-misses,bus-cycles,ref-cycles", "0:5 core -G; 0:6 core -G; 0:9 core -G"},
      {"idle-cycles-frontend,stalled-cycles-backend", "0:7 core -G; 0:8 core -G"},
      {"l1d,L1-dcache-miss,l1d-miss-load", "3:0 core -G; 3:10000 core -G; 3:10000 core -G"},
      {"LLC-store-misses,node-prefetches", "3:10102 core -G; 3:206 core -G"},
      {"branch-miss,Data-TLB-speculative-read", "3:10005 core -G; 3:203 core -G"},
      {"r1a8,rFFFFFFFFFFFFFFFF", "4:1a8 core -G; 4:ffffffffffffffff core -G"},
      {"duration_time,system_time:k,max_rss", "tool 0 ns; tool 2 ns; tool 3 bytes"},
      {"<user_time,cycles,cs>", "tool 1 ns, 0:0 core -G, 1:3 sw"},
      {"mem:0x1000,mem:4096/2:w:u", "5:0:1000:4 other bp3; 5:0:1000:2 other -k -h bp2"},
      {"mem:0x10/8:x,mem:0x10/name=a/k", "5:0:10:8 other bp4; 5:0:10:4 other -u -h bp3"},
      {"cpu/event=0x3c/", "unavailable"},
  });
}

TEST_F(Events, ModifiersSetTheBitsThatPerfSets) {
  roots = x86_machine(folder);
  expect({
      {"cs:u,cs:k,cs:h,cs:uk,cs:", "1:3 sw -k -h; 1:3 sw -u -h; 1:3 sw -u -k; 1:3 sw -h; 1:3 sw"},
      {"cycles:G,cs:H,cycles:GH", "0:0 core -H; 1:3 sw -G; 0:0 core"},
      {"cs:I,cs:pp,cs:P,cs:SW", "1:3 sw -idle; 1:3 sw p2; 1:3 sw p3; 1:3 sw"},
      {"{cs,faults:k}:u", "1:3 sw -k -h, 1:2 sw -h"},
      {"g{cs:p}:Dep", "1:3 sw pinned exclusive p2"},
      {"msr/tsc/,msr/smi/u,cs/period=100/u", "10:0 other; 10:4 other -k -h; 1:3 sw -k -h"},
  });
  EXPECT_TRUE(one("{cs}:u").levels_chosen);
  EXPECT_FALSE(one("cycles:pG").levels_chosen);
  EXPECT_TRUE(one("cycles:H").guest_chosen);
  EXPECT_FALSE(one("cycles").guest_chosen);
  EXPECT_TRUE(one("cycles:P").most_precise);
  options.all_user = true;
  expect({{"cs,cs:k,{cs}:k", "1:3 sw -k -h; 1:3 sw -u -h; 1:3 sw -u -h"}});
}

TEST_F(Events, NamesStayAsTyped) {
  roots = x86_machine(folder);
  expect({{" g < cs , faults:k > :u , cs", "cs, faults:k; cs"},
          {"cpu/event=1,name='a,b/{c}'/u,cs/name=x/,TSC", "a,b/{c}; x; TSC"},
          {"cpu/event=1,\numask=2/", "cpu/event=1, umask=2/"},
          {"sched:*wak*:k", "sched:sched_wakeup:k; sched:sched_waking:k"},
          {"{cs,*:*get*}", "cs, syscalls:sys_enter_getpid, syscalls:sys_enter_getppid"}},
         name);
  expect({{"cycles,cycles:p,msr/tsc/,msr/tsc/D", "cycles:u; cycles:pu; msr/tsc/u; msr/tsc/Du"},
          {"sched:sched_switch,mem:0x10/8", "sched:sched_switch:u; mem:0x10/8:u"}},
         [](const Event& event) { return user_only_name(event.name); });
}

TEST_F(Events, TermsFillTheBitsThatSysfsDescribes) {
  roots = two_socket_machine(folder);
  expect({
      {"cpu/event=0xa8,umask=1,inv,cmask=0x10/", "4:108001a8 core -G"},
      {"cpu/event=0x28f/", "4:20000008f core -G"},
      {"cpu/umask=2,config=0xffff,config1=5,config2=6,period=9/", "4:2ff:5:6 core -G"},
      {"mem-loads,cpu/ldlat=30,mem-loads/", "4:1cd:3:0 core -G; 4:1cd:1e:0 core -G"},
      {"mem-loads/ldlat=4/,cpu/event=mem-loads/", "4:1cd:4:0 core -G; 4:1cd:3:0 core -G"},
      {"cpu/cycles/,cpu/r1a8/,cpu/LLC-loads/", "0:0 core -G; 4:1a8 core -G; 3:2 core -G"},
      {"software/config=3/,msr//,tsc", "1:3 sw; 10:0 other; 10:0 other"},
      {"imc/cas_count_read/", "20:304 uncore@0,2 + 21:304 uncore@0,2"},
      {"cas_count_read", "20:304 uncore@0,2 + 21:304 uncore@0,2"},
      {"uncore_imc/event=1/", "20:1 uncore@0,2 + 21:1 uncore@0,2"},
      {"imc_1/rank_reads,rank=3/", "21:b0:0:30 uncore@0,2"},
      {"*imc*0/clockticks/", "20:ff uncore@0,2 + 22:ff uncore@0,2"},
  });
  EXPECT_EQ(one("power/energy-pkg/").unit, "Joules");
  EXPECT_EQ(one("energy-pkg").scale, 0x1p-32);
  EXPECT_TRUE(one("imc/queue_depth/").snapshot);
  EXPECT_FALSE(one("imc/clockticks/").snapshot);
}

TEST_F(Events, HybridCoresEachGetAnEncoding) {
  roots = hybrid_machine(folder);
  expect({
      {"instructions", "0:400000001 hybrid@0-1 -G + 0:800000001 hybrid@2-3 -G"},
      {"LLC-loads", "3:400000002 hybrid@0-1 -G + 3:800000002 hybrid@2-3 -G"},
      {"r3c", "4:3c hybrid@0-1 -G + 8:3c hybrid@2-3 -G"},
      {"mem-loads", "4:1cd:3:0 hybrid@0-1 -G + 8:1cd:3:0 hybrid@2-3 -G"},
      {"slots,cpu_atom/cycles/", "4:400 hybrid@0-1 -G; 0:800000000 hybrid@2-3 -G"},
  });
  EXPECT_EQ(Resolver(roots).core_types(), 2U);
  options.cpu_type = "atom";
  expect({{"cycles,cpu_core/r1/", "0:800000000 hybrid@2-3 -G; 4:1 hybrid@0-1 -G"}});
  options.cpu_type = "big";
  EXPECT_EQ(error("cycles"), "unknown CPU type 'big': this machine has core, atom");
  options.cpu_type = "";
  folder.write("sys/bus/event_source/devices/cpu_atom/cpus", "\n");
  expect({{"cycles,cpu_atom/cycles/", "0:400000000 hybrid@0-1 -G; unavailable"}});
}

TEST_F(Events, ASingleCorePmuWithACpusFileIsNotHybrid) {
  roots = arm_machine(folder);
  expect({{"cycles,inst_retired,armv8_pmuv3_0/r11/", "0:0 core -G; 8:8 core -G; 8:11 core -G"}});
  EXPECT_EQ(Resolver(roots).core_types(), 1U);
  EXPECT_EQ(one("cpu_cycles").role, Role::cycles);
  EXPECT_EQ(one("r8").role, Role::instructions);
}

TEST_F(Events, TheRoleFollowsTheEncodingWhateverTheSpelling) {
  roots = hybrid_machine(folder);
  for (const char* text : {"instructions:u", "cpu_atom/instructions/", "rc0", "cpu/event=0xc0/"}) {
    EXPECT_EQ(one(text).role, Role::instructions) << text;
  }
  EXPECT_EQ(one("cpu_core/instructions,cmask=1/").role, Role::other);
  EXPECT_EQ(one("d-tlb-read-miss").role, Role::dtlb_load_misses);
  EXPECT_EQ(one("dTLB-stores").role, Role::other);
  EXPECT_EQ(one("software/config=1/").role, Role::clock);
  EXPECT_EQ(one("cpu-clock").unit, "ns");
}

TEST_F(Events, KnowsWhichEventsFireOnlyInTheKernel) {
  roots = no_pmu_machine(folder);
  expect({{"cs,migrations,cgroup-switches,sched:sched_switch", "yes; yes; yes; yes"},
          {"faults,task-clock,syscalls:sys_enter_getpid,probe_app:up", "no; no; no; no"}},
         [](const Event& event) { return std::string(event.kernel_only ? "yes" : "no"); });
}

TEST_F(Events, AFilterGoesToTheTracepointsOfTheLastGroup) {
  roots = no_pmu_machine(folder);
  const auto groups = Resolver(roots).resolve("sched:sched_switch,{cs,sched:*wak*}", "pid>1");
  EXPECT_EQ(show(groups, encodings), "2:12c sw; 1:3 sw, 2:12d sw, 2:12e sw");
  EXPECT_EQ(show(groups, [](const Event& event) { return "[" + event.filter + "]"; }),
            "[]; [], [pid>1], [pid>1]");
  EXPECT_TRUE(error("sched:sched_switch,cs", "pid>1").starts_with("a filter applies only to"));
}

TEST_F(Events, TracefsIsFoundInTheMountTableOrExplained) {
  roots = {folder / "sys", folder / "proc", ""};
  expect({{"sched:*,sched:sched_switch:u", "refused; refused"}});
  EXPECT_NE(one("sched:*").unavailable.find("sudo mount -t tracefs"), std::string::npos);
  expect_errors({{"cylces:u", "did you mean 'cycles'?"}, {"cycles:x", "unknown modifier"}});

  folder.write("a b/events/sched/sched_switch/id", "7\n");
  folder.write("proc/mounts", fmt::format("none {}/a\\040b tracefs rw 0 0\n", folder.path()));
  EXPECT_EQ(locate_tracefs(roots).path, folder / "a b");
  folder.write("sys/kernel/debug/tracing/events/sched/sched_switch/id", "8\n");
  expect({{"sched:sched_switch", "2:8 sw"}});
}

TEST_F(Events, AnUnreadableTracefsIsARefusalWithARemedy) {
  roots = no_pmu_machine(folder);
  const std::string tracefs = folder / "sys/kernel/tracing";
  ASSERT_EQ(chmod(tracefs.c_str(), 0), 0);
  const int previous = setfsuid(65534);  // Makes root subject to the mode, and others no different.
  const Event event = one("sched:sched_switch");
  setfsuid(previous);
  chmod(tracefs.c_str(), 0755);
  EXPECT_TRUE(event.refused);
  EXPECT_NE(event.unavailable.find("Permission denied"), std::string::npos) << event.unavailable;
  EXPECT_NE(event.unavailable.find("remount"), std::string::npos);
}

TEST_F(Events, NamesCannotLeaveTheirFolders) {
  roots = no_pmu_machine(folder);
  folder.write("sys/kernel/tracing/outside/id", "1\n");
  folder.write("sys/bus/event_source/type", "1\n");
  expect_errors({{"..:outside", "unknown event"},
                 {"../config=1/", "unknown PMU"},
                 {"msr/event='../type'/", "not a number"}});
  EXPECT_TRUE(Tracefs(roots).match("sched/../..", "outside").found.empty());
}

TEST_F(Events, TheDefaultSetsArePerfs) {
  Resolver resolver(x86_machine(folder));
  EXPECT_EQ(show(resolver.defaults(false), name),
            "task-clock; context-switches; cpu-migrations; page-faults; cycles; "
            "stalled-cycles-frontend; instructions; branches; branch-misses");
  EXPECT_EQ(resolver.defaults(true).at(0).members.at(0).name, "cpu-clock");
  EXPECT_TRUE(resolver.detailed(0).empty());
  EXPECT_EQ(resolver.detailed(1).size(), 4U);
  EXPECT_EQ(resolver.detailed(2).size(), 10U);
  EXPECT_EQ(show(resolver.detailed(3), name),
            "L1-dcache-loads; L1-dcache-load-misses; LLC-loads; LLC-load-misses; L1-icache-loads; "
            "L1-icache-load-misses; dTLB-loads; dTLB-load-misses; iTLB-loads; iTLB-load-misses; "
            "L1-dcache-prefetches; L1-dcache-prefetch-misses");
}

// libpfm4 holds the tables of one architecture only. The codes are from the vendors' manuals.
#if defined(__x86_64__)
TEST_F(Events, VendorNamesGoThroughLibpfm4) {
  roots = x86_machine(folder);
  expect({
      {"skl::INST_RETIRED:ANY_P,skl::inst_retired.any_p", "4:c0 core -G; 4:c0 core -G"},
      {"skl::INST_RETIRED:ANY_P:u:c=2", "4:20000c0 core -k -h -G"},
      {"{skl::INST_RETIRED:ANY_P:kpp}:D", "4:c0 core -u -h -G pinned p2"},
      {"skl::INST_RETIRED:ANY_P:I", "4:c0 core -idle -G"},
      {"skl::INST_RETIRED:ANY_P:c=1:e", "4:10400c0 core -G"},
      {"snb::L2_LINES_IN:S", "4:2f1 core -G"},
  });
  EXPECT_TRUE(one("skl::INST_RETIRED:k=1:ANY_P").levels_chosen);
  EXPECT_FALSE(one("skl::INST_RETIRED:ANY_P").levels_chosen);
  EXPECT_EQ(one("skl::INST_RETIRED:ANY_P").role, Role::instructions);
  expect_errors({{"skl::INST_RETIRD:ANY_P", "did you mean 'skl::INST_RETIRED:ANY_P'?"},
                 {"skl::INST_RETIRED:ANY_Q", "did you mean 'skl::INST_RETIRED:ANY"}});
}
#elif defined(__aarch64__)
TEST_F(Events, VendorNamesGoThroughLibpfm4) {
  roots = arm_machine(folder);
  expect({{"arm_ac57::INST_RETIRED:u", "4:8 core -k -h -G"}});
}
#endif

TEST_F(Events, Libpfm4ServesSeveralThreadsAndAloneAnswersPfmEvents) {
  roots = no_pmu_machine(folder);
  std::array<std::string, 2> seen;
  const auto work = [&](std::size_t slot) {
    seen.at(slot) = show(Resolver(roots).resolve_pfm("perf::PERF_COUNT_SW_PAGE_FAULTS"), encodings);
  };
  std::thread other(work, 0);
  work(1);
  other.join();
  EXPECT_EQ(seen[0], "1:2 sw");
  EXPECT_EQ(seen[1], "1:2 sw");
  EXPECT_THROW(Resolver(roots).resolve_pfm("user_time"), Error);
}

TEST_F(Events, AnErrorPointsAtThePlaceAndSuggestsAName) {
  roots = two_socket_machine(folder);
  EXPECT_EQ(error("{user_time,cylces}"),
            "unknown event 'cylces'\n"
            "  {user_time,cylces}\n"
            "             ^~~~~~ did you mean 'cycles'?");
  EXPECT_EQ(error("cs,\n\x1b[2J"),
            "unexpected '\\x1b' in the event text\n"
            "  cs,\\x0a\\x1b[2J\n"
            "         ^~~~ expected an event name");
  expect_errors({
      {"", "expected an event name"},
      {"cs,,cs", "expected an event name"},
      {"cs faults", "separated by commas"},
      {"{cs", "never closed"},
      {"{cs>", "expected ',' or '}'"},
      {"{cs,<faults>}", "cannot hold another group"},
      {"{cs,g{faults}}", "cannot hold another group"},
      {"cs:uu", "'u' is repeated"},
      {"cs:pppp", "highest precision"},
      {"{user_time}:z", "unknown modifier 'z'"},
      {"tsc:z", "unknown modifier 'z'"},
      {"sched:sched_switch:z", "unknown modifier 'z'"},
      {"msr/tsc/:u", "without a colon"},
      {"cpu/event=1", "never closed"},
      {"cpu/name='a/", "quote is never closed"},
      {"cpu/name/", "needs a value"},
      {"cpu/umask=256/", "the maximum is 255"},
      {"cpu/event=0x1000/", "the maximum is 4095"},
      {"cpu/config=0x10000000000000000/", "up to 64 bits"},
      {"cpu/umsk=1/", "did you mean 'umask'?"},
      {"cpu/cycles,cmask=1/", "cannot change a generic event"},
      {"cpu/instructions,mem-loads/", "two events"},
      {"cpu/event=1,inherit/", "'inherit' is not supported"},
      {"cs/umask=1/", "does not apply"},
      {"powr/energy-pkg/", "did you mean 'power'?"},
      {"energy-pgk", "did you mean 'energy-pkg'?"},
      {"imc/rank_reads/", "needs a value for 'rank'"},
      {"clockticks", "write imc/clockticks/ or imc_free_running/clockticks/"},
      {"*/event=1/", "cannot be added up"},
      {"L1-icache-stores", "L1-icache has no stores"},
      {"iTLB-prefetches", "invalid cache event"},
      {"branch-stores", "invalid cache event"},
      {"mem:zz", "breakpoint address"},
      {"mem:1/0", "breakpoint length"},
      {"mem:1:wx", "breakpoint access"},
      {"sched:sched_swich", "did you mean 'sched:sched_switch'?"},
      {"sched_switch", "did you mean 'sched:sched_switch'?"},
      {"sched:enable", "unknown event"},
      {"nothing-like-it", "`forge-stat list` shows the names"},
      {"sched:z*", "no tracepoint matches"},
  });
}

std::string listed(const Catalog& catalog) {
  std::string text;
  for (const CatalogEntry& entry : catalog.entries) {
    text += entry.name + (entry.alias.empty() ? " " : "=" + entry.alias + " ");
  }
  return text + catalog.problem;
}

TEST_F(Events, TheCatalogNamesEachAliasOnceForAFamilyAndEachTracepoint) {
  roots = two_socket_machine(folder);
  EXPECT_EQ(listed(pmu_catalog(roots)),
            "cpu/cpu-cycles/ cpu/instructions/ cpu/mem-loads/ cpu/stalled-cycles-frontend/ "
            "msr/smi/ msr/tsc/ power/energy-pkg/ imc/cas_count_read/ imc/clockticks/ "
            "imc/queue_depth/ imc/rank_reads/ imc_free_running/clockticks/ ");
  EXPECT_EQ(listed(tracepoint_catalog(roots)),
            "probe_app:up sched:sched_switch sched:sched_wakeup sched:sched_waking "
            "syscalls:sys_enter_getpid syscalls:sys_enter_getppid ");
  Resolver resolver(roots);
  for (const CatalogEntry& entry : pmu_catalog(roots).entries) {
    if (entry.about.find('?') != std::string::npos) continue;
    EXPECT_FALSE(resolver.resolve(entry.name).at(0).members.at(0).encodings.empty()) << entry.name;
  }
}

TEST_F(Events, TheCatalogPairsGenericNamesWithTheirAliases) {
  EXPECT_TRUE(listed(generic_catalog(GenericKind::hardware))
                  .starts_with("cycles=cpu-cycles instructions cache-references "));
  EXPECT_EQ(generic_catalog(GenericKind::hardware).entries.size(), PERF_COUNT_HW_MAX);
  EXPECT_EQ(generic_catalog(GenericKind::cache).entries.size(), 32U);
}

TEST_F(Events, LimitsAreStatedAndLongTextIsWindowed) {
  roots = no_pmu_machine(folder);
  std::string text = "cs";
  for (std::size_t count = 1; count < kMaxEvents; ++count) text += ",cs";
  EXPECT_EQ(Resolver(roots).resolve(text).size(), kMaxEvents);
  const std::string message = error("sched:*," + text);
  EXPECT_TRUE(message.starts_with("more than 8192 events\n  ..."));
  EXPECT_LT(message.size(), 200U);
  EXPECT_TRUE(error(std::string(200'000, 'x')).starts_with("the event text is longer than 131072"));
}

}  // namespace
}  // namespace forge_stat::events
