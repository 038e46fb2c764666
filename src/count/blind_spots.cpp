#include "count/blind_spots.hpp"

#include <algorithm>

#include "base/clock.hpp"
#include "base/format.hpp"

namespace forge_stat::impl {
namespace {

// The sources differ by ticks, by the teardown after exit, and by time that a hypervisor took.
bool far_exceeds(std::uint64_t one, std::uint64_t other) {
  return one > 2 * other + 30 * kMillisecond;
}

bool follows_tasks(const Row& row) { return row.kernel_group && !row.whole_machine; }

}  // namespace

void mark_cut_short(Table& table) {
  for (Row& row : table.rows) {
    if (!follows_tasks(row)) continue;
    row.count = {.status = Status::not_counted, .enabled_ns = row.count.enabled_ns};
    row.reason = kCutShort;
  }
}

void cross_check(Table& table, const CpuTimes& times, std::vector<Note>& notes) {
  std::optional<std::uint64_t> counted_ns;
  for (const Row& row : table.rows) {
    if (follows_tasks(row) && row.count.counted()) {
      counted_ns = std::max(counted_ns.value_or(0), row.count.enabled_ns);
    }
  }
  if (!counted_ns) return;
  if (far_exceeds(times.user_ns, *counted_ns)) mark_cut_short(table);
  if (far_exceeds(*counted_ns, times.user_ns + times.system_ns)) {
    notes.push_back(
        {"the user and system times are far below the time that the tasks were on a CPU: a process "
         "that ignores SIGCHLD loses its children's times, or a hypervisor took the CPU away"});
  }
}

void note_new_threads(const Meter& meter, const Roots& roots, std::vector<Note>& notes) {
  if (const auto added =
          newcomers(meter.counters().spots, threads_of(meter.target(), Procfs(roots.procfs)))) {
    notes.push_back(
        {fmt::format("{} threads started after we attached: they have no rows", added), true});
  }
}

}  // namespace forge_stat::impl
