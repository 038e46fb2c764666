// What happens when hardware counters run short.

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/clock.hpp"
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
Group open_group(Events& events, const perf_event_attr& leader, std::size_t size,
                 const kernel::Location& location = {}) {
  Group group{.leader = events.open(leader, -1, location)};
  for (; group.size < size; ++group.size) {
    group.refusal = std::min(0, events.try_open(instructions(), group.leader, location));
    if (group.refusal < 0) break;
  }
  return group;
}

bool runs_now(kernel::Kernel& kernel, Harness& harness, const perf_event_attr& first,
              const perf_event_attr& member, std::size_t size) {
  Events events(kernel);
  const int leader = events.open(disabled(pinned(first)));
  for (std::size_t opened = 1; opened < size; ++opened) {
    if (events.try_open(member, leader) < 0) return false;
  }
  events.control(leader, kernel::Control::enable);
  harness.burn(100 * kMicrosecond);
  return events.try_read(leader) > 0 && events.read(leader).count() > 0;
}

// On a hybrid machine a generic event counts on one type of core only.
void move_to_a_counter(kernel::Kernel& kernel, Harness& harness) {
  if (const int result = Events(kernel).try_open(instructions()); result < 0) {
    skip("no hardware PMU counts instructions here: " + result_text(result));
  }
  for (const int cpu : kernel.affinity()) {
    move_to(kernel, cpu);
    if (runs_now(kernel, harness, instructions(), instructions(), 1)) return;
  }
  skip("no hardware counter is free");
}

std::size_t free_counters(kernel::Kernel& kernel, Harness& harness) {
  move_to_a_counter(kernel, harness);
  return largest_group(kernel, harness, instructions(), instructions());
}

RuleVerdict oversized_group(kernel::Kernel& kernel, Harness& harness) {
  move_to_a_counter(kernel, harness);
  Events events(kernel);
  const Group group = open_group(events, instructions(), kMoreThanAnyPmuHas);
  return require(group.refusal == -EINVAL, "EINVAL once the counters are used up",
                 fmt::format("{} after {}", result_text(group.refusal), group.size));
}

// On arm a disabled leader is left out of the sum, and anywhere a watchdog may hold a counter.
RuleVerdict full_group(kernel::Kernel& kernel, Harness& harness) {
  move_to_a_counter(kernel, harness);
  Events events(kernel);
  const Group group = open_group(events, disabled(instructions()), kMoreThanAnyPmuHas);
  events.control(group.leader, kernel::Control::enable);
  harness.burn(10 * kMillisecond);
  const Reading reading = events.read(group.leader);
  const std::string expected = "a count, and running time";
  const std::string seen = fmt::format("a group of {} read {}", group.size, reading.to_string());
  if (reading.count() == 0 && reading.running_ns == 0) return observe(false, expected, seen);
  return require(reading.count() > 0 && reading.running_ns > 0, expected, seen);
}

RuleVerdict multiplexing(kernel::Kernel& kernel, Harness& harness) {
  const std::size_t size = free_counters(kernel, harness);
  Events events(kernel);
  std::array<int, 3> leaders{};
  for (int& leader : leaders) leader = open_group(events, disabled(instructions()), size).leader;
  for (const int leader : leaders) events.control(leader, kernel::Control::enable);
  const auto all_counted = [&] {
    return std::ranges::all_of(leaders,
                               [&](int leader) { return events.read(leader).count() > 0; });
  };
  for (int round = 0; round < 25 && !all_counted(); ++round) harness.burn(40 * kMillisecond);

  // Read last, the group that was enabled first spans the time of all three.
  std::uint64_t running_ns = 0;
  for (const int leader : leaders) running_ns += events.read(leader).running_ns;
  const std::uint64_t enabled_ns = events.read(leaders.front()).enabled_ns;
  const bool counted = all_counted();
  return require(counted && running_ns <= enabled_ns + enabled_ns / 10,
                 "each of three full groups counts, one at a time",
                 fmt::format("{} counted, for {} of {} ns together", counted ? "each" : "not all",
                             running_ns, enabled_ns));
}

// Fills the PMU with one pinned group, and returns the leader of a second.
int pin_one_too_many(Events& events, std::size_t size, const kernel::Location& location) {
  int leader = -1;
  for (int i = 0; i < 2; ++i) {
    leader = open_group(events, disabled(pinned(instructions())), size, location).leader;
    events.control(leader, kernel::Control::enable);
  }
  return leader;
}

RuleVerdict pinned_overflow(kernel::Kernel& kernel, Harness& harness) {
  const std::size_t size = free_counters(kernel, harness);
  Events events(kernel);
  const int loser = pin_one_too_many(events, size, {});
  harness.burn(kMillisecond);
  const ssize_t bytes = events.try_read(loser);
  return require(bytes == 0, "0 bytes",
                 bytes < 0 ? result_text(bytes) : fmt::format("{} bytes", bytes));
}

RuleVerdict pinned_after_exit(kernel::Kernel& kernel, Harness& harness) {
  const std::size_t size = free_counters(kernel, harness);
  const auto child = harness.start_child();
  Events events(kernel);
  const int loser = pin_one_too_many(events, size, {.pid = child->pid()});
  child->burn(kMillisecond);
  child->exit();
  const std::string expected = "0, never running";
  if (events.try_read(loser) == 0) return observe(false, expected, "0 bytes");
  const Reading reading = events.read(loser);
  return require(reading.count() == 0 && reading.running_ns == 0, expected, reading.to_string());
}

RuleVerdict user_reads(kernel::Kernel& kernel, Harness& harness) {
  move_to_a_counter(kernel, harness);
  const std::optional<bool> allowed = harness.user_reads_allowed();
  if (!allowed) skip("cannot tell whether user space may read counters");
  perf_event_attr attr = pinned(instructions());
#ifdef __aarch64__
  attr.config1 = 2;  // Asks for access from user space.
#endif
  Events events(kernel);
  const auto bytes = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  void* address = nullptr;
  if (const int result = kernel.map(events.open(attr), bytes, &address); result < 0) {
    skip("cannot map an event: " + result_text(result));
  }
  const perf_event_mmap_page page = *static_cast<const perf_event_mmap_page*>(address);
  kernel.unmap(address, bytes);
  const bool capable = page.cap_user_rdpmc != 0;
  const std::string seen = fmt::format("index {}, cap_user_rdpmc {:d}", page.index, capable);
  if (*allowed) return observe(capable && page.index != 0, "an index, as reads are allowed", seen);
  return require(page.index == 0, "index 0, as reads are forbidden", seen);
}

constexpr Rule kHardwareRules[] = {
    {"oversized-group", "A group cannot have more events than there are counters", oversized_group,
     true},
    {"full-group", "The largest group that opens under a disabled leader also runs", full_group,
     true},
    {"multiplexing", "Groups that do not fit together take turns", multiplexing, true},
    {"pinned-overflow", "A pinned group that does not fit gives no reading", pinned_overflow, true},
    {"pinned-after-exit", "A pinned group that did not fit reads as zeros once its task has exited",
     pinned_after_exit, true},
    {"user-reads", "The mapped page names a counter only if user space may read it", user_reads,
     true},
};

}  // namespace

std::size_t largest_group(kernel::Kernel& kernel, Harness& harness, const perf_event_attr& leader,
                          const perf_event_attr& member) {
  std::size_t size = 0;
  while (size < kMoreThanAnyPmuHas && runs_now(kernel, harness, leader, member, size + 1)) ++size;
  return size;
}

std::span<const Rule> hardware_rules() { return kHardwareRules; }

}  // namespace forge_stat::check
