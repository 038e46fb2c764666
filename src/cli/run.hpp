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

// What all the runs of one invocation share.
struct RunContext {
  const Machine& machine;
  const StatOptions& options;
  const Plan& plan;
  const Target& target;
  const std::optional<Executable>& program;
  ProcessState& process;
  std::optional<ControlChannel>& control;
  Output& output;
  std::function<void(Table& table, std::uint64_t time_ns)> on_interval;
  LiveTrace* trace = nullptr;
};

struct RunOutcome {
  Table table;
  std::optional<CpuTimes> command_times;
  std::vector<Note> notes;
  int status = 0;
  int interrupted_by = 0;  // The signal that asked us to stop, if any.
};

// Counts from the start of the command, or from now, until it or the target ends, the time is up,
// or we are interrupted.
RunOutcome run_once(const RunContext& context);

// Runs a shell command without counting it. Only the status and the signal of the outcome are set.
RunOutcome run_hook(const std::string& command, ProcessState& process);

}  // namespace forge_stat::impl
