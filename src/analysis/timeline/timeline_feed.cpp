#include "analysis/timeline/timeline_feed.hpp"

#include "analysis/summary/field_counter.hpp"

namespace forge_stat::analysis {
namespace {

constexpr std::int32_t kKthreaddPid = 2;

}  // namespace

TimelineFeed::TimelineFeed(report::TimelineWriter& writer, SchedAnalyser& sched, GpuAnalyser& gpu)
    : writer_(writer),
      sched_(sched),
      feed_(writer),
      jobs_(writer, gpu.model(), [this](std::int32_t tid) { return submitter(tid); }) {
  sched.observe(feed_);
}

bool TimelineFeed::declare(const trace::EventType& event) {
  const auto is = [&](std::string_view name) { return event.is(name); };
  const bool modelled = std::ranges::any_of(kSchedEvents, is) ||
                        std::ranges::any_of(kGpuEvents, is) || is("sched:sched_wakeup") ||
                        event.name.starts_with("sched:sched_stat_");
  uses_.resize(std::max(uses_.size(), event.index + 1));
  Use& use = uses_[event.index] =
      modelled || event.auxiliary || event.name.ends_with(kEverywhere) ? Use::none : Use::mark;
  if (is("gpu_scheduler:drm_sched_job") || is("gpu_scheduler:drm_sched_job_queue"))
    use = Use::submission;
  if (is(kAmdgpuEvents[0])) use = Use::submission;
  if (is(kAmdgpuEvents[1])) use = Use::none;
  return use == Use::mark;
}

void TimelineFeed::take(const trace::Record& record) {
  if (record.kind != trace::Record::Kind::sample) {
    names_.take(record);
    if (record.kind == trace::Record::Kind::lost || record.kind == trace::Record::Kind::resumed) {
      jobs_.lose_records(record.time_ns);
    }
    if (record.kind != trace::Record::Kind::fork) return;
    if (record.time_ns != 0) feed_.release_id(record.tid);
    if (record.parent_pid == kKthreaddPid) children_of_pid_2_.insert(record.tid);
    return;
  }
  if (record.time_ns == 0) return;
  first_ns_ = std::min(first_ns_, record.time_ns);
  last_ns_ = std::max(last_ns_, record.time_ns);
  const Use use = uses_[record.event->index];
  if (use == Use::mark) mark(record);
  if (use == Use::submission && record.tid > 0) submitters_[record.tid] = task_of(record);
}

report::TaskIndex TimelineFeed::task_of(const trace::Record& sample) {
  const report::TaskIndex task = sched_.drawn_task_of(sample);
  if (task == report::kNoTask || sample.tid <= 0) return task;
  report::TaskName& name = feed_.entries()[task].sampled_as;
  name.pid = sample.pid > 0 ? sample.pid : sample.tid;
  name.tid = sample.tid;
  name.comm = names_.of(sample);
  if (feed_.entries()[task].task == nullptr && names_.of_thread(sample.tid)) {
    feed_.is_named(task, sample.tid, name.comm, sample.time_ns);
  }
  return task;
}

void TimelineFeed::mark(const trace::Record& sample) {
  fields_.clear();
  for (const trace::Field& field : sample.event->fields) {
    if (field.name.starts_with("common_")) continue;
    const trace::FieldValue value = sample.value(field);
    if (value.kind != trace::FieldValue::Kind::missing)
      fields_.emplace_back(field.name, to_text(value, field));
  }
  writer_.sample({sample.event->name, sample.time_ns, sample.cpu, task_of(sample), fields_});
}

report::TaskIndex TimelineFeed::submitter(std::int32_t tid) const {
  const auto found = submitters_.find(tid);
  return found != submitters_.end() ? found->second : report::kNoTask;
}

// In a pid namespace, pid 2 is an ordinary process.
bool TimelineFeed::descends_from_kthreadd(const SchedTask* task, const report::TaskName& name) {
  if (task != nullptr && task->parent != nullptr) {
    return task->parent->kernel_tid == kKthreaddPid && task->parent->comm == "kthreadd";
  }
  return name.tid && (name.tid == kKthreaddPid || children_of_pid_2_.contains(*name.tid)) &&
         names_.of({.tid = kKthreaddPid}) == "kthreadd";
}

report::TimelineWriter::Ending TimelineFeed::ending(const trace::TraceFacts& facts,
                                                    const Focus& focus) {
  const SchedModel& model = sched_.model();
  feed_.settle(model.now());
  report::TimelineWriter::Ending ending{std::min(first_ns_, last_ns_), last_ns_};
  if (model.started() && (last_ns_ == 0 || model.start_ns() < first_ns_)) {
    ending.start_ns = model.start_ns();
  }
  ending.end_ns = std::max(ending.end_ns, model.now());
  jobs_.finish(ending.end_ns);
  for (const SchedCpu& cpu : model.cpus()) {
    if (cpu.seen && cpu.busy_ns + cpu.idle_ns + cpu.unknown_ns > 0) {
      ending.cpus.push_back(cpu.number);
    }
  }

  const std::unordered_set<std::int32_t> kernel(facts.kernel_threads.begin(),
                                                facts.kernel_threads.end());
  const std::vector<bool> chosen = sched_.in_focus(focus);
  for (const SchedFeed::Entry& entry : feed_.entries()) {
    report::TimelineWriter::Task& task = ending.tasks.emplace_back(entry.sampled_as);
    if (entry.task != nullptr) {
      const report::TaskName name = sched_.name_of(entry.task);
      // A task that has never left its CPU has shown its ids only in other events' samples.
      if (entry.task->tid > 0 || !task.name.tid) task.name = name;
      task.in_focus = entry.task->index < chosen.size() && chosen[entry.task->index];
      task.run_ns = entry.task->run_ns;
    } else {
      task.in_focus =
          sched_.lineage().is_in(focus, task.name.pid.value_or(-1), task.name.tid.value_or(-1));
    }
    if (task.name.pid && task.name.pid != task.name.tid) {
      task.process = names_.of_thread(*task.name.pid).value_or("");
    }
    task.kernel =
        kernel.contains(task.name.pid.value_or(0)) || descends_from_kthreadd(entry.task, task.name);
  }
  return ending;
}

}  // namespace forge_stat::analysis
