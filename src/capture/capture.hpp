#pragma once

#include <poll.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/fd.hpp"
#include "capture/recorder.hpp"
#include "capture/sampler_set.hpp"
#include "kernel/workload.hpp"
#include "trace/record_stream.hpp"

namespace forge_stat::capture {

struct CaptureOptions {
  std::size_t ring_pages = 0;  // A power of two, or 0 for the default.
  std::optional<std::string> record;
  std::uint64_t record_cap = std::uint64_t{256} << 20;
};

// What a run's samplers were opened on.
struct AttachedTasks {
  std::vector<pid_t> threads;
  std::vector<pid_t> processes;  // Those that the threads belong to.
  bool on_all_cpus = true;
};

// The live source of records: it feeds a sink, and perhaps a file, over one run or several. It has
// no thread of its own, so the caller polls its descriptors and calls drain().
class Capture {
 public:
  // Declares the events to the sink. Their indices are their positions in the plan.
  Capture(const kernel::Machine& machine, const SamplingPlan& plan, trace::Sink& sink);

  // Maps the rings and opens the file. Throws Error.
  void open(const attach::Target& target, const CaptureOptions& options);

  // Unmaps the rings between runs, for another Capture to use the memory. open() undoes this.
  void close_rings() { rings_.clear(); }

  // Opens the samplers for one run. `command` is the workload, if that is the target, and with
  // `on_exec` sampling begins at its exec. Throws Error.
  AttachedTasks attach(const attach::Target& target, const kernel::Workload* command, bool on_exec);
  void start() noexcept;
  void stop() noexcept;

  // Ends the run. If `cut_short`, the kernel stopped following the target before its end.
  // Returns what each sampler counted in this run.
  std::vector<SamplerTotals> detach(bool cut_short);

  void add_descriptors(std::vector<pollfd>& fds) const;
  // Moves the rings' records to the sink and the file.
  void drain();

  // Delivers every record so far, and returns the counts and losses so far.
  trace::TraceFacts catch_up();

  // The same after the last run, with the diagnostics. It also completes the file.
  trace::TraceFacts finish();

  // The diagnostics that are known before anything is sampled.
  [[nodiscard]] Diagnostics diagnostics_so_far() const;
  [[nodiscard]] std::optional<std::string> failure() const;

 private:
  void declare(const Sampler& sampler);
  [[nodiscard]] AttachedTasks attached_tasks(const attach::Target& target) const;
  void deliver(std::string_view records);
  void name_tasks(std::span<const pid_t> processes, std::uint64_t id);
  void map_existing_code(const attach::Target& target, const AttachedTasks& attached);
  void mark(std::uint16_t which, std::uint64_t time_ns);

  [[nodiscard]] trace::TraceFacts::Window window() const;
  [[nodiscard]] std::vector<SamplerTotals> totals() const;
  [[nodiscard]] trace::TraceFacts facts(std::span<const SamplerTotals> totals) const;
  void add_final_diagnostics(trace::TraceFacts& facts) const;
  void diagnose_unexplained_counts(trace::TraceFacts& facts) const;
  void diagnose_missed_periods(trace::TraceFacts& facts) const;

  const kernel::Machine& machine_;
  const SamplingPlan& plan_;
  bool needs_names_;
  trace::RecordStream stream_;
  std::vector<Ring> rings_;
  std::size_t ring_bytes_ = 0;  // Of the largest.
  std::string buffer_;
  std::optional<Recorder> recorder_;
  Fd save_timer_;  // So that a quiet run that is killed has not kept all its samples in the rings.
  Diagnostics diagnostics_;
  std::vector<std::int32_t> kernel_threads_;

  std::optional<SamplerSet> samplers_;
  std::optional<std::uint64_t> sideband_id_;
  std::string marks_;
  std::size_t runs_ = 0;
  std::vector<SamplerTotals> ended_runs_;  // For each sampler, the sum over them.
  std::vector<std::string> unsupported_;

  trace::TraceFacts::Window closed_;  // The windows that have ended.
  std::optional<std::uint64_t> opened_at_;
  const kernel::Workload* opens_at_exec_of_ = nullptr;
};

}  // namespace forge_stat::capture
