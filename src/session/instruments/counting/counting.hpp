#pragma once

#include <memory>

#include "session/spec.hpp"

namespace forge_stat::impl {

// The counters of one plan, for one run.
std::unique_ptr<Instrument> counting_instrument(const Spec& spec, const Machine& machine,
                                                const Plan& plan);

}  // namespace forge_stat::impl
