#pragma once

#include <unordered_map>
#include <unordered_set>

#include "analysis/gpu/gpu_analyser.hpp"
#include "analysis/sched/sched_analyser.hpp"
#include "analysis/sched/sched_feed.hpp"
#include "analysis/timeline/gpu_drawing.hpp"

namespace forge_stat::analysis {

// Connects the two analysers to a timeline, and adds the samples that neither of them takes. It
// must get each record after they do.
class TimelineFeed {
 public:
  TimelineFeed(report::TimelineWriter& writer, SchedAnalyser& sched, GpuAnalyser& gpu);

  // These two are as in trace::Sink.
  bool declare(const trace::EventType& event);
  void take(const trace::Record& record);

  // Once both analysers have finished. It lacks the title, the counts and the reports.
  report::TimelineWriter::Ending ending(const trace::TraceFacts& facts, const Focus& focus);

 private:
  enum class Use : std::uint8_t { none, mark, submission };

  report::TaskIndex task_of(const trace::Record& sample);
  void mark(const trace::Record& sample);
  [[nodiscard]] report::TaskIndex submitter(std::int32_t tid) const;
  bool descends_from_kthreadd(const SchedTask* task, const report::TaskName& name);

  report::TimelineWriter& writer_;
  SchedAnalyser& sched_;
  SchedFeed feed_;
  GpuDrawing jobs_;
  TaskNames names_;
  std::vector<Use> uses_;  // By EventType::index.
  std::vector<std::pair<std::string_view, std::string>> fields_;
  std::unordered_map<std::int32_t, report::TaskIndex> submitters_;  // By tid.
  std::unordered_set<std::int32_t> children_of_pid_2_;
  std::uint64_t first_ns_ = UINT64_MAX;
  std::uint64_t last_ns_ = 0;
};

}  // namespace forge_stat::analysis
