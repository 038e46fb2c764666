#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/profile/code_map.hpp"
#include "result/profile.hpp"
#include "symbols/elf_reader.hpp"
#include "symbols/kernel_symbols.hpp"
#include "trace/facts.hpp"

namespace forge_stat::analysis {

inline constexpr std::string_view kUnknownFunction = "[unknown]";

// Tells what is at the places in the code. It reads a file only once it has made sure that this is
// the file that was mapped.
class Symbolizer {
 public:
  Symbolizer(const CodeMap& map, symbols::DebugFileOptions options)
      : map_(map), reader_(std::move(options)) {}

  void prepare_to_unwind() { reader_.start(); }
  // It lasts until the next call.
  const symbols::FrameRule& frame_rule(CodePlace place);

  // Adds the functions, and returns the position of each place's. `last_ns` is the trace's end.
  std::vector<std::uint32_t> name(const Interner& places, const trace::TraceFacts& facts,
                                  std::uint64_t last_ns, std::vector<ProfiledFunction>& functions);
  // These come after that. `chosen` are positions in `functions`, the most important first.
  void add_sources(std::span<const std::uint32_t> chosen, std::vector<ProfiledFunction>& functions);
  void explain_gaps(std::span<const std::uint32_t> chosen,
                    std::span<const ProfiledFunction> functions, Diagnostics& diagnostics) const;

 private:
  struct Found {
    std::vector<std::string> names;  // May be empty if none has a name.
    symbols::Gap gap;                // Of those that have no name.
  };
  struct Origin {
    CodePlace place;  // One in the function.
    symbols::Gap gap;
  };

  symbols::CodeFile find_file(const CodeObject& object) const;
  Found names_in(std::uint32_t object, std::span<const std::uint64_t> offsets);
  Found names_in_kernel(const CodeObject& object, std::span<const std::uint64_t> addresses);
  bool ran_on_this_kernel();
  [[nodiscard]] std::uint64_t wall_time(std::uint64_t time_ns) const;

  const CodeMap& map_;
  symbols::ElfReader reader_;
  std::map<std::uint32_t, symbols::CodeFile> files_;
  Interner unwound_;
  std::vector<symbols::FrameRule> rules_;  // For each of those.

  const trace::TraceFacts* facts_ = nullptr;  // Not yet known while stacks are unwound.
  std::uint64_t end_ns_ = 0;                  // Of the trace, on its clock and on the wall clock.
  std::uint64_t end_wall_ns_ = 0;
  std::vector<symbols::KernelPart> kernel_parts_;
  std::optional<symbols::KernelSymbols> kernel_symbols_;
  std::vector<Origin> origins_;  // For each function.
};

}  // namespace forge_stat::analysis
