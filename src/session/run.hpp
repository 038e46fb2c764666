#pragma once

#include <functional>
#include <optional>
#include <span>

#include "kernel/executable.hpp"
#include "kernel/process_state.hpp"
#include "session/control_channel.hpp"
#include "session/observer.hpp"
#include "session/spec.hpp"

namespace forge_stat::session {

struct RunContext {
  const kernel::Machine& machine;
  const WindowOptions& window;
  const attach::Target& target;
  const std::optional<kernel::Executable>& program;
  kernel::ProcessState& process;
  // The first is started last and stopped first, so that it sees none of the others' work.
  std::span<Instrument* const> instruments;
  bool uses_kernel_events;  // Then a setuid exec, which ends them, must be noticed.
  bool measures_memory;
  ControlChannel* control;  // May be null.
  RunObserver& observer;
  std::function<void(Interval&)> on_interval;
};

// Measures from the start of the command, or from now, until it or the target ends, the time is up,
// or we are interrupted.
RunOutcome run_once(const RunContext& context);

// Runs a shell command without counting it. Only the status and the signal of the outcome are set.
RunOutcome run_hook(const std::string& command, kernel::ProcessState& process);

}  // namespace forge_stat::session
