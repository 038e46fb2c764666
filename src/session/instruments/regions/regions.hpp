#pragma once

#include <memory>

#include "session/instruments/regions/region_plan.hpp"
#include "session/spec.hpp"

namespace forge_stat::session {

// The marked regions of one run. It must come last, because it changes the table of the counters.
// For as long as it lives, commands that are started find it through their environment.
std::unique_ptr<Instrument> region_instrument(const Spec& spec, const Roots& roots,
                                              const RegionPlan& plan);

}  // namespace forge_stat::session
