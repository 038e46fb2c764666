#pragma once

#include "count/meter.hpp"
#include "kernel/exec_watch.hpp"
#include "result/table.hpp"

namespace forge_stat::count {

// The ways in which a count can miss part of its target without any error from the kernel.

// Marks the kernel's counts of tasks as not counted, with kCutShort as the reason.
void mark_cut_short(Table& table);

// Compares how long the kernel counted a command and its descendants with the CPU time accounted to
// them. The two sources are independent, so a wide gap shows that one of them lost a process.
void check_against_cpu_times(Table& table, const CpuTimes& times, Diagnostics& diagnostics);

// Only the half of that check which detects user and system times that are too low.
void diagnose_low_cpu_times(const Table& table, const CpuTimes& times, Diagnostics& diagnostics);

// Under --per-thread, reports the threads that started after we attached and so have no rows.
void diagnose_new_threads(const Meter& meter, const Roots& roots, Diagnostics& diagnostics);

}  // namespace forge_stat::count
