#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "trace/record.hpp"

namespace forge_stat::trace {

// The stretches in which a CPU's events may be missing. LTTng tells only in which packet it
// discarded some, so a `lost` record goes before every event of the stretch, on whatever CPU.
class LttngGaps {
 public:
  explicit LttngGaps(Sink& sink) : sink_(sink) {}

  // From now on. Unless events are known to be lost, it matters only if it overlaps others.
  void open(std::int32_t cpu, std::uint64_t until_ns, bool has_lost) {
    gaps_.push_back({cpu, until_ns, has_lost});
    if (has_lost) tell(cpu, now_);
  }

  // Call it before each event. Returns whether events of that CPU may be missing just before it.
  bool advance(std::int32_t cpu, std::uint64_t time_ns) {
    const bool in_doubt = !gaps_.empty() && tell_all(cpu, time_ns);
    now_ = time_ns;
    return in_doubt;
  }

  // The CPUs whose gaps have ended since this was last cleared.
  std::vector<std::int32_t> ended;

 private:
  struct Gap {
    std::int32_t cpu;
    std::uint64_t until_ns;
    bool told;
  };

  void tell(std::int32_t cpu, std::uint64_t time_ns) {
    sink_.take({.kind = Record::Kind::lost, .cpu = cpu, .time_ns = time_ns});
  }

  bool tell_all(std::int32_t cpu, std::uint64_t time_ns) {
    std::erase_if(gaps_, [&](const Gap& gap) {
      if (gap.until_ns > time_ns) return false;
      if (!gap.told) return true;
      tell(gap.cpu, std::max(now_, gap.until_ns));
      ended.push_back(gap.cpu);
      return true;
    });
    bool own = false;
    for (Gap& gap : gaps_) {
      const bool is_own = gap.cpu == cpu || gap.cpu < 0;
      if (is_own || !gap.told || &gap == &gaps_.front()) tell(gap.cpu, time_ns);
      gap.told = true;
      own = own || is_own;
    }
    return own;
  }

  Sink& sink_;
  std::vector<Gap> gaps_;
  std::uint64_t now_ = 0;
};

}  // namespace forge_stat::trace
