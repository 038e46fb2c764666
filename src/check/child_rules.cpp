// What fork, exec and exit do to events.

#include <cerrno>

#include "base/format.hpp"
#include "check/rule_support.hpp"

namespace forge_stat::check {
namespace {

// With one event that is not inherited, the kernel never swaps a parent's events for its child's.
// It swaps only when one follows the other on a CPU.
void open_dummy_on_one_cpu(RuleContext& context) {
  const CpuSet cpus = context.kernel.affinity();
  if (!cpus.empty()) context.move_to(cpus.front());
  context.open(kernel::dummy_attr());
}

// What a member counts of a child that takes two batches of faults and then runs a program.
Reading count_across_exec(RuleContext& context, const perf_event_attr& leader,
                          const perf_event_attr& member, Program program = Program::plain) {
  const auto child = context.harness.start_child();
  const kernel::Location location{.pid = child->pid()};
  const int fd = context.open(member, context.open(leader, -1, location), location);
  child->fault(2 * kBatch);
  child->exec(program);
  return context.read(fd);
}

RuleVerdict enable_on_exec(RuleContext& context) {
  const Reading reading = count_across_exec(context, at_exec(faults()), faults());
  return require(reading.count() > 0 && reading.count() < std::uint64_t{2} * kBatch,
                 fmt::format("the program's few faults, without the {} before", 2 * kBatch),
                 reading.to_string());
}

RuleVerdict member_on_exec(RuleContext& context) {
  const Reading reading = count_across_exec(context, disabled(task_clock()), at_exec(faults()));
  return require(reading.count() == 0 && reading.running_ns == 0, "0, never running",
                 reading.to_string());
}

RuleVerdict shielded_exec(RuleContext& context) {
  const Reading reading =
      count_across_exec(context, at_exec(task_clock()), faults(), Program::unreadable);
  return require(reading.count() == 0, "0, and no error", reading.to_string());
}

RuleVerdict reset_keeps_children(RuleContext& context) {
  open_dummy_on_one_cpu(context);
  const int event = context.open(inherited(faults()));
  const auto child = context.harness.start_child();
  child->fault(kBatch);
  child->exit();
  context.disable(event);
  context.control(event, kernel::Control::reset);
  const std::uint64_t count = context.read(event).count();
  return require(is_batches(count, 1), fmt::format("the child's {} or so faults", kBatch),
                 fmt::format("{} faults", count));
}

RuleVerdict inherited_reads(RuleContext& context) {
  constexpr unsigned workers = 12;
  const auto child = context.harness.start_child();
  const kernel::Location location{.pid = child->pid()};
  const int leader = context.open(disabled(inherited(read_as_group(faults()))), -1, location);
  const int member = context.open(inherited(faults()), leader, location);
  context.enable(leader);

  unsigned refused = 0;
  child->start_workers(workers, kBatch);
  while (child->working()) {
    const ssize_t group = context.try_read(leader);
    if (group == -ECHILD) {
      ++refused;
    } else if (group < 0) {
      return require(false, "a group read gives a reading or ECHILD", result_text(group));
    }
    context.read(member);
  }
  child->exit();
  const Reading last = context.read_group(leader);
  return require(is_batches(last.count(), workers) && last.counts.back() == last.count(),
                 fmt::format("about {} faults, twice", workers * kBatch),
                 fmt::format("{}, after ECHILD {} times", last.to_string(), refused));
}

// Older kernels give a reading, in which the child's part of the new member is missing.
RuleVerdict member_after_fork(RuleContext& context) {
  open_dummy_on_one_cpu(context);
  const int leader = context.open(inherited(read_as_group(faults())));
  const auto child = context.harness.start_child();
  child->fault(1);
  context.open(inherited(faults()), leader);
  const ssize_t during = context.try_read(leader);
  child->exit();
  const ssize_t after = context.try_read(leader);
  const std::string expected = "ECHILD, then success";
  const std::string seen = fmt::format("{}, then {}", result_text(during), result_text(after));
  if (during > 0 && after > 0) return observe(false, expected, seen);
  return require(during == -ECHILD && after > 0, expected, seen);
}

RuleVerdict launcher_reuse(RuleContext& context) {
  constexpr int runs = 5;
  open_dummy_on_one_cpu(context);
  const int event = context.open(at_exec(inherited(faults())));
  int counted = 0;
  std::uint64_t before = 0;
  for (int run = 0; run < runs; ++run) {
    context.harness.start_child()->exec(Program::plain);
    const std::uint64_t after = context.read(event).count();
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
