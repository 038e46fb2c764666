// Hybrid and uncore PMUs, CPUs, attaching, cgroups and windows.

#include <fcntl.h>
#include <sys/resource.h>

#include <cerrno>

#include "count/group_probe.hpp"
#include "count/rig.hpp"

namespace forge_stat::count {
namespace {

fake::Work work(std::uint64_t amount) {
  return {fake::cycles(2 * amount), fake::instructions(amount), fake::page_faults(amount / 100)};
}

// 24 ms and 3000 instructions on a big core, then 8 ms and 200 on a small one.
Table count_on_both(Rig& rig, std::string_view events, const RowOptions& options = {}) {
  rig.start(events);
  rig.kernel.run(kTask, 0, 24 * kMs, work(3000));
  rig.kernel.run(kTask, 2, 8 * kMs, work(200));
  return rig.total(options);
}

TEST(Hybrid, CoreTypesAddUpToOneRowWithoutScaling) {
  Rig rig(fake::hybrid_machine(), hybrid_machine);
  EXPECT_EQ(shown(count_on_both(rig, "{task-clock,cycles,faults},instructions")),
            "32000000 6400 32 3200");
  EXPECT_EQ(rig.groups(), "1 0 2 | 1 0 2 | 3 | 3");
  EXPECT_EQ(rig.diagnostics(), "");
}

TEST(Hybrid, MultiplexingScalesTheSumOnce) {
  Rig rig(fake::hybrid_machine(), hybrid_machine);
  const Table table = count_on_both(rig, repeated(group_of(4), 2));
  // The big core holds both groups. On the small one each runs for half the time.
  EXPECT_EQ(table.rows[0].count.raw, 3100U);
  EXPECT_EQ(table.rows[0].count.running_ns, 28 * kMs);
  EXPECT_EQ(table.rows[0].count.value, 3543U);  // 3100 × 32 / 28
  EXPECT_TRUE(table.rows[0].multiplexed());
  EXPECT_TRUE(will_multiplex(rig.kernel, *rig.plan));
  EXPECT_EQ(rig.kernel.affinity().to_string(), "0-3");
}

TEST(Hybrid, ABriefWaitForACounterIsNotTakenForSkew) {
  Rig rig(fake::hybrid_machine(), hybrid_machine);
  rig.start(repeated(group_of(4), 2));
  rig.kernel.run(kTask, 0, kMs / 2, work(100));
  rig.kernel.run(kTask, 2, kMs / 2, work(100));
  const Table table = rig.total();
  EXPECT_TRUE(table.rows[0].multiplexed() || table.rows[4].multiplexed());
}

TEST(Hybrid, AGroupIsSplitOnlyWhereItDoesNotFit) {
  Rig rig(fake::hybrid_machine(), hybrid_machine);
  rig.prepare(group_of(7));
  EXPECT_EQ(rig.groups(), "0 1 2 3 4 5 6 | 0 1 2 3 4 5 | 6");
  EXPECT_TRUE(mentions(rig.diagnostics(), "!group split at its member 7"));
}

TEST(Hybrid, ASoftwareMemberSplitFromOneCoreTypeIsNotCountedTwice) {
  fake::Machine machine = fake::hybrid_machine();
  machine.pmus[1].stolen_counters = 6;
  Rig rig(machine, hybrid_machine);
  const Table table = count_on_both(rig, "{task-clock,instructions,faults}");
  EXPECT_EQ(shown(table.rows[0].count), "32000000");
  EXPECT_EQ(shown(table.rows[2].count), "32");
}

TEST(Hybrid, ASoftwareMemberLeftAloneByAFailedOpenIsNotCountedTwice) {
  Rig rig(fake::hybrid_machine(), hybrid_machine);
  rig.kernel.on_open = [](const perf_event_attr& attr, const kernel::Location& location, int) {
    return location.pid == kTask && attr.config >> 32 == fake::kSmallCoreType ? EBUSY : 0;
  };
  EXPECT_EQ(shown(count_on_both(rig, "{task-clock,cycles},faults")), "unsupported unsupported 32");
}

TEST(Hybrid, AnEventMissingOnOneCoreTypeIsFlaggedAndNotScaled) {
  fake::Machine machine = fake::hybrid_machine();
  machine.pmus[1].missing = {PERF_COUNT_HW_INSTRUCTIONS};
  Rig rig(machine, hybrid_machine);
  const Table table = count_on_both(rig, "{cycles,instructions},{task-clock,instructions}");
  EXPECT_EQ(shown(table), "6400 3000@75% 32000000 3000@75%");
  EXPECT_FALSE(table.rows[1].multiplexed());
  EXPECT_NE(table.rows[0].core_type, table.rows[1].core_type);
  EXPECT_TRUE(mentions(rig.diagnostics(), "!'instructions' counted without 'cpu_atom'"));
}

TEST(Hybrid, OneCoreTypeIsNeverScaledToTheWholeTime) {
  Rig rig(fake::hybrid_machine(), hybrid_machine);
  const Table table = count_on_both(rig, "instructions", {.merge_pmus = false});
  ASSERT_EQ(shown(table), "3000@75% 200@25%");
  EXPECT_EQ(table.rows[1].key.label(), "instructions [cpu_atom]");

  rig.resolve_options.cpu_type = "atom";
  EXPECT_EQ(shown(count_on_both(rig, "instructions,task-clock")), "200@25% 32000000");
  EXPECT_TRUE(mentions(rig.diagnostics(), "not scaled"));
}

TEST(Hybrid, EachCpuCountsOnItsOwnPmu) {
  Rig rig(fake::hybrid_machine(), hybrid_machine);
  rig.count_cpus();
  EXPECT_EQ(shown(count_on_both(rig, "{faults,instructions},cpu_atom/cycles/")), "32 3200 400");
  EXPECT_EQ(shown(rig.total({.aggregation = Aggregation::cpu})),
            "CPU0/1=30 CPU1/1=0 CPU2/1=2 CPU3/1=0 CPU0/1=3000 CPU1/1=0 CPU2/1=200 CPU3/1=0 "
            "CPU2/1=400 CPU3/1=0");
  EXPECT_EQ(rig.total().rows[2].core_type, "cpu_atom");
}

TEST(Hybrid, CpusOfOneTypeAreLikeAnOrdinaryMachine) {
  Rig rig(fake::hybrid_machine(), hybrid_machine);
  rig.count_cpus({0, 1});
  const Table table = count_on_both(rig, "{cpu-clock,cycles},cpu_atom/cycles/");
  EXPECT_EQ(shown(table), "64000000 6000 unsupported");
  EXPECT_EQ(rig.groups(), "1 0");
  EXPECT_EQ(rig.diagnostics(), "");
  EXPECT_EQ(table.rows[1].core_type, "");
}

// Each socket's two memory controllers see 10 and 20 reads, times one more than its number.
Table count_reads(Rig& rig, std::string_view events, const RowOptions& options = {}) {
  rig.start(events);
  for (const std::uint64_t times : {1, 2}) {
    rig.kernel.run(kTask, static_cast<int>(2 * times - 1), kMs,
                   {{fake::kUncoreType, 0x304, 10 * times},
                    {fake::kUncoreType + 1, 0x304, 20 * times},
                    fake::cycles(7)});
  }
  return rig.total(options);
}

TEST(Uncore, OpensOnItsCpumaskAndMerges) {
  Rig rig(fake::two_socket_machine(), two_socket_machine);
  rig.count_cpus();
  const Table table = count_reads(rig, "uncore_imc/cas_count_read/");
  EXPECT_EQ(shown(table), "90");
  EXPECT_EQ(table.rows[0].unit, "MiB");
  EXPECT_EQ(table.rows[0].amount(), 90.0L * 64 / (1 << 20));
  EXPECT_EQ(rig.kernel.events().size(), 4U);
  EXPECT_EQ(shown(rig.total({.merge_pmus = false})), "30 60");
  EXPECT_EQ(shown(rig.total({.aggregation = Aggregation::socket})), "S0/1=30 S1/1=60");
  EXPECT_EQ(shown(rig.total({.aggregation = Aggregation::cpu})), "CPU0/1=30 CPU2/1=60");
  EXPECT_EQ(rig.diagnostics(), "");
}

TEST(Uncore, CountsOnlyWhereItsCpumaskMeetsTheTarget) {
  Rig rig(fake::two_socket_machine(), two_socket_machine);
  rig.count_cpus({2, 3});
  EXPECT_EQ(shown(count_reads(rig, "uncore_imc/cas_count_read/,cycles")), "60 7");
  rig.count_cpus({1});
  EXPECT_EQ(shown(count_reads(rig, "uncore_imc/cas_count_read/,cycles")), "unsupported 7");
}

TEST(Uncore, CountsTheWholeMachineOnceBesideAnyNumberOfTasks) {
  Rig rig(fake::two_socket_machine(), two_socket_machine);
  EXPECT_EQ(shown(count_reads(rig, "{cycles,uncore_imc/cas_count_read/}")), "14 90");
  EXPECT_TRUE(mentions(rig.diagnostics(), "counted for the whole machine"));
  EXPECT_TRUE(mentions(rig.diagnostics(), "!group split at its member 2"));

  rig.add_task({kTask, 101});
  rig.target.kind = attach::Target::Kind::processes;
  EXPECT_EQ(shown(count_reads(rig, "uncore_imc/cas_count_read/")), "90");
  rig.target.per_location = true;
  EXPECT_EQ(shown(count_reads(rig, "uncore_imc/cas_count_read/")), "unsupported");
}

TEST(Cpus, EveryAggregationHasPerfsIds) {
  Rig rig(fake::large_machine(), large_machine);
  rig.count_cpus({0, 1, 2, 4, 8, 16, 31});
  rig.start("instructions");
  std::uint64_t bit = 1;
  for (const int cpu : rig.target.cpus)
    rig.kernel.run(kTask, cpu, kMs, work(std::exchange(bit, 2 * bit)));
  const std::pair<RowOptions, const char*> cases[] = {
      {{Aggregation::all}, "127"},
      {{Aggregation::cpu}, "CPU0/1=1 CPU1/1=2 CPU2/1=4 CPU4/1=8 CPU8/1=16 CPU16/1=32 CPU31/1=64"},
      {{Aggregation::core},
       "S0-D0-C0/2=3 S0-D0-C1/1=4 S0-D0-C2/1=8 S0-D1-C4/1=16 S1-D0-C0/1=32 S1-D1-C7/1=64"},
      {{Aggregation::cluster},
       "S0-D0-CLS0/3=7 S0-D0-CLS1/1=8 S0-D1-CLS2/1=16 S1-D0-CLS4/1=32 S1-D1-CLS7/1=64"},
      {{Aggregation::cache, 2},
       "S0-D0-L2-ID0/3=7 S0-D0-L2-ID4/1=8 S0-D1-L2-ID8/1=16 S1-D0-L2-ID16/1=32 S1-D1-L2-ID28/1=64"},
      {{Aggregation::cache},
       "S0-D0-L3-ID0/4=15 S0-D1-L3-ID8/1=16 S1-D0-L3-ID16/1=32 S1-D1-L3-ID24/1=64"},
      {{Aggregation::die}, "S0-D0/4=15 S0-D1/1=16 S1-D0/1=32 S1-D1/1=64"},
      {{Aggregation::socket}, "S0/5=31 S1/2=96"},
      {{Aggregation::node}, "N0/4=15 N1/1=16 N2/1=32 N3/1=64"},
  };
  for (const auto& [options, expected] : cases) EXPECT_EQ(shown(rig.total(options)), expected);
}

TEST(Cpus, AnOfflineCpuIsLeftOutOrNamed) {
  Rig rig(fake::large_machine(), large_machine);
  rig.count_cpus();
  rig.start("cpu-clock");
  rig.kernel.idle(kMs);
  EXPECT_EQ(shown(rig.total({Aggregation::socket})), "S0/15=15000000 S1/16=16000000");
  EXPECT_THROW(rig.count_cpus({4, 5}), Error);
  // As when it goes offline after the target was checked.
  EXPECT_TRUE(mentions(rig.refusal("cpu-clock"), "cannot count CPU 5"));
}

TEST(Cpus, EachIsScaledBeforeTheyAreAdded) {
  Rig rig;
  rig.count_cpus({0, 1});
  rig.start(group_of(4));
  const kernel::EventFd competitor(rig.kernel, rig.plan->events[0].event.encodings[0].attr,
                                   {-1, 0});
  rig.kernel.run(kTask, 0, 8 * kMs, work(1000));
  rig.kernel.run(kTask, 1, 8 * kMs, work(10));
  // Scaling the sum would give 680.
  EXPECT_EQ(shown(rig.total().rows[0].count), "1010@75%");
}

TEST(Cpus, ToolEventsAreThoseCpusTime) {
  Rig rig;
  rig.count_cpus({1, 2});
  rig.folder.write("proc/stat", "cpu0 0 0 0 0 0 0 0\ncpu1 5 0 5 0 0 0 0\ncpu2 0 0 0 0 0 0 0\n");
  rig.start("{user_time,system_time,max_rss}");
  rig.folder.write("proc/stat", "cpu0 9 9 9 9 9 9 9\ncpu1 6 1 6 9 9 0 0\ncpu2 4 0 1 9 9 1 1\n");
  EXPECT_EQ(shown(rig.total()), "60000000 40000000 unsupported");
}

class Attach : public testing::Test, public Rig {
 protected:
  Attach() {
    target.kind = attach::Target::Kind::processes;
    add_task({kTask, 101, "second"});
  }

