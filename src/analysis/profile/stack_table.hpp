#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "analysis/profile/code_map.hpp"
#include "result/profile.hpp"

namespace forge_stat::analysis {

// The weights of one event's call stacks. They form a tree, so a sample with a known stack takes no
// memory. A run's weights are held apart until it is known whether that run counts.
class StackTable {
 public:
  // `places` numbers the places of all the events.
  explicit StackTable(Interner& places) : places_(&places) { nodes_.intern({0, kNoParent}); }

  // The frames are innermost first.
  void add(std::int32_t tid, std::span<const CodePlace> frames, std::uint64_t weight);
  void keep_run();
  void drop_run();

  // Fills in the weights of the runs that were kept, given the function of each place.
  void fill(std::span<const std::uint32_t> functions, EventProfile& profile) const;

 private:
  static constexpr std::uint32_t kNoParent = UINT32_MAX;

  struct Weights {
    std::uint64_t kept = 0;
    std::uint64_t in_run = 0;
  };
  struct Step {
    CodePlace place;
    std::uint32_t node;
  };

  Interner* places_;
  Interner nodes_;  // The value is a place, and the owner the caller's node. The first is the root.
  std::vector<Weights> weights_;
  Weights samples_;
  // For each run, the places in which samples were taken, with their weights.
  std::vector<std::vector<std::pair<std::uint32_t, std::uint64_t>>> runs_;
  // A thread's stack mostly begins as its last one did, which saves looking those frames up.
  std::array<std::vector<Step>, 64> recent_;
};

}  // namespace forge_stat::analysis
