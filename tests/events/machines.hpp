#pragma once

#include <string>

#include "base/roots.hpp"
#include "support/temp_folder.hpp"

// Each writes a machine's sysfs, procfs and tracefs into `folder` and returns their roots. All have
// CPUs 0-3, the software, tracepoint, breakpoint and msr (type 10) PMUs, and these tracepoints:
//   sched:sched_switch 300, sched:sched_wakeup 301, sched:sched_waking 302,
//   syscalls:sys_enter_getpid 400, syscalls:sys_enter_getppid 401, probe_app:up 500 (a uprobe).
namespace forge_stat {

// A virtual machine with no core PMU.
Roots no_pmu_machine(const TempFolder& folder);

// One core PMU, "cpu" (type 4), which has stalled-cycles-frontend but not -backend.
Roots x86_machine(const TempFolder& folder);

// cpu_core (type 4) on CPUs 0-1 and cpu_atom (type 8) on CPUs 2-3.
Roots hybrid_machine(const TempFolder& folder);

// x86_machine with CPUs 0-1 and 2-3 in two sockets. uncore_imc_0 and _1 (types 20 and 21),
// uncore_imc_free_running_0 (22) and power (23) count on CPUs 0 and 2.
Roots two_socket_machine(const TempFolder& folder);

// One core PMU with a `cpus` file, armv8_pmuv3_0 (type 8).
Roots arm_machine(const TempFolder& folder);

// x86_machine with CPUs 0-31, of which 5 is offline. Consecutive CPUs share a core (2), a cluster
// and its L2 cache (4), a die, its L3 cache and a node (8), and a socket (16).
Roots large_machine(const TempFolder& folder);

struct TaskFixture {
  int pid = 0;
  int tid = pid;
  std::string comm = "work";
  int user_ticks = 0;
  int system_ticks = 0;
  int switches = 0;
};

// Adds a thread to a machine's procfs, or updates it.
void write_task(const TempFolder& folder, const TaskFixture& task);

}  // namespace forge_stat
