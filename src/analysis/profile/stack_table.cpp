#include "analysis/profile/stack_table.hpp"

#include <algorithm>

namespace forge_stat::analysis {

void StackTable::add(std::int32_t tid, std::span<const CodePlace> frames, std::uint64_t weight) {
  std::vector<Step>& steps = recent_[static_cast<std::uint32_t>(tid) % recent_.size()];
  auto frame = frames.rbegin();
  auto shared = steps.begin();
  while (frame != frames.rend() && shared != steps.end() && shared->place == *frame)
    ++frame, ++shared;
  steps.erase(shared, steps.end());
  std::uint32_t node = steps.empty() ? 0 : steps.back().node;
  for (; frame != frames.rend(); ++frame) {
    node = nodes_.intern({places_->intern(*frame), node});
    steps.push_back({*frame, node});
  }
  if (node >= weights_.size()) weights_.resize(nodes_.size());
  weights_[node].in_run += weight;
  ++samples_.in_run;
}

void StackTable::keep_run() {
  std::vector<std::uint64_t> by_place(places_->size());
  for (std::uint32_t node = 1; node < weights_.size(); ++node) {
    by_place[nodes_[node].value] += weights_[node].in_run;
    weights_[node].kept += weights_[node].in_run;
  }
  auto& run = runs_.emplace_back();
  for (std::uint32_t place = 0; place < by_place.size(); ++place) {
    if (by_place[place] != 0) run.emplace_back(place, by_place[place]);
  }
  samples_.kept += samples_.in_run;
  drop_run();
}

void StackTable::drop_run() {
  for (Weights& weights : weights_) weights.in_run = 0;
  samples_.in_run = 0;
}

void StackTable::fill(std::span<const std::uint32_t> functions, EventProfile& profile) const {
  // The same tree by function, in which the stacks that differ only in their addresses are one.
  Interner calls;
  std::vector<std::uint32_t> call_of{calls.intern({0, kNoParent})};
  std::vector<std::uint64_t> weights;
  for (std::uint32_t node = 1; node < weights_.size(); ++node) {
    call_of.push_back(calls.intern({functions[nodes_[node].value], call_of[nodes_[node].owner]}));
    weights.resize(calls.size());
    weights[call_of.back()] += weights_[node].kept;
  }
  std::vector<std::uint32_t> frames;
  for (std::uint32_t innermost = 1; innermost < weights.size(); ++innermost) {
    if (weights[innermost] == 0) continue;
    frames.clear();
    for (std::uint32_t call = innermost; call != 0; call = calls[call].owner)
      frames.push_back(static_cast<std::uint32_t>(calls[call].value));
    profile.stacks.push_back({{frames.rbegin(), frames.rend()}, weights[innermost]});
    profile.total += weights[innermost];
  }
  profile.samples = samples_.kept;
  for (const auto& run : runs_) {
    std::vector<std::uint64_t>& self = profile.self_by_run.emplace_back();
    for (const auto& [place, weight] : run) {
      if (functions[place] >= self.size()) self.resize(std::size_t{functions[place]} + 1);
      self[functions[place]] += weight;
    }
  }
}

}  // namespace forge_stat::analysis
