#pragma once

#include "count/meter.hpp"
#include "kernel/exec_watch.hpp"
#include "result/table.hpp"

namespace forge_stat::count {

// The ways in which a count can miss part of its target without any error from the kernel.

// Marks the kernel's counts of tasks as not counted, with kCutShort as the reason. Where each
// thread has its own rows, only those of `tasks` are marked.
void mark_cut_short(Table& table, std::span<const pid_t> tasks);

// Compares how long the kernel counted a command and its descendants with the CPU time accounted to
// them. The two sources are independent, so a wide gap shows that one of them lost a process.
void check_against_cpu_times(Table& table, const CpuTimes& times, Diagnostics& diagnostics);

// Only the half of that check which detects user and system times that are too low.
void diagnose_low_cpu_times(const Table& table, const CpuTimes& times, Diagnostics& diagnostics);

// Reports the children that an attached process has already, unless they are counted.
void diagnose_children(const attach::Target& target, const Roots& roots, Diagnostics& diagnostics);

// Reports the breakpoints whose address is only an offset in this program.
void diagnose_offsets(const Plan& plan, const std::string& program, Diagnostics& diagnostics);

// Under --per-thread, reports the threads that started after we attached and so have no rows.
void diagnose_new_threads(const Meter& meter, const Roots& roots, Diagnostics& diagnostics);

}  // namespace forge_stat::count
