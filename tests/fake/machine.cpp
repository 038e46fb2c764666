#include "fake/machine.hpp"

#include <numeric>
#include <utility>

namespace forge_stat::fake {

Pmu msr_pmu(std::uint32_t type) { return {.kind = Pmu::Kind::msr, .type = type, .counters = 0}; }

Pmu uncore_pmu(std::uint32_t type, CpuSet cpumask, int counters) {
  return {
      .kind = Pmu::Kind::uncore, .type = type, .cpus = std::move(cpumask), .counters = counters};
}

Machine machine_without_pmu() { return {.pmus = {msr_pmu()}}; }

Machine x86_machine(int counters) {
  const Pmu core{
      .counters = counters, .cycle_counter = true, .max_precise_ip = 2, .user_reads = true};
  return {.pmus = {core, msr_pmu()}};
}

Machine arm_machine() {
  const Pmu core{.type = kArmType,
                 .counters = 6,
                 .cycle_counter = true,
                 .validates_disabled = false,
                 .cache_events = false};
  return {.pmus = {core}};
}

Machine hybrid_machine() {
  const Pmu big{.type = kBigCoreType, .cpus = CpuSet({0, 1}), .counters = 8, .cycle_counter = true};
  const Pmu small{
      .type = kSmallCoreType, .cpus = CpuSet({2, 3}), .counters = 6, .cycle_counter = true};
  return {.pmus = {big, small, msr_pmu()}};
}

Machine two_socket_machine() {
  Machine machine = x86_machine();
  for (std::uint32_t i = 0; i < 4; ++i) {
    machine.pmus.push_back(uncore_pmu(kUncoreType + i, CpuSet({0, 2})));
  }
  return machine;
}

Machine large_machine() {
  std::vector<int> cpus(32);
  std::iota(cpus.begin(), cpus.end(), 0);
  Machine machine = x86_machine();
  machine.cpus = CpuSet(std::move(cpus));
  machine.offline = CpuSet(std::vector{5});
  return machine;
}

}  // namespace forge_stat::fake
