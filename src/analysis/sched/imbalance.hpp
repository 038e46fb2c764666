#pragma once

#include <cstdint>
#include <vector>

namespace forge_stat::analysis {

// Adds up the time during which some CPU was idle while some other had a task waiting behind its
// running one. Whether a CPU was idle is known only afterwards, so this keeps a clock that runs
// only while a CPU is crowded, and takes the union of the idle stretches on that clock.
class Imbalance {
 public:
  void add_cpus(std::size_t cpus) { stretches_.resize(cpus); }

  void set_crowded(bool crowded, std::uint64_t now) {
    advance(now);
    crowded_cpus_ += crowded ? 1 : -1;
  }

  void begin_stretch(int cpu, std::uint64_t now) {
    advance(now);
    stretches_[cpu] = {clock_, 0};
  }

  void stretch_was_idle(int cpu, std::uint64_t now) {
    advance(now);
    const Stretch idle = stretches_[cpu];
    const std::uint64_t added = clock_ - idle.start - idle.counted;
    if (added == 0) return;
    total_ += added;
    for (Stretch& other : stretches_) {
      other.counted = other.start <= idle.start ? other.counted + added : clock_ - other.start;
    }
  }

  [[nodiscard]] std::uint64_t total_ns() const { return total_; }

 private:
  struct Stretch {
    std::uint64_t start = 0;
    std::uint64_t counted = 0;  // How much of it is in the total already, for other CPUs.
  };

  void advance(std::uint64_t now) {
    if (crowded_cpus_ > 0) clock_ += now - advanced_to_;
    advanced_to_ = now;
  }

  std::vector<Stretch> stretches_;
  int crowded_cpus_ = 0;
  std::uint64_t clock_ = 0;
  std::uint64_t advanced_to_ = 0;
  std::uint64_t total_ = 0;
};

}  // namespace forge_stat::analysis
