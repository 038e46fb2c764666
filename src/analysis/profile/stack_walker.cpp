#include "analysis/profile/stack_walker.hpp"

#include <linux/perf_event.h>

#include "symbols/unwind.hpp"

namespace forge_stat::analysis {

StackWalker::Quality StackWalker::walk(const trace::Record& sample) {
  const CodeMap::Ranges& ranges = map_.ranges_of(sample.pid);
  in_kernel_ = *sample.ip >> 63 != 0;
  frames_.assign(1,
                 in_kernel_ ? map_.find_in_kernel(*sample.ip) : CodeMap::find(ranges, *sample.ip));
  if (sample.in_guest) {
    frames_.front() = {0, CodeMap::kGuest};
    return Quality::absent;
  }
  const Quality chain = sample.call_chain ? follow_chain(sample, ranges) : Quality::absent;
  return chain == Quality::absent && sample.user != nullptr ? unwind(*sample.user, ranges) : chain;
}

// Each mode's part begins with where it was interrupted, and goes on with return addresses. Those
// follow their calls, and may thus lie in the next function.
StackWalker::Quality StackWalker::follow_chain(const trace::Record& sample,
                                               const CodeMap::Ranges& ranges) {
  constexpr std::size_t kKernelsLimit = PERF_MAX_STACK_DEPTH;
  bool kernel = in_kernel_;
  bool interrupted = true;
  std::size_t in_user_mode = 0;
  for (const std::uint64_t entry : *sample.call_chain) {
    if (entry >= PERF_CONTEXT_MAX) {
      if (entry != PERF_CONTEXT_KERNEL && entry != PERF_CONTEXT_USER) break;
      kernel = entry == PERF_CONTEXT_KERNEL;
      interrupted = true;
      continue;
    }
    const bool returns = !std::exchange(interrupted, false);
    // The sample's own address is the better one for that frame, and the skid may cross modes.
    if (kernel && !in_kernel_) continue;
    if (returns || kernel != in_kernel_) {
      const std::uint64_t address = entry - (returns ? 1 : 0);
      const CodePlace place =
          kernel ? map_.find_in_kernel(address) : CodeMap::find(ranges, address);
      // A register that was no frame pointer led here, or an exec has just removed the caller.
      if (place.owner == CodeMap::kUnmapped) break;
      frames_.push_back(place);
    }
    if (!kernel) ++in_user_mode;
  }
  if (in_user_mode == 0) return Quality::absent;
  if (frames_.size() == kKernelsLimit) return Quality::too_deep;
  return in_user_mode > 1 ? Quality::whole : Quality::cut;
}

StackWalker::Quality StackWalker::unwind(const trace::UserState& state,
                                         const CodeMap::Ranges& ranges) {
  constexpr std::size_t kMostFrames = 4096;
  using Step = symbols::Unwinder::Step;
  symbols::Unwinder unwinder(state.mask, state.registers, state.stack);
  if (unwinder.address() == 0) return Quality::absent;
  CodePlace place = CodeMap::find(ranges, unwinder.address());
  if (place.owner == CodeMap::kUnmapped) return Quality::absent;
  if (in_kernel_) frames_.push_back(place);
  for (bool moved = false; frames_.size() < kMostFrames; moved = true) {
    const symbols::FrameRule& rule = symbolizer_.frame_rule(place);
    const Step step = unwinder.step(rule);
    if (step == Step::at_outermost) return Quality::whole;
    place = CodeMap::find(ranges, unwinder.address());
    // The dynamic linker's entry point has no rule that says it is the outermost.
    if (step == Step::stuck || place.owner == CodeMap::kUnmapped)
      return moved && !rule.known ? Quality::whole : Quality::copy_cut;
    frames_.push_back(place);
  }
  return Quality::copy_cut;
}

}  // namespace forge_stat::analysis