  void start_thread(pid_t tid) {
    kernel.fork(kTask, tid);
    write_task(folder, {kTask, tid, "late"});
  }

  // Calls `act` just before each open on `tid`, with the number of earlier ones.
  void before_open(pid_t tid, const std::function<void(int)>& act) {
    kernel.on_open = [=, calls = 0](const perf_event_attr&, const kernel::Location& location,
                                    int) mutable {
      if (location.pid == tid) act(calls++);
      return 0;
    };
  }
};

TEST_F(Attach, AThreadThatVanishesIsLeftOutWhole) {
  before_open(101, [&](int earlier) {
    if (earlier == 2) kernel.exit(101);
  });
  start("faults,{cycles,instructions}");
  kernel.run(kTask, 0, kMs, work(100));
  EXPECT_EQ(shown(total({Aggregation::thread})), "work-100/1=1 work-100/1=200 work-100/1=100");
  EXPECT_EQ(diagnostics(), "");
}

TEST_F(Attach, AThreadThatAppearsAtAnyMomentIsCountedOnce) {
  std::vector<pid_t> threads{kTask, 101};
  for (const auto& [tid, moment] : {std::pair{kTask, 0}, {kTask, 1}, {kTask, 2}, {101, 0}}) {
    const pid_t late = threads.back() + 1;
    threads.push_back(late);
    before_open(tid, [&, at = moment](int earlier) {
      if (earlier == at) start_thread(late);
    });
    start("faults,{cycles,instructions}");
    for (const pid_t each : threads) kernel.run(each, 0, kMs, work(100));
    const std::size_t n = threads.size();
    EXPECT_EQ(shown(total()), fmt::format("{} {} {}", n, 200 * n, 100 * n));
    EXPECT_EQ(diagnostics(), "");
  }
}

TEST_F(Attach, ThreadsThatKeepAppearingAreNeverCountedTwiceAndAreNoted) {
  pid_t last = 101;
  before_open(101, [&](int) { start_thread(++last); });
  start("instructions");
  for (pid_t tid = kTask; tid <= last; ++tid) kernel.run(tid, 0, kMs, work(1));
  EXPECT_EQ(total().rows[0].count.value, static_cast<std::uint64_t>(last - kTask + 1));
  EXPECT_TRUE(mentions(diagnostics(), "started while we attached"));
}

TEST_F(Attach, AForkBetweenTwoMembersCostsOnlyAnotherAttempt) {
  target = {.kind = attach::Target::Kind::threads, .ids = {kTask}};
  // The first fork gives ENODEV. The second, behind the guard, gives ECHILD on reading.
  before_open(kTask, [&](int earlier) {
    if (earlier == 1 || earlier == 4) kernel.fork(kTask, 200 + earlier);
  });
  start("{cycles,instructions}");
  EXPECT_EQ(std::count_if(kernel.opens().begin(), kernel.opens().end(),
                          [](const fake::OpenCall& call) { return call.result == -ENODEV; }),
            1);
  kernel.run(kTask, 0, kMs, work(100));
  EXPECT_EQ(shown(total()), "200 100");
  EXPECT_EQ(kernel.events().size(), 2U);
}

TEST_F(Attach, GroupReadsSurviveEchildButNoOtherError) {
  start("{cycles,instructions},faults");
  kernel.run(101, 0, kMs, work(100));
  kernel.fail_group_reads(3, ECHILD);
  EXPECT_EQ(shown(total()), "200 100 1");
  kernel.fail_group_reads(1, EIO);
  EXPECT_EQ(shown(total()), "uncounted uncounted 1");
}

TEST_F(Attach, ATaskThatIsGoneOrOffLimitsIsNamed) {
  kernel.on_open = [](const perf_event_attr&, const kernel::Location& location, int) {
    return location.pid == 101 ? EACCES : 0;
  };
  EXPECT_TRUE(mentions(refusal("cs"), "cannot attach to task 101"));
  target.skip_inaccessible = true;
  start("cs");
  EXPECT_TRUE(mentions(diagnostics(), "may not be inspected"));
  target = {.kind = attach::Target::Kind::processes, .ids = {999}};
  EXPECT_TRUE(mentions(refusal("cs"), "cannot attach to task 999"));
}

TEST_F(Attach, ThreadIdsStandForTheirProcessOnce) {
  target.ids = {101, kTask};
  attach::validate(target, machine.roots);
  EXPECT_EQ(target.ids, std::vector{kTask});
}

TEST_F(Attach, HavingNoDescriptorForProcIsNotTakenForAMissingTask) {
  prepare("cs,user_time");
  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_NOFILE, &usual), 0);
  const auto lowest_free = static_cast<rlim_t>(Fd(::open("/", O_PATH | O_CLOEXEC)).get());
  const rlimit tight{lowest_free + 3, usual.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &tight), 0);
  EXPECT_THROW(open(), Error);
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &usual), 0);
  EXPECT_NO_THROW(open());
}

