// Prints how many instructions, user and kernel, it takes to read hardware counters and to count an
// empty region. It needs a PMU with five free counters that user space may read.

#include <algorithm>
#include <cstdio>

#include "base/format.hpp"
#include "base/write.hpp"
#include "contestants.hpp"

namespace forge_stat {
namespace {

NamedAttr hardware_event(const char* name, std::uint64_t config) {
  return {name, {.type = PERF_TYPE_HARDWARE, .size = sizeof(perf_event_attr), .config = config}};
}

NamedAttr instructions() { return hardware_event("instructions", PERF_COUNT_HW_INSTRUCTIONS); }

// The least of several rounds is one that no interrupt fell into.
template <typename Action>
std::uint64_t instructions_in(int calls, const Action& action) {
  constexpr int kRounds = 50;
  Bare meter(Setup({instructions()}));
  meter.start();
  std::uint64_t least = UINT64_MAX;
  for (int round = 0; round < kRounds; ++round) {
    const std::uint64_t before = meter.read().front();
    for (int left = calls; left > 0; --left) {
      asm volatile("" : "+r"(left));  // Keeps the loop the same, whatever is in it.
      action();
    }
    least = std::min(least, meter.read().front() - before);
  }
  return least;
}

// The loop and the meter's own reads are taken off.
template <typename Action>
long instructions_per_call(const Action& action) {
  constexpr int kCalls = 20;
  const std::uint64_t with = instructions_in(kCalls, action);
  const std::uint64_t without = instructions_in(kCalls, [] {});
  return static_cast<long>(with - without + kCalls / 2) / kCalls;
}

struct Costs {
  long read = 0;
  long region = 0;
};

template <typename Contestant>
Costs costs_of(Contestant counters) {
  Costs costs;
  costs.region = instructions_per_call([&] {
    counters.start();
    counters.stop();
  });
  counters.start();
  costs.read = instructions_per_call([&] { counters.read(); });
  if constexpr (std::is_same_v<Contestant, Ours>) require_counted(counters.read());
  return costs;
}

Ours in_user_space(const Setup& setup) {
  Ours counters(setup);
  if (!counters.reads_in_user_space()) throw Error("user space may not read the counters here");
  return counters;
}

void print_costs(const NamedAttrs& events) {
  const Setup setup(events);
  const Costs user = costs_of(in_user_space(setup));
  const Costs kernel = costs_of(Ours(setup, {.user_space_reads = false}));
  const Costs bare = costs_of(Bare(setup));
  const auto print = [&](const char* what, long Costs::* cost) {
    write_all(STDOUT_FILENO, fmt::format("  {:<24} {:>12} {:>12} {:>12}\n",
                                         fmt::format("{} of {}", what, events.size()), user.*cost,
                                         kernel.*cost, bare.*cost));
  };
  print("read", &Costs::read);
  print("empty region", &Costs::region);
}

void print_table() {
  const NamedAttr cycles = hardware_event("cycles", PERF_COUNT_HW_CPU_CYCLES);
  write_all(STDOUT_FILENO, fmt::format("  {:<24} {:>12} {:>12} {:>12}\n", "", "user space",
                                       "system calls", "bare calls"));
  print_costs({instructions()});
  print_costs({cycles, instructions(), cycles, instructions()});
}

}  // namespace
}  // namespace forge_stat

int main() {
  try {
    forge_stat::print_table();
  } catch (const forge_stat::Error& error) {
    std::fprintf(stderr, "read_cost: %s\n", error.what());
    return 1;
  }
}
