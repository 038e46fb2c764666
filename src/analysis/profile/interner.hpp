#pragma once

#include <cstdint>
#include <vector>

namespace forge_stat::analysis {

// Numbers pairs densely, from 0, in the order that they first come.
class Interner {
 public:
  struct Pair {
    std::uint64_t value;
    std::uint32_t owner;

    bool operator==(const Pair&) const = default;
  };

  std::uint32_t intern(Pair pair) {
    std::uint32_t& slot = slot_of(pair);
    if (slot != 0) return slot - 1;
    pairs_.push_back(pair);
    slot = size();
    if (pairs_.size() * 2 > slots_.size()) grow();
    return size() - 1;
  }

  [[nodiscard]] const Pair& operator[](std::uint32_t number) const { return pairs_[number]; }
  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(pairs_.size()); }

 private:
  std::uint32_t& slot_of(Pair pair) {
    const std::uint64_t hash =
        (pair.value + pair.owner * 0xc2b2ae3d27d4eb4fU) * 0x9e3779b97f4a7c15U;
    for (std::uint64_t at = hash >> shift_;; at = (at + 1) & (slots_.size() - 1)) {
      if (slots_[at] == 0 || pairs_[slots_[at] - 1] == pair) return slots_[at];
    }
  }

  void grow() {
    slots_.assign(slots_.size() * 2, 0);
    --shift_;
    for (std::uint32_t number = 0; number < size(); ++number) slot_of(pairs_[number]) = number + 1;
  }

  std::vector<Pair> pairs_;
  std::vector<std::uint32_t> slots_ = std::vector<std::uint32_t>(16);  // A number plus 1, or 0.
  unsigned shift_ = 60;
};

}  // namespace forge_stat::analysis
