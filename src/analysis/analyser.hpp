#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/focus.hpp"
#include "base/cpu_set.hpp"
#include "base/flag.hpp"
#include "result/region_rows.hpp"
#include "result/section.hpp"
#include "result/table.hpp"
#include "trace/facts.hpp"
#include "trace/record.hpp"

namespace forge_stat::analysis {

// Ends the name of an event's second copy, which is sampled on every CPU. Recordings keep it.
inline constexpr std::string_view kEverywhere = ":everywhere";

// What analysers need a live run to sample.
struct NeededEvents {
  std::vector<std::string> on_target;  // Sampled as if --trace had named them.
  // Those of them that also get a copy, if the target is less than the whole machine.
  std::vector<std::string> also_everywhere;
  // Tracepoints to sample on every CPU. Those that the kernel lacks are left out.
  std::vector<std::string> on_every_cpu;
  // Sampled on every CPU if the kernel has them all, and none of `on_every_cpu` with that prefix.
  struct Fallback {
    std::string for_prefix;
    std::vector<std::string> events;
  };
  std::vector<Fallback> fallbacks;
  // One of those. If it does not open, the run takes PERF_RECORD_SWITCH on the target instead.
  std::string switch_tracepoint;
  // Lists of events to sample on the target with their call stacks. With `stack_bytes`, each sample
  // copies that much of the user stack, rather than following its frame pointers.
  std::vector<std::string> profiled;
  std::uint32_t stack_bytes = 0;
};

// Why no tracepoint whose name has this prefix is sampled on every CPU. Nothing if one is.
using WhyAbsent = std::function<std::optional<std::string>(std::string_view prefix)>;

// One interval of -I. Every record up to its end has been taken.
struct TraceInterval {
  const trace::TraceFacts& facts;
  const Table& counts;
  std::uint64_t from_ns;  // On the records' clock.
  std::uint64_t to_ns;
  std::uint64_t time_ns;  // Its end, from the start of the run.
  const Focus& focus;
  Sections& sections;  // For an analyser to add the figures of this interval to.
};

struct TraceEnd {
  const trace::TraceFacts& facts;
  const Focus& focus;
  const Sections& earlier;  // Those of the analysers that have finished already.
  Diagnostics& diagnostics;
  std::optional<std::uint64_t>& window_ns;  // How long the trace is, if known. The summary sets it.
};

// What a file that an analyser writes may show beside its own data.
struct FileContext {
  std::string title;
  std::function<std::string()> counts_text;
  const Diagnostics& diagnostics;
  // A recording has neither.
  const Table* counts = nullptr;
  const RegionSlices* regions = nullptr;
};

// Takes the records of a trace, live or from a file, and gives a section of the report.
class Analyser : public trace::Sink {
 public:
  // Before a live run. The CPUs are those that are sampled, even if nothing happens on them.
  virtual void add_needed_events(NeededEvents& /*events*/) const {}
  virtual void diagnose_absent(const WhyAbsent& /*why*/, Diagnostics& /*diagnostics*/) const {}
  virtual void expect_cpus(const CpuSet& /*cpus*/) {}
  // Between two runs, and after a last run that is left out of the counts.
  virtual void next_run() {}
  virtual void drop_last_run() {}
  virtual void expect_intervals() {}

  // Throws Error if a field or an event that the user named has not been declared.
  virtual void require_all_found() const {}
  // Lines to print under the interval's counts.
  virtual std::string interval(const TraceInterval& /*interval*/) { return ""; }

  // Called once. Null if there is no report, which a diagnostic should explain.
  virtual SectionPtr finish(const TraceEnd& end) = 0;
  // After a finish() that gave a section: another, for a report that has two keys in the export.
  [[nodiscard]] virtual SectionPtr appendix() const { return nullptr; }
  [[nodiscard]] virtual bool shows_pids() const { return false; }
  // Called last, once the reports are printed. Throws Error.
  virtual Diagnostics write_file(const FileContext& /*context*/) { return {}; }
};

using Analysers = std::vector<std::unique_ptr<Analyser>>;

// For declare(): an event that is sampled twice must be taken only once. The later one stays: in a
// live run and in its recording, that is the one which covers every CPU.
template <typename Known>
void forget_duplicates(std::vector<Known>& known, std::string_view name) {
  for (Known& earlier : known) {
    if (earlier.event != nullptr && earlier.event->is(name)) earlier = {};
  }
}

// What the user asks of one analyser. Each is made by a function that analysers.def lists.
class AnalyserRequest {
 public:
  virtual ~AnalyserRequest() = default;

  [[nodiscard]] virtual std::string_view name() const = 0;
  // Their actions write into this object.
  virtual std::vector<Flag> flags() = 0;
  [[nodiscard]] virtual bool wanted() const = 0;
  // Throws Error for flags that make no sense together. `has_events` is false for a live run
  // without --trace.
  virtual void check(bool /*has_events*/) const {}

  // An analyser that writes a file prints no section.
  [[nodiscard]] virtual std::optional<FileUse> file() const { return std::nullopt; }
  // Whether it builds on another, which must be registered before it.
  [[nodiscard]] virtual bool uses(std::string_view /*name*/) const { return false; }
  // `used_by` names the analyser that needs this one, if the user did not ask for it.
  [[nodiscard]] virtual std::unique_ptr<Analyser> make(std::string_view used_by,
                                                       const Analysers& earlier) const = 0;
};

// The request of an analyser whose only option is --NAME. `Made` is constructed from `used_by`.
template <typename Made>
class SingleFlagRequest final : public AnalyserRequest {
 public:
  SingleFlagRequest(std::string_view name, std::string_view help)
      : flag_{name, 0, "", help, set(wanted_), kOurs} {}

  [[nodiscard]] std::string_view name() const override { return flag_.name; }
  std::vector<Flag> flags() override { return {flag_}; }
  [[nodiscard]] bool wanted() const override { return wanted_; }
  [[nodiscard]] std::unique_ptr<Analyser> make(std::string_view used_by,
                                               const Analysers&) const override {
    return std::make_unique<Made>(used_by);
  }

 private:
  bool wanted_ = false;
  Flag flag_;
};

using AnalyserRequests = std::vector<std::unique_ptr<AnalyserRequest>>;

// One for each analyser that there is, in the order of their flags and sections.
AnalyserRequests analyser_requests();

}  // namespace forge_stat::analysis
