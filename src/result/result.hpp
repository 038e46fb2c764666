#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "result/comparison.hpp"
#include "result/count.hpp"
#include "result/gpu_report.hpp"
#include "result/machine_info.hpp"
#include "result/sched_report.hpp"
#include "result/table.hpp"
#include "result/trace_summary.hpp"

namespace forge_stat::impl {

// The version of --export-json's document.
inline constexpr std::uint64_t kExportSchema = 1;

struct Result {
  std::vector<std::string> command;
  std::vector<std::string> scope;  // The flags that set where and when to count: "-a", "-D 50".
  std::string subject;             // Ends "Performance counter stats for".
  Table table;
  std::vector<std::uint64_t> run_elapsed_ns;
  std::optional<CpuTimes> command_times;
  std::optional<TraceSummary> trace;
  std::optional<SchedReport> sched;
  std::optional<GpuReport> gpu;
  std::optional<Comparison> comparison;
  Diagnostics diagnostics;
  int exit_status = 0;
};

std::string note_lines(std::span<const Diagnostic> diagnostics);

}  // namespace forge_stat::impl
