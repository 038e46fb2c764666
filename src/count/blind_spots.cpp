#include "count/blind_spots.hpp"

#include <algorithm>

#include "base/clock.hpp"
#include "base/file.hpp"
#include "kernel/procfs.hpp"
#include "kernel/program_layout.hpp"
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

void mark_cut_short(Table& table, std::span<const pid_t> tasks) {
  for (Row& row : table.rows) {
    const int thread = row.aggregate.thread;
    if (!follows_tasks(row) || (thread != 0 && std::ranges::count(tasks, thread) == 0)) continue;
    row.count = {.status = Status::not_counted, .enabled_ns = row.count.enabled_ns};
    row.reason = kernel::kCutShort;
  }
}

void check_against_cpu_times(Table& table, const CpuTimes& times, Diagnostics& diagnostics) {
  const auto counted_ns = time_counted(table);
  if (counted_ns && far_exceeds(times.user_ns, *counted_ns)) mark_cut_short(table, {});
  diagnose_low_cpu_times(table, times, diagnostics);
}

void diagnose_low_cpu_times(const Table& table, const CpuTimes& times, Diagnostics& diagnostics) {
  if (!far_exceeds(time_counted(table).value_or(0), times.user_ns + times.system_ns)) return;
  diagnostics.push_back(kTimesTooLow());
}

void diagnose_children(const attach::Target& target, const Roots& roots, Diagnostics& diagnostics) {
  if (target.kind != attach::Target::Kind::processes || target.children || target.skip_inaccessible)
    return;
  const kernel::Procfs procfs(roots.procfs);
  const std::uint64_t left_out =
      std::ranges::count_if(attach::children_of(target.ids, roots), [&](pid_t child) {
        if (std::ranges::binary_search(target.ids, child)) return false;
        const Reading<kernel::TaskStat> stat = procfs.thread(child);
        return stat ? !stat->has_finished() : stat.failed();
      });
  if (left_out > 0) diagnostics.push_back(kChildrenNotCounted(left_out));
}

void diagnose_offsets(const Plan& plan, const std::string& program, Diagnostics& diagnostics) {
  for (const attach::PlannedEvent& planned : plan.events) {
    if (planned.source != attach::Source::kernel) continue;
    const perf_event_attr& attr = planned.event.encodings.front().attr;
    if (attr.type != PERF_TYPE_BREAKPOINT || attach::is_never_mapped(attr.bp_addr)) continue;
    if (kernel::is_offset_in_program(program, attr.bp_addr))
      add_for_name(diagnostics, kAddressIsOffset({}, {follow_links(program)}), planned.event.name);
  }
}

void diagnose_new_threads(const Meter& meter, const Roots& roots, Diagnostics& diagnostics) {
  const auto added = attach::count_new_threads(meter.counters().locations,
                                               attach::locations_of(meter.target(), roots));
  if (added > 0) diagnostics.push_back(kThreadsStartedLater(added));
}

}  // namespace forge_stat::count
