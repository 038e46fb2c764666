// Groups, fallbacks and scaling, for one command.

#include <unistd.h>

#include <cerrno>
#include <random>

#include "count/explain.hpp"
#include "count/group_probe.hpp"
#include "count/rig.hpp"

namespace forge_stat::count {
namespace {

const fake::Work kWork{fake::cycles(2400, 1200), fake::instructions(1200, 600),
                       fake::page_faults(60, 12), fake::context_switches(24), fake::migrations(12)};

// 24 ms is a whole number of turns for two or three groups that share the counters.
Table count_work(Rig& rig, std::string_view events) {
  rig.start(events);
  rig.kernel.run(kTask, 0, 24 * kMs, kWork);
  write_task(rig.folder, {.pid = kTask, .user_ticks = 2, .system_ticks = 1, .switches = 24});
  rig.kernel.exit(kTask);
  rig.meter->stop();
  return rig.total();
}

fake::Machine unprivileged(int paranoid = 2) {
  fake::Machine machine = fake::x86_machine();
  machine.privileged = false;
  machine.paranoid = paranoid;
  return machine;
}

fake::Machine with_watchdog(int stolen) {
  fake::Machine machine = fake::x86_machine();
  machine.pmus[0].stolen_counters = stolen;
  return machine;
}

TEST(Groups, AToolEventMayStandAnywhere) {
  const struct {
    const char* events;
    const char* groups;
    const char* counts;
  } cases[] = {
      {"<user_time,cycles,instructions>", "1 2", "20000000 3600 1800"},
      {"{cycles,user_time,instructions}", "0 2", "3600 20000000 1800"},
      {"{cycles,instructions,system_time}", "0 1", "3600 1800 10000000"},
      {"{user_time,task-clock,system_time,faults}", "1 3", "20000000 24000000 10000000 72"},
      {"{user_time,system_time}", "", "20000000 10000000"},
      {"{user_time},cycles,cycles", "1 | 2", "20000000 3600 3600"},
  };
  for (const auto& each : cases) {
    SCOPED_TRACE(each.events);
    Rig rig;
    EXPECT_EQ(shown(count_work(rig, each.events)), each.counts);
    EXPECT_EQ(rig.groups(), each.groups);
    EXPECT_EQ(rig.diagnostics(), "");
  }
}

TEST(Groups, DurationIsTheWindow) {
  Rig rig;
  const Table table = count_work(rig, "{task-clock,duration_time}");
  EXPECT_GT(table.elapsed_ns, 0U);
  EXPECT_EQ(table.rows[1].count.value, table.elapsed_ns);
  EXPECT_EQ(table.rows[0].kernel_group, 0U);
  EXPECT_EQ(table.rows[1].kernel_group, std::nullopt);
}

TEST(Groups, OnlyTheLeaderIsDisabledPinnedAndStartedByExec) {
  Rig rig;
  rig.prepare("{user_time,cycles,task-clock,instructions}:D");
  rig.open();
  std::vector<const fake::Event*> leaders = rig.kernel.leaders();
  std::erase_if(leaders, [](const fake::Event* event) {
    return event->task != kTask || event->is_software(PERF_COUNT_SW_DUMMY);
  });
  ASSERT_EQ(leaders.size(), 1U);
  ASSERT_EQ(leaders[0]->group.size(), 3U);
  for (const fake::Event* event : leaders[0]->group) {
    EXPECT_EQ(event->attr.disabled != 0, event->leads());
    EXPECT_EQ(event->attr.enable_on_exec != 0, event->leads());
    EXPECT_EQ(event->attr.pinned != 0, event->leads());
    EXPECT_TRUE(event->attr.inherit != 0);
  }
}

TEST(Groups, CountFromExecWithChildrenAndToggleOnlyLeaders) {
  Rig rig;
  rig.prepare("{cycles,task-clock,instructions}");
  rig.open();
  const std::size_t controls = rig.kernel.controls();
  rig.meter->start();
  rig.kernel.run(kTask, 0, kMs, kWork);
  rig.kernel.exec(kTask);
  rig.kernel.fork(kTask, 101);
  rig.kernel.run(kTask, 0, kMs, kWork);
  rig.kernel.run(101, 1, kMs, kWork);
  rig.kernel.exit(101);
  EXPECT_EQ(rig.kernel.controls(), controls);
  rig.meter->stop();
  EXPECT_EQ(rig.kernel.controls(), controls + 1);
  EXPECT_EQ(shown(rig.total()), "7200 2000000 3600");
}

TEST(Groups, AnUnsupportedEventAffectsOnlyItsRow) {
  const struct {
    const char* events;
    std::size_t position;
    const char* groups;
    const char* counts;
  } cases[] = {
      {"{cycles,task-clock,cs}", 0, "1 2", "unsupported 24000000 24"},
      {"{task-clock,cycles,cs}", 1, "0 2", "24000000 unsupported 24"},
      {"{user_time,cycles,cs}", 1, "2", "20000000 unsupported 24"},
      {"{cs,cycles}", 1, "0", "24 unsupported"},
      {"cycles", 0, "", "unsupported"},
  };
  for (const auto& each : cases) {
    SCOPED_TRACE(each.events);
    Rig rig(fake::machine_without_pmu(), no_pmu_machine);
    rig.folder.write("sys/hypervisor/type", "xen\n");
    const Table table = count_work(rig, each.events);
    EXPECT_EQ(shown(table), each.counts);
    EXPECT_EQ(rig.groups(), each.groups);
    EXPECT_EQ(table.rows[each.position].reason, "this virtual machine exposes no PMU");
  }
}

TEST(Groups, TheNextMemberLeadsWhenTheLeaderFailsOnlyOnTheTarget) {
  Rig rig;
  rig.kernel.on_open = [](const perf_event_attr& attr, const kernel::Location& location, int) {
    return location.pid == kTask && attr.type == PERF_TYPE_HARDWARE ? EBUSY : 0;
  };
  const Table table = count_work(rig, "{cycles,faults,cs}");
  EXPECT_EQ(shown(table), "unsupported 72 24");
  EXPECT_TRUE(mentions(table.rows[0].reason, "another program"));
}

TEST(Groups, AnEventThatExistsOnlyUnderItsLeaderCounts) {
  Rig rig;
  rig.kernel.on_open = [](const perf_event_attr& attr, const kernel::Location&, int group_fd) {
    return attr.config == PERF_COUNT_HW_INSTRUCTIONS && group_fd < 0 ? EINVAL : 0;
  };
  EXPECT_EQ(shown(count_work(rig, "{cycles,instructions},instructions")), "3600 1800 unsupported");
}

TEST(Splits, AMemberRefusedInTheGroupStartsAnother) {
  Rig rig;
  EXPECT_EQ(shown(count_work(rig, group_of(9))), repeated("1800@33%", 9, " "));
  EXPECT_EQ(rig.groups(), "0 1 2 3 | 4 5 6 7 | 8");
  EXPECT_TRUE(mentions(rig.diagnostics(),
                       "!group split at its member 5, 'instructions': the kernel accepts"));
  EXPECT_TRUE(mentions(rig.diagnostics(), "!group split at its member 9"));
}

TEST(Splits, AGroupThatOpensYetWouldNeverRunIsSplit) {
  const struct {
    fake::Machine machine;
    std::string events;
    const char* groups;
    const char* diagnostic;
  } cases[] = {
      {fake::arm_machine(), group_of(7), "0 1 2 3 4 5 | 6", "member 7"},
      {fake::arm_machine(), group_of(12), "0 1 2 3 4 5 | 6 7 8 9 10 11", "member 7"},
      {with_watchdog(1), group_of(4), "0 1 2 | 3", "member 4"},
      {fake::x86_machine(), group_of(4) + ",instructions:D", "0 1 2 | 3 | 4", "member 4"},
  };
  for (const auto& each : cases) {
    SCOPED_TRACE(each.events);
    Rig rig(each.machine);
    for (const Row& row : count_work(rig, each.events).rows) EXPECT_EQ(row.count.value, 1800U);
    EXPECT_EQ(rig.groups(), each.groups);
    EXPECT_TRUE(mentions(rig.diagnostics(), std::string("!group split at its ") + each.diagnostic));
    EXPECT_TRUE(mentions(rig.diagnostics(), "too few free counters"));
  }
}

TEST(Splits, AMemberWithNoFreeCounterDoesNotHoldBackTheOthers) {
  Rig rig(with_watchdog(4));
  EXPECT_EQ(shown(count_work(rig, "{instructions,faults},{cs,instructions,faults}")),
            "uncounted 72 24 uncounted 72");
}

TEST(Splits, AGroupBeyondTheKernelsSizeIsSplit) {
  Rig rig;
  rig.kernel.on_open = [&](const perf_event_attr&, const kernel::Location&, int group_fd) {
    return group_fd >= 0 && rig.kernel.event(group_fd).group.size() == 2 ? E2BIG : 0;
  };
  EXPECT_EQ(shown(count_work(rig, "{cycles,cs,faults}")), "3600 24 72");
  EXPECT_TRUE(mentions(rig.diagnostics(), "member 3, 'faults': the kernel allows no larger group"));
}

TEST(Multiplexing, IsForeseenExactlyWhenItHappens) {
  const std::pair<std::string, bool> cases[] = {
      {group_of(4) + ",cycles,cs,msr/tsc/", false}, {group_of(2) + "," + group_of(2), false},
      {"{cycles,instructions}:e,cs", false},        {group_of(4) + ",instructions", true},
      {repeated("instructions", 5), true},          {"{cycles}:e,instructions", true},
  };
  for (const auto& [events, expected] : cases) {
    SCOPED_TRACE(events);
    Rig rig;
    rig.prepare(events);
    EXPECT_EQ(will_multiplex(rig.kernel, *rig.plan), expected);
    bool happened = false;
    for (const Row& row : count_work(rig, events).rows) happened |= row.multiplexed();
    EXPECT_EQ(happened, expected);
  }
}

TEST(Multiplexing, ScalesUnlessAskedNotTo) {
  Rig rig;
  const Table table = count_work(rig, repeated(group_of(4), 3));
  EXPECT_EQ(shown(table), repeated("1800@33%", 12, " "));
  EXPECT_EQ(shown(rig.total({.scale = false})), repeated("600@33%", 12, " "));
  const Diagnostics diagnostics = diagnose_rows(table.rows);
  ASSERT_EQ(diagnostics.size(), 1U);
  EXPECT_TRUE(diagnostics[0].is_warning());
  EXPECT_TRUE(mentions(diagnostics[0].message(), "'instructions' multiplexed"));
}

TEST(Multiplexing, ScalingIsTheNearestIntegerAtAnySize) {
  std::mt19937_64 random(1);
  const auto any_size = [&] {
    const auto shift = random() % 64;
    return random() >> shift;
  };
  for (int i = 0; i < 20000; ++i) {
    const std::uint64_t raw = any_size();
    const std::uint64_t enabled = any_size();
    const std::uint64_t running = any_size() | 1;
    const std::uint64_t scaled = scale_count(raw, enabled, running);
    const __uint128_t exact = __uint128_t{raw} * enabled;
    const __uint128_t back = __uint128_t{scaled} * running;
    if (scaled == UINT64_MAX && exact > back) continue;
    ASSERT_TRUE((exact > back ? exact - back : back - exact) <= running / 2)
        << raw << " * " << enabled << " / " << running;
  }
  EXPECT_EQ(scale_count(UINT64_MAX, 3, 2), UINT64_MAX);
}

TEST(Multiplexing, NeverRunningIsNotZero) {
  Rig rig;
  rig.start(group_of(4) + ",instructions,cs");
  EXPECT_EQ(shown(rig.total()), "0 0 0 0 0 0");
  rig.kernel.run(kTask, 0, kMs, {fake::instructions(5)});
  const Table table = rig.total();
  EXPECT_EQ(shown(table), "5 5 5 5 uncounted 0");
  EXPECT_TRUE(mentions(table.rows[4].reason, "never got a counter"));
}

TEST(Pinned, AGroupThatDoesNotFitIsNotCountedBeforeOrAfterExit) {
  Rig rig;
  rig.start(group_of(3) + ":D," + group_of(2) + ":D");
  EXPECT_EQ(shown(rig.total()), "0 0 0 0 0");
  rig.kernel.run(kTask, 0, 100 * kMicrosecond, kWork);
  EXPECT_EQ(shown(rig.total()), "1800 1800 1800 uncounted uncounted");
  rig.kernel.exit(kTask);
  EXPECT_EQ(shown(rig.total()), "1800 1800 1800 uncounted uncounted");
  EXPECT_TRUE(mentions(rig.total().rows[3].reason, "did not fit"));
}

TEST(Pinned, AGroupThatLosesItsPlaceHalfWayIsNotCounted) {
  Rig rig;
  rig.start(group_of(4) + ":D");
  rig.kernel.run(kTask, 0, 10 * kMs, kWork);
  perf_event_attr competitor = rig.plan->events[0].event.encodings[0].attr;
  competitor.pinned = 1;
  const kernel::EventFd on_cpu(rig.kernel, competitor, {-1, 0});
  rig.kernel.run(kTask, 0, 10 * kMs, kWork);
  rig.kernel.exit(kTask);
  EXPECT_EQ(shown(rig.total()), repeated("uncounted", 4, " "));
}

TEST(Pinned, ASlowReadingIsNotTakenForALostPlace) {
  Rig rig;
  rig.start("cycles:D");
  rig.kernel.on_read = [&](const fake::Event& event) {
    if (event.attr.pinned != 0) rig.kernel.run(kTask, 0, 5 * kMs, kWork);
    return 0;
  };
  const Snapshot first = rig.snapshot();
  rig.kernel.on_read = nullptr;
  rig.kernel.run(kTask, 0, 10 * kMs, kWork);
  EXPECT_EQ(shown(TableBuilder(*rig.meter, {}, rig.machine.roots).interval(first, rig.snapshot())),
            "3600");
}

TEST(Privilege, FallsBackToUserModeAndSaysSo) {
  Rig rig(unprivileged());
  const Table table = count_work(rig, "{cycles,faults,user_time},instructions:u,cycles:p");
  EXPECT_EQ(shown(table), "2400 60 20000000 1200 2400");
  std::vector<std::string> names;
  for (const Row& row : table.rows) names.push_back(row.key.label());
  EXPECT_EQ(join(names, " "), "cycles:u faults:u user_time instructions:u cycles:pu");
  EXPECT_TRUE(
      mentions(rig.diagnostics(), "'cycles:u', 'faults:u', 'cycles:pu' limited to user mode"));
  EXPECT_TRUE(mentions(rig.diagnostics(), "kernel.perf_event_paranoid=1"));
}

TEST(Privilege, NeverShowsAFalseZero) {
  Rig rig(unprivileged());
  rig.prepare("cs");
  EXPECT_EQ(rig.plan->events[0].source, attach::Source::rusage);

  rig.target = {.kind = attach::Target::Kind::threads, .ids = {kTask}, .inherit = false};
  const Table table = count_work(rig, "{cs,migrations,sched:sched_switch,faults},msr/tsc/");
  EXPECT_EQ(shown(table), "24 unsupported unsupported 60 unsupported");
  EXPECT_EQ(table.rows[0].key.name, "cs");
  EXPECT_TRUE(mentions(table.rows[1].reason, "only in kernel mode, and perf_event_paranoid is 2"));
  EXPECT_TRUE(mentions(table.rows[4].reason, "cannot count user mode alone"));
}

TEST(Privilege, ChosenLevelsAreNeverChanged) {
  Rig rig(unprivileged());
  EXPECT_TRUE(mentions(rig.refusal("cycles:k"), "forbids counting in kernel mode"));
  EXPECT_EQ(shown(count_work(rig, "{cycles:k,cycles:uk,cycles}")), "unsupported unsupported 2400");
}

TEST(Privilege, ARefusalNamesTheRealBlocker) {
  const struct {
    int paranoid;
    int every_open;
    bool filtered;
    bool cpus;
    const char* message;
  } cases[] = {
      {3, 0, false, false, "perf_event_paranoid is 3, which forbids all counting"},
      {3, 0, true, false, "kernel.perf_event_paranoid=2"},
      {2, 0, true, true, "kernel.perf_event_paranoid=0"},
      {2, EPERM, true, false, "seccomp"},
      {3, EPERM, true, false, "seccomp"},
      {2, ENOSYS, true, false, "seccomp"},
      {2, ENOSYS, false, false, "CONFIG_PERF_EVENTS"},
      {2, EPERM, false, false, "security module"},
  };
  for (const auto& each : cases) {
    fake::Machine machine = unprivileged(each.paranoid);
    machine.seccomp_errno = each.every_open;
    Rig rig(machine);
    rig.folder.write("proc/sys/kernel/perf_event_paranoid", fmt::format("{}\n", each.paranoid));
    rig.folder.write(fmt::format("proc/{}/status", getpid()),
                     fmt::format("Name:\tx\nSeccomp:\t{}\n", each.filtered ? 2 : 0));
    if (each.cpus) rig.count_cpus();
    EXPECT_TRUE(mentions(rig.refusal("task-clock,cs,cycles"), each.message));
  }
}

TEST(Fallbacks, OnlyTheModifierCapitalPLowersPrecision) {
  Rig rig;
  const Table table = count_work(rig, "cycles:P,cycles:ppp");
  EXPECT_EQ(shown(table), "3600 unsupported");
  EXPECT_TRUE(mentions(explain(*rig.plan), "precise_ip=2"));
  EXPECT_TRUE(mentions(table.rows[1].reason, "modifier p"));
}

TEST(Fallbacks, GuestsAreIncludedOnlyIfTheUserDidNotChoose) {
  fake::Machine machine = fake::x86_machine();
  machine.pmus[0].refuses_exclude_guest = true;
  Rig rig(machine);
  EXPECT_EQ(shown(count_work(rig, "cycles,cycles:H")), "3600 unsupported");
  EXPECT_TRUE(mentions(rig.diagnostics(), "'cycles' counted with virtual machines' work"));
}

TEST(Breakpoints, TheFifthFindsNoRegister) {
  const std::string five = "mem:0x10000,mem:0x20000,mem:0x30000,mem:0x40000,mem:0x50000";
  for (const std::string& events : {five + ",cs", "{" + five + ",cs}"}) {
    Rig rig;
    rig.start(events);
    rig.kernel.run(kTask, 0, kMs, {{PERF_TYPE_BREAKPOINT, 0x40000, 7}, fake::context_switches(2)});
    EXPECT_EQ(shown(rig.total()), "0 0 0 7 unsupported 2");
    EXPECT_TRUE(mentions(rig.total().rows[4].reason, "breakpoint registers are in use"));
    EXPECT_EQ(rig.diagnostics(), "");
  }
}

TEST(Filters, ReachEveryTracepointOrEndTheRun) {
  Rig rig;
  rig.filter = "prev_pid == 1";
  rig.start("{cs,sched:sched_switch}");
  std::vector<std::string> filters;
  for (const fake::Event* event : rig.kernel.events()) {
    if (event->task == kTask) filters.push_back(event->filter);
  }
  EXPECT_EQ(filters, (std::vector<std::string>{"prev_pid == 1", ""}));

  rig.kernel.on_filter = [](const fake::Event&, const std::string&) { return EINVAL; };
  EXPECT_TRUE(mentions(rig.refusal("sched:sched_switch"),
                       "rejects the filter 'prev_pid == 1' for 'sched:sched_switch'"));
}

TEST(Explain, ShowsGroupsToolsAndWhatWentWrong) {
  Rig rig(fake::x86_machine(1));
  rig.prepare("{user_time,instructions,cs,branches},cycles:ppp");
  const std::string text = explain(*rig.plan);
  std::size_t at = 0;
  for (const char* part : {"kernel group 0\n  leader instructions ", "type=0 config=0x1",
                           "\n  member cs ", "kernel group 1\n  leader branches ",
                           "tool   user_time", "not supported\n", "cycles:ppp", "member 4"}) {
    at = text.find(part, at);
    ASSERT_NE(at, std::string::npos) << part << " in\n" << text;
  }
}

TEST(Descriptors, NoneLeaksWhicheverOpenFails) {
  const std::string events = "{cs,sched:sched_switch}:D," + group_of(5);
  Rig rig;
  rig.start(events);
  const std::size_t opens = rig.kernel.opens().size();
  std::size_t refusals = 0;
  for (const int error : {EMFILE, ESRCH, EACCES, EINVAL}) {
    for (std::size_t failing = 0; failing < opens; ++failing) {
      rig.kernel.on_open = [&, calls = std::size_t{0}](const auto&, const kernel::Location&,
                                                       int) mutable {
        return calls++ == failing ? error : 0;
      };
      refusals += rig.refusal(events) != "no error" ? 1 : 0;
      rig.meter.reset();
      rig.plan.reset();
      ASSERT_TRUE(rig.kernel.events().empty()) << "errno " << error << " at open " << failing;
    }
  }
  EXPECT_GT(refusals, 0U);
  EXPECT_GT(rig.kernel.background_closes(), 0U);
}

}  // namespace
}  // namespace forge_stat::count
