#pragma once

#include "metrics/binding.hpp"
#include "session/spec.hpp"

namespace forge_stat::session {

struct EventSelection : metrics::Bindings {
  std::size_t core_types = 1;
};

// Everything that the spec asks to count, in the order of the rows.
EventSelection select_events(const Spec& spec, const attach::Target& target,
                             const kernel::Machine& machine);

}  // namespace forge_stat::session
