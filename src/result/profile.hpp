#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "result/section.hpp"

namespace forge_stat::inline result {

// Within one profile, no two functions have the same name and object.
struct ProfiledFunction {
  std::string name;    // Demangled. "[unknown]" stands for all the unnamed code of its object.
  std::string object;  // A file's path, or a name in brackets, such as "[kernel]".
  std::string file;    // The source file, if known.
  std::uint32_t line = 0;
};

// All the samples that had one call stack.
struct ProfiledStack {
  std::vector<std::uint32_t> frames;  // Positions in Profile::functions, outermost first.
  std::uint64_t weight = 0;           // The sum of the samples' periods.
};

// Weights are in the event's unit, and are summed over all the runs.
struct EventProfile {
  std::string event;
  std::string unit;  // "ns", or empty for a count.
  std::uint64_t total = 0;
  std::uint64_t samples = 0;
  std::vector<ProfiledStack> stacks;  // Each has at least one frame.
  // For each run, each function's own weight. Functions past the end of a list had none.
  std::vector<std::vector<std::uint64_t>> self_by_run;
  std::uint64_t missed = 0;  // At most what lost samples and short tasks leave out of `total`.
};

// Where in the code the sampled events happened.
struct Profile {
  std::vector<ProfiledFunction> functions;
  std::vector<EventProfile> events;
};

// The section of --profile. Flame graphs and comparisons are made from its data.
class ProfileSection : public Section {
 public:
  [[nodiscard]] virtual const Profile& profile() const = 0;
};

// Null if there is none.
inline const Profile* find_profile(const Sections& sections) {
  for (const SectionPtr& section : sections) {
    if (const auto* found = dynamic_cast<const ProfileSection*>(section.get()))
      return &found->profile();
  }
  return nullptr;
}

}  // namespace forge_stat::inline result
