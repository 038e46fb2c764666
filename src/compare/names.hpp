#pragma once

#include "compare/series.hpp"

namespace forge_stat::compare {

// Under --per-comm, a name that none of a command's processes had counted a true 0. This gives each
// of the two such a series for the names that only the other has.
void match_names(Measurements& one, Measurements& other);

}  // namespace forge_stat::compare
