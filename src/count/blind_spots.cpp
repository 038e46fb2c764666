#include "count/blind_spots.hpp"

#include <algorithm>

#include "base/clock.hpp"
#include "result/codes.hpp"

namespace forge_stat::count {
namespace {

// The sources differ by ticks, by the teardown after exit, and by time that a hypervisor took.
bool far_exceeds(std::uint64_t one, std::uint64_t other) {
  return one > 2 * other + 30 * kMillisecond;
}

bool follows_tasks(const Row& row) { return row.kernel_group && !row.whole_machine; }

std::optional<std::uint64_t> time_counted(const Table& table) {
  std::optional<std::uint64_t> counted_ns;
  for (const Row& row : table.rows) {
    if (follows_tasks(row) && row.count.counted()) {
      counted_ns = std::max(counted_ns.value_or(0), row.count.enabled_ns);
    }
  }
  return counted_ns;
}

}  // namespace

void mark_cut_short(Table& table) {
  for (Row& row : table.rows) {
    if (!follows_tasks(row)) continue;
    row.count = {.status = Status::not_counted, .enabled_ns = row.count.enabled_ns};
    row.reason = kernel::kCutShort;
  }
}

void check_against_cpu_times(Table& table, const CpuTimes& times, Diagnostics& diagnostics) {
  const auto counted_ns = time_counted(table);
  if (counted_ns && far_exceeds(times.user_ns, *counted_ns)) mark_cut_short(table);
  diagnose_low_cpu_times(table, times, diagnostics);
}

void diagnose_low_cpu_times(const Table& table, const CpuTimes& times, Diagnostics& diagnostics) {
  if (!far_exceeds(time_counted(table).value_or(0), times.user_ns + times.system_ns)) return;
  diagnostics.push_back(kTimesTooLow());
}

void diagnose_new_threads(const Meter& meter, const Roots& roots, Diagnostics& diagnostics) {
  const auto added = attach::count_new_threads(meter.counters().locations,
                                               attach::locations_of(meter.target(), roots));
  if (added > 0) diagnostics.push_back(kThreadsStartedLater(added));
}

}  // namespace forge_stat::count
