#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "attach/target.hpp"
#include "attach/warm_events.hpp"
#include "events/event.hpp"
#include "kernel/machine.hpp"
#include "result/diagnostic.hpp"

namespace forge_stat::attach {

// Where an event's value comes from.
enum class Source : std::uint8_t {
  kernel,
  tool,
  rusage,  // For context switches, when we may count only user mode and would get 0.
  none,
};

struct PlannedEvent {
  events::Event event;          // With the changes that fallbacks made to its name and encodings.
  std::size_t typed_group = 0;  // The position of its group among those typed.
  Source source = Source::none;
  std::string reason;          // Why there is no source.
  bool refused = false;        // The kernel event was refused for lack of permission.
  std::size_t pass = 0;        // Under --no-multiplex, the pass that counts it, from 1.
  bool in_other_pass = false;  // It has no source here because another pass counts it.
};

struct ProbedEvents {
  WarmEvents warm;
  std::vector<PlannedEvent> events;  // In the order typed.
  Diagnostics diagnostics;
  std::size_t core_types = 1;  // More than 1 on a hybrid CPU.
  std::size_t locations = 1;   // How many threads or CPUs, for the advice when descriptors run out.
};

// Whether a breakpoint at this address could not fire in any program.
bool is_never_mapped(std::uint64_t address);

// Opens each event alone, to learn whether it works for this target and which fallbacks it needs.
// An event that does not work has no source, and a reason. Throws Error for a bad filter.
ProbedEvents probe(const kernel::Machine& machine, std::vector<events::EventGroup> typed,
                   const Target& target, std::size_t core_types = 1, std::size_t locations = 1);

}  // namespace forge_stat::attach
