#pragma once

#include <array>
#include <map>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "analysis/analyser.hpp"
#include "analysis/sched/sched_model.hpp"
#include "analysis/sched/sched_report.hpp"
#include "base/cpu_set.hpp"
#include "report/timeline/timeline_writer.hpp"
#include "trace/facts.hpp"
#include "trace/record.hpp"

namespace forge_stat::analysis {

// The tracepoints that a live run opens on every CPU.
inline constexpr std::array kSchedEvents{"sched:sched_switch", "sched:sched_waking",
                                         "sched:sched_wakeup_new", "sched:sched_migrate_task",
                                         "sched:sched_process_fork"};

// Turns records into the model's events, and the model into a report.
class SchedAnalyser final : public Analyser {
 public:
  // AnalyserRequest::make explains `used_by`.
  explicit SchedAnalyser(std::string_view used_by = "") : used_by_(used_by) {}

  [[nodiscard]] bool needs_order() const override { return true; }
  bool declare(const trace::EventType& event) override;
  void take(const trace::Record& record) override;

  void add_needed_events(NeededEvents& events) const override;
  void diagnose_absent(const WhyAbsent& why, Diagnostics& diagnostics) const override;
  void expect_cpus(const CpuSet& cpus) override;
  void expect_intervals() override;
  std::string interval(const TraceInterval& interval) override;
  SectionPtr finish(const TraceEnd& end) override;
  [[nodiscard]] bool shows_pids() const override { return true; }

  // Call it once, at the end. Nothing, with a diagnostic, if the trace has no switches.
  std::optional<SchedReport> report(const trace::TraceFacts& facts, const Focus& focus,
                                    Diagnostics& diagnostics);

  [[nodiscard]] report::TaskName name_of(const SchedTask* task) const;
  [[nodiscard]] std::vector<bool> in_focus(const Focus& focus) const;  // By SchedTask::index.
  [[nodiscard]] const Lineage& lineage() const { return lineage_; }
  [[nodiscard]] const SchedModel& model() const { return model_; }
  [[nodiscard]] bool tells_sleeps() const { return has_switch_event_ && saw_switch_; }

  // For a timeline, before any record.
  void observe(SchedFeed& feed);
  // The task that a sample was taken in, as the feed numbers it.
  report::TaskIndex drawn_task_of(const trace::Record& sample);

 private:
  enum class Meaning : std::uint8_t { none, switch_tasks, waking, wakeup, migrate, fork };

  // An event's fields, in the order that the table in declare() lists them.
  struct Known {
    Meaning meaning = Meaning::none;
    const trace::EventType* event = nullptr;
    std::array<const trace::Field*, 7> fields{};
  };

  // Enough of a CPU's last sample to tell that the next one is the same, written twice.
  struct Fingerprint {
    const trace::EventType* event = nullptr;
    std::uint64_t time_ns = 0;
    std::int32_t first = 0;
    std::int32_t second = 0;

    bool operator==(const Fingerprint&) const = default;
  };

  // Gives a report its tasks and its migrations.
  class RowMaker {
   public:
    RowMaker(const SchedAnalyser& analyser, SchedReport& report);
    void add(const SchedTask& task, const SchedFigures& figures, Holders holders);
    void finish();

   private:
    std::size_t name_index(const SchedTask* holder);

    const SchedAnalyser& analyser_;
    SchedReport& report_;
    std::vector<std::uint32_t> named_at_;  // By SchedTask::index.
    std::map<std::pair<int, int>, std::uint64_t> moves_;
  };

  void take_other(const trace::Record& record);
  void take_switch_record(const trace::Record& record);
  void take_switch(const Known& known, const trace::Record& sample, std::int32_t prev_tid,
                   std::int32_t next_tid);
  void identify(SchedTask& task, const trace::Record& sample);
  void choose_observed_model();
  [[gnu::noinline]] void draw_switch(const Known& known, const trace::Record& sample,
                                     SchedTask* prev, TaskState leaves_as, SchedTask* next);
  [[gnu::noinline]] void draw_wakeup(const trace::Record& sample, SchedTask& task, Wake kind,
                                     int target_cpu);
  [[gnu::noinline]] void draw_migration(SchedTask& task, int from, int to);
  [[nodiscard]] std::string flag() const {
    return used_by_.empty() ? "--sched" : "--" + std::string(used_by_);
  }

  std::string_view used_by_;
  // Every tracepoint has this field.
  const trace::Field common_pid_{.offset = 4, .size = 4, .is_signed = true};
  SchedFeed* feed_ = nullptr;
  SchedModel model_;
  // Fed by PERF_RECORD_SWITCH until sched_switch is declared, which `perf script` text does late.
  SchedModel alone_;
  std::vector<Known> known_;  // By EventType::index.
  std::vector<Fingerprint> last_sample_;
  Lineage lineage_;
  std::unordered_map<std::int32_t, std::string> comm_of_tid_;
  std::optional<std::uint64_t> resumed_ns_;
  std::unordered_set<std::int32_t> cpus_since_resumed_;  // Those with a switch record or an exit.
  std::unordered_set<std::int32_t> exited_;
  bool paused_ = false;
  bool has_switch_event_ = false;
  bool live_ = false;
  bool saw_switch_ = false;
  bool saw_switch_record_ = false;
  bool saw_wakeup_ = false;
  bool in_namespace_ = false;
  bool sums_ended_tasks_ = false;
  std::uint64_t unusable_ = 0;
  // As the last interval of -I saw them.
  struct {
    std::uint64_t end_ns = 0;
    std::uint64_t idle_while_queued_ns = 0;
    std::uint64_t gaps = 0;
  } reported_;
};

}  // namespace forge_stat::analysis
