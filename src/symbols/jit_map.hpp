#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace forge_stat::symbols {

// Names code from the file that a JIT compiler writes for perf, whose lines are "START SIZE NAME".
// The addresses ascend, and one that no line covers gets an empty name. Gives nothing unless the
// file was in use between these times on the wall clock: another is from a namesake of the process.
std::optional<std::vector<std::string>> names_in_jit_map(const std::string& path,
                                                         std::span<const std::uint64_t> addresses,
                                                         std::uint64_t from_ns,
                                                         std::uint64_t to_ns);

}  // namespace forge_stat::symbols