void add_cgroups(Rig& rig, std::vector<std::string> names) {
  rig.folder.write("proc/mounts", fmt::format("none {} cgroup2 rw 0 0\n", rig.folder / "cgroup"));
  for (const std::string& name : names) rig.folder.write("cgroup/" + name + "/cgroup.procs", "");
  rig.cgroups = std::move(names);
  rig.count_cpus();
}

TEST(Cgroups, EachCountsItsOwnTasks) {
  Rig rig;
  add_cgroups(rig, {"a", "b"});
  rig.folder.write("cgroup/a/cpu.stat", "user_usec 5\nsystem_usec 0\n");
  rig.kernel.move_to_cgroup(kTask, rig.folder / "cgroup/a/inner");
  rig.add_task({200});
  rig.start("{user_time,cycles,instructions}:D");
  rig.kernel.run(kTask, 1, kMs, work(100));
  rig.kernel.run(200, 1, 5 * kMs, work(7));
  rig.folder.write("cgroup/a/cpu.stat", "user_usec 9\nsystem_usec 0\n");
  const Table table = rig.total();
  EXPECT_EQ(shown(table), "4000 200 100 unsupported 0 0");
  EXPECT_EQ(table.rows[4].cgroup, "b");

  rig.cgroups = {"c"};
  EXPECT_TRUE(mentions(rig.refusal("cycles"), "no cgroup 'c'"));
}

