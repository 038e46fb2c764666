#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "check/harness.hpp"
#include "kernel/machine.hpp"

namespace forge_stat::impl::check {

// One thing that a machine is, or lets this user do.
struct Fact {
  std::string id;                 // Stable, like a rule's.
  std::optional<bool> available;  // Nothing for a fact that only describes.
  std::string detail;
  std::string remedy;                 // For what is not available.
  std::optional<std::int64_t> value;  // The number in `detail`, for scripts.
};

// Whatever can be tried is tried, on the calling thread, rather than inferred from settings.
std::vector<Fact> survey(const Machine& machine, Harness& harness);

}  // namespace forge_stat::impl::check
