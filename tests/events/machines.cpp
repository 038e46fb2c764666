#include "events/machines.hpp"

#include <initializer_list>
#include <string_view>
#include <utility>

#include "base/format.hpp"

namespace forge_stat {
namespace {

using Files = std::initializer_list<std::pair<std::string_view, std::string_view>>;

void write_files(const TempFolder& folder, std::string_view under, Files files) {
  for (const auto& [name, content] : files) {
    folder.write(fmt::format("{}/{}", under, name), fmt::format("{}\n", content));
  }
}

void write_pmu(const TempFolder& folder, std::string_view name, Files files) {
  write_files(folder, fmt::format("sys/bus/event_source/devices/{}", name), files);
}

void write_topology(const TempFolder& folder, int cpus_per_socket) {
  write_files(folder, "sys/devices/system/cpu",
              {{"online", "0-3"}, {"possible", "0-3"}, {"present", "0-3"}});
  for (int cpu = 0; cpu < 4; ++cpu) {
    write_files(folder, fmt::format("sys/devices/system/cpu/cpu{}/topology", cpu),
                {{"physical_package_id", fmt::format("{}", cpu / cpus_per_socket)},
                 {"die_id", "0"},
                 {"core_id", fmt::format("{}", cpu % cpus_per_socket)}});
  }
}

void write_x86_core(const TempFolder& folder, std::string_view name, std::string_view type) {
  write_pmu(folder, name,
            {{"type", type},
             {"format/event", "config:0-7,32-35"},
             {"format/umask", "config:8-15"},
             {"format/edge", "config:18"},
             {"format/inv", "config:23"},
             {"format/cmask", "config:24-31"},
             {"format/ldlat", "config1:0-15"},
             {"events/cpu-cycles", "event=0x3c"},
             {"events/instructions", "event=0xc0"},
             {"events/mem-loads", "event=0xcd,umask=0x1,ldlat=3"}});
}

void write_memory_controller(const TempFolder& folder, std::string_view name,
                             std::string_view type) {
  write_pmu(folder, name,
            {{"type", type},
             {"cpumask", "0,2"},
             {"format/event", "config:0-7"},
             {"format/umask", "config:8-15"},
             {"format/rank", "config2:4-7"},
             {"events/clockticks", "event=0xff"},
             {"events/rank_reads", "event=0xb0,rank=?"},
             {"events/queue_depth", "event=0x80"},
             {"events/queue_depth.snapshot", "1"},
             {"events/cas_count_read", "event=0x04,umask=0x03"},
             {"events/cas_count_read.scale", "6.103515625e-5"},
             {"events/cas_count_read.unit", "MiB"}});
}

}  // namespace

Roots no_pmu_machine(const TempFolder& folder) {
  write_topology(folder, 4);
  write_pmu(folder, "software", {{"type", "1"}});
  write_pmu(folder, "tracepoint", {{"type", "2"}});
  write_pmu(folder, "breakpoint", {{"type", "5"}});
  write_pmu(folder, "msr",
            {{"type", "10"},
             {"format/event", "config:0-63"},
             {"events/tsc", "event=0x00"},
             {"events/smi", "event=0x04"}});
  write_files(folder, "sys/kernel/tracing",
              {{"uprobe_events", "p:probe_app/up /bin/app:0x0000000000001040"},
               {"events/enable", "0"},
               {"events/sched/enable", "0"},
               {"events/sched/sched_switch/id", "300"},
               {"events/sched/sched_wakeup/id", "301"},
               {"events/sched/sched_waking/id", "302"},
               {"events/syscalls/sys_enter_getpid/id", "400"},
               {"events/syscalls/sys_enter_getppid/id", "401"},
               {"events/probe_app/up/id", "500"}});
  write_files(folder, "proc", {{"sys/kernel/perf_event_paranoid", "2"}});
  return {folder / "sys", folder / "proc", ""};
}

Roots x86_machine(const TempFolder& folder) {
  write_x86_core(folder, "cpu", "4");
  write_pmu(folder, "cpu", {{"events/stalled-cycles-frontend", "event=0xa9"}});
  return no_pmu_machine(folder);
}

Roots hybrid_machine(const TempFolder& folder) {
  write_x86_core(folder, "cpu_core", "4");
  write_x86_core(folder, "cpu_atom", "8");
  write_pmu(folder, "cpu_core", {{"cpus", "0-1"}, {"events/slots", "event=0x00,umask=0x4"}});
  write_pmu(folder, "cpu_atom", {{"cpus", "2-3"}});
  return no_pmu_machine(folder);
}

Roots two_socket_machine(const TempFolder& folder) {
  Roots roots = x86_machine(folder);
  write_topology(folder, 2);
  write_memory_controller(folder, "uncore_imc_0", "20");
  write_memory_controller(folder, "uncore_imc_1", "21");
  write_pmu(folder, "uncore_imc_free_running_0",
            {{"type", "22"},
             {"cpumask", "0,2"},
             {"format/event", "config:0-7"},
             {"events/clockticks", "event=0xff"}});
  write_pmu(folder, "power",
            {{"type", "23"},
             {"cpumask", "0,2"},
             {"format/event", "config:0-7"},
             {"events/energy-pkg", "event=0x02"},
             {"events/energy-pkg.scale", "2.3283064365386962890625e-10"},
             {"events/energy-pkg.unit", "Joules"}});
  return roots;
}

Roots arm_machine(const TempFolder& folder) {
  write_pmu(folder, "armv8_pmuv3_0",
            {{"type", "8"},
             {"cpus", "0-3"},
             {"format/event", "config:0-15"},
             {"events/cpu_cycles", "event=0x0011"},
             {"events/inst_retired", "event=0x0008"}});
  return no_pmu_machine(folder);
}

Roots large_machine(const TempFolder& folder) {
  Roots roots = x86_machine(folder);
  write_files(folder, "sys/devices/system/cpu",
              {{"online", "0-4,6-31"}, {"possible", "0-31"}, {"present", "0-31"}});
  for (int cpu = 0; cpu < 32; ++cpu) {
    if (cpu == 5) continue;
    const auto sharers = [&](int size) {
      return fmt::format("{}-{}", cpu / size * size, cpu / size * size + size - 1);
    };
    write_files(folder, fmt::format("sys/devices/system/cpu/cpu{}", cpu),
                {{"topology/physical_package_id", fmt::format("{}", cpu / 16)},
                 {"topology/die_id", fmt::format("{}", cpu / 8 % 2)},
                 {"topology/cluster_id", fmt::format("{}", cpu / 4)},
                 {"topology/core_id", fmt::format("{}", cpu / 2 % 8)},
                 {"cache/index2/level", "2"},
                 {"cache/index2/shared_cpu_list", sharers(4)},
                 {"cache/index3/level", "3"},
                 {"cache/index3/shared_cpu_list", sharers(8)},
                 {fmt::format("node{}/cpulist", cpu / 8), sharers(8)}});
  }
  return roots;
}

void write_task(const TempFolder& folder, const TaskFixture& task) {
  std::string stat = fmt::format("{} ({}) S 1 1 1 0 -1 0 0 0 0 0 {} {} 0 0 20 0 1 0 7", task.tid,
                                 task.comm, task.user_ticks, task.system_ticks);
  for (int field = 23; field <= 52; ++field) stat += " 0";
  const std::string status = fmt::format(
      "Name:\twork\nTgid:\t{}\nvoluntary_ctxt_switches:\t{}\nnonvoluntary_ctxt_switches:\t0",
      task.pid, task.switches);
  const auto write = [&](const std::string& under) {
    write_files(folder, under,
                {{"stat", stat}, {"status", status}, {"comm", task.comm}, {"children", ""}});
  };
  write(fmt::format("proc/{}", task.tid));
  write(fmt::format("proc/{0}/task/{0}", task.tid));
  write(fmt::format("proc/{}/task/{}", task.pid, task.tid));
}

}  // namespace forge_stat
