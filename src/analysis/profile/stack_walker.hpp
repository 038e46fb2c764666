#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "analysis/profile/symbolizer.hpp"

namespace forge_stat::analysis {

// Finds the places in the code that a sample's stack goes through.
class StackWalker {
 public:
  // What became of the stack's part in user mode.
  enum class Quality : std::uint8_t { absent, whole, cut, too_deep, copy_cut };

  StackWalker(const CodeMap& map, Symbolizer& symbolizer) : map_(map), symbolizer_(symbolizer) {}

  Quality walk(const trace::Record& sample);
  // Innermost first. There is at least one.
  [[nodiscard]] std::span<const CodePlace> frames() const { return frames_; }

 private:
  Quality follow_chain(const trace::Record& sample, const CodeMap::Ranges& ranges);
  Quality unwind(const trace::UserState& state, const CodeMap::Ranges& ranges);

  const CodeMap& map_;
  Symbolizer& symbolizer_;
  std::vector<CodePlace> frames_;
  bool in_kernel_ = false;  // Where the sample was taken.
};

}  // namespace forge_stat::analysis
