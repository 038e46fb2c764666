#pragma once

#include <vector>

#include "cli/stat_options.hpp"

namespace forge_stat::impl {

// The flags for sampling beside the counts.
FlagSection trace_flags(StatOptions& options);

}  // namespace forge_stat::impl
