// What happens when hardware counters run short.

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "check/rule_support.hpp"

namespace forge_stat::check {
namespace {

constexpr std::size_t kMoreThanAnyPmuHas = 64;

perf_event_attr instructions() {
  return kernel::user_mode_attr(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS);
}

struct Group {
  int leader = -1;
  std::size_t size = 1;
  int refusal = 0;  // The -errno that stopped it growing.
};

// A group that counts instructions `size` times over, or as often as the kernel allows.
Group open_group(RuleContext& context, const perf_event_attr& leader, std::size_t size,
                 kernel::Location location = {}) {
  Group group{.leader = context.open(leader, -1, location)};
  for (; group.size < size; ++group.size) {
    group.refusal = std::min(0, context.try_open(instructions(), group.leader, location));
    if (group.refusal < 0) break;
  }
  return group;
}

bool runs_now(const RuleContext& outer, const perf_event_attr& first, const perf_event_attr& member,
              std::size_t size) {
  RuleContext context(outer.kernel, outer.harness);  // Frees the counters on return.
  const int leader = context.open(disabled(pinned(first)));
  for (std::size_t opened = 1; opened < size; ++opened) {
    if (context.try_open(member, leader) < 0) return false;
  }
  context.enable(leader);
  context.harness.burn(100 * kMicrosecond);
  return context.try_read(leader) > 0 && context.read(leader).count() > 0;
}

// On a hybrid machine a generic event counts on one type of core only.
void move_to_a_counter(RuleContext& context) {
  const int fd = context.try_open(instructions());
  if (fd < 0) skip("no hardware PMU counts instructions here: " + result_text(fd));
  context.close(fd);
  for (const int cpu : context.kernel.affinity()) {
    context.move_to(cpu);
    if (runs_now(context, instructions(), instructions(), 1)) return;
  }
  skip("no hardware counter is free");
}

std::size_t free_counters(RuleContext& context) {
  move_to_a_counter(context);
  return largest_group(context, instructions(), instructions());
}

RuleVerdict oversized_group(RuleContext& context) {
  move_to_a_counter(context);
  const Group group = open_group(context, instructions(), kMoreThanAnyPmuHas);
  return require(group.refusal == -EINVAL, "EINVAL once the counters are used up",
                 fmt::format("{} after {}", result_text(group.refusal), group.size));
}

// On arm a disabled leader is left out of the sum, and anywhere a watchdog may hold a counter.
RuleVerdict full_group(RuleContext& context) {
  move_to_a_counter(context);
  const Group group = open_group(context, disabled(instructions()), kMoreThanAnyPmuHas);
  context.enable(group.leader);
  context.harness.burn(10 * kMillisecond);
  const Reading reading = context.read(group.leader);
  const std::string expected = "a count, and running time";
  const std::string seen = fmt::format("a group of {} read {}", group.size, reading.to_string());
  if (reading.count() == 0 && reading.running_ns == 0) return observe(false, expected, seen);
  return require(reading.count() > 0 && reading.running_ns > 0, expected, seen);
}

RuleVerdict multiplexing(RuleContext& context) {
  const std::size_t size = free_counters(context);
  std::array<int, 3> leaders{};
  for (int& leader : leaders) leader = open_group(context, disabled(instructions()), size).leader;
  for (const int leader : leaders) context.enable(leader);
  const auto has_counted = [&](int leader) { return context.read(leader).count() > 0; };
  const auto all_counted = [&] { return std::ranges::all_of(leaders, has_counted); };
  for (int round = 0; round < 25 && !all_counted(); ++round)
    context.harness.burn(40 * kMillisecond);

  // Read last, the group that was enabled first spans the time of all three.
  std::uint64_t running_ns = 0;
  for (const int leader : leaders) running_ns += context.read(leader).running_ns;
  const std::uint64_t enabled_ns = context.read(leaders.front()).enabled_ns;
  const bool counted = all_counted();
  return require(counted && running_ns <= enabled_ns + enabled_ns / 10,
                 "each of three full groups counts, one at a time",
                 fmt::format("{} counted, for {} of {} ns together", counted ? "each" : "not all",
                             running_ns, enabled_ns));
}

// Fills the PMU with one pinned group, and returns the leader of a second.
int pin_one_too_many(RuleContext& context, std::size_t size, kernel::Location location) {
  int leader = -1;
  for (int i = 0; i < 2; ++i) {
    leader = open_group(context, disabled(pinned(instructions())), size, location).leader;
    context.enable(leader);
  }
  return leader;
}

RuleVerdict pinned_overflow(RuleContext& context) {
  const std::size_t size = free_counters(context);
  const int loser = pin_one_too_many(context, size, {});
  context.harness.burn(kMillisecond);
  const ssize_t bytes = context.try_read(loser);
  return require(bytes == 0, "0 bytes",
                 bytes < 0 ? result_text(bytes) : fmt::format("{} bytes", bytes));
}

RuleVerdict pinned_after_exit(RuleContext& context) {
  const std::size_t size = free_counters(context);
  const auto child = context.harness.start_child();
  const int loser = pin_one_too_many(context, size, {.pid = child->pid()});
  child->burn(kMillisecond);
  child->exit();
  const std::string expected = "0, never running";
  if (context.try_read(loser) == 0) return observe(false, expected, "0 bytes");
  const Reading reading = context.read(loser);
  return require(reading.count() == 0 && reading.running_ns == 0, expected, reading.to_string());
}

RuleVerdict user_reads(RuleContext& context) {
  move_to_a_counter(context);
  const std::optional<bool> allowed = context.harness.user_reads_allowed();
  if (!allowed) skip("cannot tell whether user space may read counters");
  perf_event_attr attr = pinned(instructions());
#ifdef __aarch64__
  attr.config1 = 2;  // Asks for access from user space.
#endif
  const kernel::EventMapping mapping(context.kernel, context.open(attr), getpagesize());
  if (mapping.error() != 0) skip("cannot map an event: " + errno_name(mapping.error()));
  const perf_event_mmap_page page = *static_cast<const perf_event_mmap_page*>(mapping.address());
  const bool capable = page.cap_user_rdpmc != 0;
  const std::string seen = fmt::format("index {}, cap_user_rdpmc {:d}", page.index, capable);
  if (*allowed) return observe(capable && page.index != 0, "an index, as reads are allowed", seen);
  return require(page.index == 0, "index 0, as reads are forbidden", seen);
}

constexpr Rule kHardwareRules[] = {
    {"oversized-group", "A group cannot have more events than there are counters", oversized_group},
    {"full-group", "The largest group that opens under a disabled leader also runs", full_group},
    {"multiplexing", "Groups that do not fit together take turns", multiplexing},
    {"pinned-overflow", "A pinned group that does not fit gives no reading", pinned_overflow},
    {"pinned-after-exit", "A pinned group that did not fit reads as zeros once its task has exited",
     pinned_after_exit},
    {"user-reads", "The mapped page names a counter only if user space may read it", user_reads},
};

}  // namespace

std::size_t largest_group(const RuleContext& context, const perf_event_attr& leader,
                          const perf_event_attr& member) {
  std::size_t size = 0;
  while (size < kMoreThanAnyPmuHas && runs_now(context, leader, member, size + 1)) ++size;
  return size;
}

std::span<const Rule> hardware_rules() { return kHardwareRules; }

}  // namespace forge_stat::check
