#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cli/control_channel.hpp"
#include "cli/live_trace.hpp"
#include "cli/output.hpp"
#include "cli/stat_options.hpp"
#include "count/plan.hpp"
#include "kernel/executable.hpp"
#include "kernel/process_state.hpp"

namespace forge_stat::impl {

// Whatever takes part in a run beside the counters. Any of it may be absent.
struct Attendants {
  ControlChannel* control = nullptr;
  Output* output = nullptr;
  LiveTrace* trace = nullptr;
  std::function<void(Table& table, std::uint64_t time_ns)> on_interval;
};

struct RunContext {
  const Machine& machine;
  const StatOptions& options;
  const Plan& plan;
  const Target& target;
  const std::optional<Executable>& program;
  ProcessState& process;
  const Attendants& attendants;
};

struct RunOutcome {
  Table table;
  std::optional<CpuTimes> command_times;
  Diagnostics diagnostics;
  int status = 0;
  int interrupted_by = 0;  // The signal that asked us to stop, if any.
  bool timed_out = false;  // --timeout or --interval-count ended the command that was counted.

  [[nodiscard]] bool broke_off() const { return status != 0 || interrupted_by != 0; }
};

// Counts from the start of the command, or from now, until it or the target ends, the time is up,
// or we are interrupted.
RunOutcome run_once(const RunContext& context);

// Runs a shell command without counting it. Only the status and the signal of the outcome are set.
RunOutcome run_hook(const std::string& command, ProcessState& process);

}  // namespace forge_stat::impl
