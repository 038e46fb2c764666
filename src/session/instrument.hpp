#pragma once

#include <poll.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/analyser.hpp"
#include "base/flag.hpp"
#include "count/plan.hpp"
#include "kernel/workload.hpp"
#include "result/result.hpp"

namespace forge_stat::session {

struct EventOptions;
struct Spec;

// A run that is about to begin. Its command, if it has one, waits just short of its exec.
struct RunStart {
  const attach::Target& target;
  const kernel::Workload* command;
  bool on_exec;  // The first window opens at the command's exec.
};

// One interval of -I, which each instrument adds its part to.
struct Interval {
  std::uint64_t from_ns = 0;  // On the monotonic clock.
  std::uint64_t to_ns = 0;
  std::uint64_t time_ns = 0;     // Its end, from the start of the run.
  std::vector<pid_t> cut_short;  // The tasks that the kernel has stopped following.
  Table table;
  std::string text;   // Lines to print under the table.
  Sections sections;  // The figures of this interval alone. Their text follows those lines.
};

// What came of one run.
struct RunOutcome {
  Table table;
  std::optional<CpuTimes> command_times;
  Diagnostics diagnostics;
  int status = 0;
  int interrupted_by = 0;  // The signal that asked us to stop, if any.
  bool timed_out = false;  // --timeout or --interval-count ended the command that was counted.
  std::vector<pid_t> cut_short;  // As in Interval.
  RegionSlices region_slices{};

  [[nodiscard]] bool broke_off() const { return status != 0 || interrupted_by != 0; }
};

// Anything that measures a run. The functions are called in the order that they stand in.
class Instrument {
 public:
  Instrument() = default;
  Instrument(const Instrument&) = delete;
  Instrument& operator=(const Instrument&) = delete;
  virtual ~Instrument() = default;

  // Before the first run. Only open() may create a file.
  [[nodiscard]] virtual std::string explain() const { return ""; }
  [[nodiscard]] virtual Diagnostics diagnose_in_advance() const { return {}; }
  virtual void open(const attach::Target& /*target*/) {}

  // For each run. An Error from attach() keeps the command from starting.
  virtual void attach(const RunStart& run) = 0;
  // A run may have several windows, or none, and either call may come twice in a row.
  virtual void start() = 0;
  virtual void stop() = 0;
  // The loop waits on these, and calls on_ready() when any of them is ready.
  virtual void add_descriptors(std::vector<pollfd>& /*fds*/) const {}
  virtual void on_ready() {}
  // For a source that must be read now and then, because it forgets tasks that exit.
  [[nodiscard]] virtual bool needs_polling() const { return false; }
  virtual void poll() {}
  // Takes a reading, as close as can be to the end of an interval or of the run.
  virtual void read() {}
  virtual void add_to(Interval& /*interval*/) {}
  // After the last read(), but before the last interval.
  virtual void detach(RunOutcome& outcome) = 0;

  // After the last run. A failure is reported after the result, with status 125.
  virtual void finish(Result& /*result*/) {}
  [[nodiscard]] virtual std::optional<std::string> failure() const { return std::nullopt; }
  virtual Diagnostics write_files(const analysis::FileContext& /*context*/) { return {}; }
};

// What the user asks of one instrument. Each is made by a function that instruments.def lists.
class InstrumentRequest {
 public:
  virtual ~InstrumentRequest() = default;

  // Their actions write into this object, and may add to `events`.
  virtual FlagSection flags(EventOptions& events) = 0;
  [[nodiscard]] virtual bool wanted(const Spec& spec) const = 0;
  // Throws Error for flags that make no sense together.
  virtual void check(const Spec& /*spec*/) const {}
  [[nodiscard]] virtual std::vector<FileUse> files() const { return {}; }
  // Whether it needs each call of each marked region, and not only their sums.
  [[nodiscard]] virtual bool draws_regions() const { return false; }
  // One instrument serves all the runs. `counted` is the plan of the counters.
  [[nodiscard]] virtual std::unique_ptr<Instrument> make(const Spec& spec,
                                                         const kernel::Machine& machine,
                                                         const attach::Target& target,
                                                         const count::Plan& counted) const = 0;
  // For a request that may take several instruments.
  virtual void add_instruments(const Spec& spec, const kernel::Machine& machine,
                               const attach::Target& target, const count::Plan& counted,
                               std::vector<std::unique_ptr<Instrument>>& instruments) const {
    instruments.push_back(make(spec, machine, target, counted));
  }
};

using InstrumentRequests = std::vector<std::unique_ptr<InstrumentRequest>>;

// One for each instrument that there is, beside the counters, which every run has.
InstrumentRequests instrument_requests();

}  // namespace forge_stat::session
