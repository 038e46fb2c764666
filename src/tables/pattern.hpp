#pragma once

#include <cstddef>
#include <string_view>

namespace forge_stat::tables {

inline constexpr std::size_t kMaxPatternBytes = 200;
inline constexpr int kMaxPatternDepth = 3;

// Whether an extended regular expression matches all of `text`. Throws Error for a bad one, and
// for one that could take long: past the limits above, or with counts, anchors or backslashes.
bool matches_wholly(std::string_view pattern, std::string_view text);

// Throws what matches_wholly() would for some text.
void check_pattern(std::string_view pattern);

// Whether a table's PMU, such as "uncore_imc" or "hisi_sccl,ddrc", stands for the one that sysfs
// calls `name`, such as "uncore_imc_3" or "hisi_sccl1_ddrc0".
bool pmu_matches(std::string_view table_pmu, std::string_view name);

}  // namespace forge_stat::tables