TEST(Descriptors, TheNumberInTheMessageSuffices) {
  const auto threads = [](Rig& rig) {
    rig.target.kind = attach::Target::Kind::processes;
    for (pid_t tid = 101; tid < 130; ++tid) rig.add_task({kTask, tid});
  };
  for (const std::size_t limit : {1, 3, 20}) {
    fake::Machine machine = fake::hybrid_machine();
    const auto refusal = [&](std::size_t descriptors) {
      machine.descriptor_limit = descriptors;
      Rig rig(machine, hybrid_machine);
      threads(rig);
      return rig.refusal("{cs,faults,cycles,instructions}:D");
    };
    const std::string message = refusal(limit);
    ASSERT_TRUE(mentions(message, "ulimit -n "));
    const std::size_t needed = std::stoul(message.substr(message.find("-n ") + 3));
    EXPECT_EQ(refusal(needed), "no error") << "after a limit of " << limit;
    EXPECT_NE(refusal(needed / 2), "no error") << "after a limit of " << limit;
  }
}

TEST(Descriptors, TheNumberInTheMessageCoversEveryCgroupsFolder) {
  fake::Machine machine = fake::x86_machine();
  machine.descriptor_limit = 8;
  Rig rig(machine);
  std::vector<std::string> names(60);
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = std::to_string(i);
  add_cgroups(rig, names);
  const std::string message = rig.refusal("cs");
  ASSERT_TRUE(mentions(message, "ulimit -n "));
  EXPECT_GE(std::stoul(message.substr(message.find("-n ") + 3)), 60U * (4 + 1));
}

