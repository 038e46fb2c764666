#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/roots.hpp"

namespace forge_stat::kernel {

// The folder of a cgroup, in the hierarchy that perf_event uses. Throws Error if there is none.
std::string cgroup_folder(const Roots& roots, std::string_view name);

// `pattern` itself if it names a cgroup, or else the cgroups whose paths begin with a match of it
// as an extended regular expression. Throws Error if there are none.
std::vector<std::string> match_cgroups(const Roots& roots, std::string_view pattern);

}  // namespace forge_stat::kernel
