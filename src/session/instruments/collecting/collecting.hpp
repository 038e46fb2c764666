#pragma once

#include <memory>
#include <string>

#include "collect/collector.hpp"
#include "session/instrument.hpp"

namespace forge_stat::session {

// Gives --sched and --syscalls from the BPF collector. Its sections take the place of any that an
// earlier instrument gave under the same keys. Throws Error, whose message says why BPF cannot be
// used.
std::unique_ptr<Instrument> collecting_instrument(const Roots& roots, const attach::Target& target,
                                                  collect::CollectorOptions options);

// Measures nothing, and only says under -v why the collector is not used.
std::unique_ptr<Instrument> unused_collector(std::string reason);

}  // namespace forge_stat::session
