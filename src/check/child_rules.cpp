// What fork, exec and exit do to events.

#include <cerrno>

#include "base/format.hpp"
#include "check/rule_support.hpp"

namespace forge_stat::check {
namespace {

// With one event that is not inherited, the kernel never swaps a parent's events for its child's.
// It swaps only when one follows the other on a CPU.
void open_dummy_on_one_cpu(kernel::Kernel& kernel, Events& events) {
  const CpuSet cpus = kernel.affinity();
  if (!cpus.empty()) move_to(kernel, cpus.front());
  events.open(disabled(kernel::user_mode_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY)));
}

// What a member counts of a child that takes two batches of faults and then runs a program.
Reading count_across_exec(kernel::Kernel& kernel, Harness& harness, const perf_event_attr& leader,
                          const perf_event_attr& member, Program program) {
  const auto child = harness.start_child();
  const kernel::Location location{.pid = child->pid()};
  Events events(kernel);
  const int fd = events.open(member, events.open(leader, -1, location), location);
  child->fault(2 * kBatch);
  child->exec(program);
  return events.read(fd);
}

RuleVerdict enable_on_exec(kernel::Kernel& kernel, Harness& harness) {
  const Reading reading =
      count_across_exec(kernel, harness, at_exec(faults()), faults(), Program::plain);
  return require(reading.count() > 0 && reading.count() < std::uint64_t{2} * kBatch,
                 fmt::format("the program's few faults, without the {} before", 2 * kBatch),
                 reading.to_string());
}

RuleVerdict member_on_exec(kernel::Kernel& kernel, Harness& harness) {
  const Reading reading =
      count_across_exec(kernel, harness, disabled(task_clock()), at_exec(faults()), Program::plain);
  return require(reading.count() == 0 && reading.running_ns == 0, "0, never running",
                 reading.to_string());
}

RuleVerdict shielded_exec(kernel::Kernel& kernel, Harness& harness) {
  const Reading reading =
      count_across_exec(kernel, harness, at_exec(task_clock()), faults(), Program::unreadable);
  return require(reading.count() == 0, "0, and no error", reading.to_string());
}

RuleVerdict reset_keeps_children(kernel::Kernel& kernel, Harness& harness) {
  Events events(kernel);
  open_dummy_on_one_cpu(kernel, events);
  const int event = events.open(inherited(faults()));
  const auto child = harness.start_child();
  child->fault(kBatch);
  child->exit();
  events.control(event, kernel::Control::disable);
  events.control(event, kernel::Control::reset);
  const std::uint64_t count = events.read(event).count();
  return require(is_batches(count, 1), fmt::format("the child's {} or so faults", kBatch),
                 fmt::format("{} faults", count));
}

RuleVerdict inherited_reads(kernel::Kernel& kernel, Harness& harness) {
  constexpr unsigned workers = 12;
  const auto child = harness.start_child();
  const kernel::Location location{.pid = child->pid()};
  Events events(kernel);
  const int leader = events.open(disabled(inherited(read_as_group(faults()))), -1, location);
  const int member = events.open(inherited(faults()), leader, location);
  events.control(leader, kernel::Control::enable);

  unsigned refused = 0;
  child->start_workers(workers, kBatch);
  while (child->working()) {
    const ssize_t group = events.try_read(leader);
    if (group == -ECHILD) {
      ++refused;
    } else if (group < 0) {
      return require(false, "a group read gives a reading or ECHILD", result_text(group));
    }
    events.read(member);
  }
  child->exit();
  const Reading last = events.read_group(leader);
  return require(is_batches(last.count(), workers) && last.counts.back() == last.count(),
                 fmt::format("about {} faults, twice", workers * kBatch),
                 fmt::format("{}, after ECHILD {} times", last.to_string(), refused));
}

// Older kernels give a reading, in which the child's part of the new member is missing.
RuleVerdict member_after_fork(kernel::Kernel& kernel, Harness& harness) {
  Events events(kernel);
  open_dummy_on_one_cpu(kernel, events);
  const int leader = events.open(inherited(read_as_group(faults())));
  const auto child = harness.start_child();
  child->fault(1);
  events.open(inherited(faults()), leader);
  const ssize_t during = events.try_read(leader);
  child->exit();
  const ssize_t after = events.try_read(leader);
  const std::string expected = "ECHILD, then success";
  const std::string seen = fmt::format("{}, then {}", result_text(during), result_text(after));
  if (during > 0 && after > 0) return observe(false, expected, seen);
  return require(during == -ECHILD && after > 0, expected, seen);
}

RuleVerdict launcher_reuse(kernel::Kernel& kernel, Harness& harness) {
  constexpr int runs = 5;
  Events events(kernel);
  open_dummy_on_one_cpu(kernel, events);
  const int event = events.open(at_exec(inherited(faults())));
  int counted = 0;
  std::uint64_t before = 0;
  for (int run = 0; run < runs; ++run) {
    harness.start_child()->exec(Program::plain);
    const std::uint64_t after = events.read(event).count();
    if (after > before) ++counted;
    before = after;
  }
  return require(counted == runs, fmt::format("{} runs counted", runs),
                 fmt::format("{} runs counted", counted));
}

constexpr Rule kChildRules[] = {
    {"enable-on-exec", "A group that starts at exec leaves out earlier work", enable_on_exec},
    {"member-on-exec", "enable_on_exec on a member alone starts nothing", member_on_exec},
    {"shielded-exec", "Counting stops silently at a setuid or unreadable program", shielded_exec},
    {"reset-keeps-children", "A reset keeps what exited children counted", reset_keeps_children},
    {"inherited-reads", "While children come and go only group reads fail, and no count is lost",
     inherited_reads},
    {"member-after-fork",
     "Beside a dummy event a member can join after a fork, but the group is unreadable until that "
     "child exits",
     member_after_fork},
    {"launcher-reuse", "Beside a dummy event, a launcher's inherited events count every run",
     launcher_reuse},
};

}  // namespace

std::span<const Rule> child_rules() { return kChildRules; }

}  // namespace forge_stat::check
