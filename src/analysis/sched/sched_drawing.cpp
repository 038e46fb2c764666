// The part of SchedAnalyser that gives the model its events when a timeline is drawn.

#include "analysis/field_reader.hpp"
#include "analysis/sched/sched_analyser.hpp"
#include "analysis/sched/sched_feed.hpp"

namespace forge_stat::analysis {
namespace {

// Read from common_flags, which `perf script` text does not have.
bool is_in_interrupt(const trace::Record& sample) {
  constexpr std::size_t kFlagsOffset = 2;
  constexpr int kHardOrSoftIrq = 0x18;
  return sample.payload.size() > kFlagsOffset &&
         (sample.payload[kFlagsOffset] & kHardOrSoftIrq) != 0;
}

}  // namespace

void SchedAnalyser::observe(SchedFeed& feed) {
  feed_ = &feed;
  choose_observed_model();
}

// In a file without switch records, a task would seem to run from its exec to its exit.
void SchedAnalyser::choose_observed_model() {
  const bool alone = !has_switch_event_ && (live_ || saw_switch_record_);
  model_.observe(alone ? nullptr : feed_);
  alone_.observe(alone ? feed_ : nullptr);
}

report::TaskIndex SchedAnalyser::drawn_task_of(const trace::Record& sample) {
  std::int32_t id = sample.tid;
  if (has_switch_event_ && sample.event->tracepoint && !sample.payload.empty()) {
    id = static_cast<std::int32_t>(sample.value(common_pid_).number);
  } else if (has_switch_event_ && in_namespace_) {
    // The sample's own id is not the one that the model goes by.
    const bool on_known_cpu = static_cast<std::size_t>(sample.cpu) < model_.cpus().size();
    SchedTask* running = on_known_cpu ? model_.cpus()[sample.cpu].running : nullptr;
    const bool fits = running != nullptr && (running->tid < 0 || running->tid == sample.tid);
    return fits ? feed_->index_of(running) : report::kNoTask;
  }
  return id > 0 ? feed_->index_of_id(id) : report::kNoTask;
}

void SchedAnalyser::draw_switch(const Known& known, const trace::Record& sample, SchedTask* prev,
                                TaskState leaves_as, SchedTask* next) {
  const std::optional<int> prev_priority(number_in(sample, known.fields[5]));
  const std::optional<int> next_priority(number_in(sample, known.fields[6]));
  feed_->switching(prev, sample.cpu, prev_priority, sample.value(*known.fields[4]).text);
  feed_->switching(next, sample.cpu, next_priority, "");
  model_.switch_tasks(sample.cpu, prev, leaves_as, next);
  const bool sleeps = leaves_as != TaskState::waiting;
  feed_->settle(model_.now(), sleeps ? SchedFeed::Change::sleep : SchedFeed::Change::other,
                sleeps ? prev : next, sample.cpu);
}

void SchedAnalyser::draw_wakeup(const trace::Record& sample, SchedTask& task, Wake kind,
                                int target_cpu) {
  using Change = SchedFeed::Change;
  const bool completes_waking = kind == Wake::wakeup && task.woken_by == Wake::waking;
  const int from = completes_waking && task.state == TaskState::waiting ? task.cpu : -1;
  model_.wake(task, kind, target_cpu);
  feed_->index_of(&task);
  if (!completes_waking) {
    feed_->woken(task, is_in_interrupt(sample) ? report::kNoTask : drawn_task_of(sample),
                 model_.now());
  }
  const Change change = sample.event->is("sched:sched_wakeup_new") ? Change::fork : Change::wakeup;
  feed_->settle(model_.now(), from >= 0 ? Change::migrate_in : change, &task, target_cpu, from);
}

void SchedAnalyser::draw_migration(SchedTask& task, int from, int to) {
  model_.migrate(task, from, to);
  feed_->settle(model_.now(), SchedFeed::Change::migrate_in, &task, to, from);
}

}  // namespace forge_stat::analysis
