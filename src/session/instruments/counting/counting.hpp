#pragma once

#include <memory>

#include "session/spec.hpp"

namespace forge_stat::session {

// The counters of one plan, for one run.
std::unique_ptr<Instrument> counting_instrument(const Spec& spec, const kernel::Machine& machine,
                                                const count::Plan& plan);

}  // namespace forge_stat::session