TEST(Windows, IntervalsAddUpToTheTotal) {
  Rig rig;
  rig.start("{user_time,instructions,faults},duration_time");
  const TableBuilder sheet(*rig.meter, {}, rig.machine.roots);
  Snapshot before = rig.meter->blank_snapshot();
  std::vector<std::uint64_t> sums(4);
  int ticks = 0;
  for (const int amount : {300, 0, 500}) {
    if (amount > 0) rig.kernel.run(kTask, 0, kMs, work(amount));
    write_task(rig.folder, {.pid = kTask, .user_ticks = ticks += amount / 100});
    const Snapshot after = rig.snapshot();
    const Table table = sheet.interval(std::exchange(before, after), after);
    EXPECT_EQ(shown(table.rows[1].count), std::to_string(amount));
    for (std::size_t row = 0; row < sums.size(); ++row) sums[row] += table.rows[row].count.value;
  }
  const Table total = sheet.total(before);
  for (std::size_t row = 0; row < sums.size(); ++row) {
    EXPECT_EQ(total.rows[row].count.value, sums[row]);
  }
  EXPECT_EQ(sums[0], 80 * kMs);
}

TEST(Windows, ToolAndKernelEventsSeeOnlyTheOpenOnes) {
  Rig rig;
  rig.target.kind = attach::Target::Kind::threads;
  rig.prepare("{user_time,instructions,task-clock}");
  rig.open();
  int ticks = 0;
  const auto pass = [&](int amount) {
    rig.kernel.run(kTask, 0, amount * kMs, work(amount));
    write_task(rig.folder, {.pid = kTask, .user_ticks = ticks += amount});
  };
  pass(1);
  EXPECT_EQ(shown(rig.total()), "uncounted uncounted uncounted");
  for (const int amount : {2, 8}) {
    rig.meter->start();
    pass(amount);
    rig.meter->start();
    rig.meter->stop();
    pass(2 * amount);
    rig.meter->stop();
  }
  EXPECT_EQ(shown(rig.total()), "100000000 10 10000000");
}

}  // namespace
}  // namespace forge_stat::count
