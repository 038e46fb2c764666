#pragma once

#include <vector>

#include "count/meter.hpp"
#include "result/table.hpp"

namespace forge_stat::impl {

// The ways in which a count can miss part of its target without any error from the kernel.

inline constexpr const char* kCutShort =
    "the kernel stopped counting at the exec of a setuid, setgid or unreadable program; run "
    "forge-stat as that program's owner, or count the CPUs with -a";

// The kernel's counts of tasks become "not counted".
void mark_cut_short(Table& table);

// Compares how long the kernel counted a command and its descendants with the CPU time accounted to
// them. The two sources are independent, so a wide gap shows that one of them lost a process.
void cross_check(Table& table, const CpuTimes& times, Diagnostics& diagnostics);

// The half of that check which finds times that are too low.
void note_lost_times(const Table& table, const CpuTimes& times, Diagnostics& diagnostics);

// Threads that started after we attached have no rows of their own.
void note_new_threads(const Meter& meter, const Roots& roots, Diagnostics& diagnostics);

}  // namespace forge_stat::impl
