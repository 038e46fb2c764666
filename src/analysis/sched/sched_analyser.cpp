#include "analysis/sched/sched_analyser.hpp"

#include <cstring>
#include <utility>

#include "analysis/field_reader.hpp"
#include "analysis/sched/sched_feed.hpp"

namespace forge_stat::analysis {
namespace {

using RecordKind = trace::Record::Kind;

constexpr const char* kSwitchEvent = kSchedEvents[0];
constexpr Code<std::string, std::string> kSchedNotSampled{"sched_not_sampled", Severity::warning,
                                                          "{} cannot sample the scheduler: {}"};

// -1 if it is missing.
[[gnu::always_inline, gnu::flatten]] inline std::int32_t id_in(const trace::Record& sample,
                                                               const trace::Field* field) {
  const trace::FieldValue value = value_in(sample, field);
  return value.is_number() ? static_cast<std::int32_t>(value.number) : -1;
}

int as_cpu(std::int32_t number) { return number <= CpuSet::kMaxCpu ? number : -1; }

void rename_task(SchedTask& task, const trace::Record& sample, const trace::Field* field) {
  // Nearly always the bytes are the same as last time, which is quicker to see than the name.
  const bool fixed = field != nullptr && field->kind == trace::Field::Kind::fixed_text &&
                     field->size == task.comm_bytes.size() &&
                     std::uint64_t{field->offset} + field->size <= sample.payload.size();
  if (fixed) {
    const char* bytes = sample.payload.data() + field->offset;
    if (std::memcmp(bytes, task.comm_bytes.data(), task.comm_bytes.size()) == 0) return;
    std::memcpy(task.comm_bytes.data(), bytes, task.comm_bytes.size());
  }
  const std::string_view comm = value_in(sample, field).text;
  if (!comm.empty() && comm != task.comm) task.comm = comm;
}

// Before Linux 4.14 an idle kernel thread is "D|N", and a dead task "x".
TaskState state_after(std::string_view letters) {
  switch (letters.empty() ? '?' : letters.front()) {
    case 'R':
      return TaskState::waiting;
    case 'D':
      return letters.ends_with('N') ? TaskState::asleep : TaskState::blocked;
    case 'X':
    case 'Z':
    case 'x':
      return TaskState::dead;
    case '?':
      return TaskState::unknown;
    default:
      return TaskState::asleep;
  }
}

}  // namespace

std::unique_ptr<AnalyserRequest> sched_request() {
  return std::make_unique<SingleFlagRequest<SchedAnalyser>>(
      "sched", "report on waits for a CPU, run queues and migrations");
}

void SchedAnalyser::add_needed_events(NeededEvents& events) const {
  events.on_every_cpu.insert(events.on_every_cpu.end(), kSchedEvents.begin(), kSchedEvents.end());
  events.switch_tracepoint = kSwitchEvent;
}

void SchedAnalyser::diagnose_absent(const WhyAbsent& why, Diagnostics& diagnostics) const {
  if (const auto reason = why(kSwitchEvent))
    diagnostics.push_back(kSchedNotSampled(flag(), *reason));
}

bool SchedAnalyser::declare(const trace::EventType& event) {
  // The first two fields of each event are numbers, which go into its Fingerprint.
  struct EventFields {
    std::string_view event;
    Meaning meaning;
    std::array<std::string_view, 7> fields;
  };
  static constexpr std::array<EventFields, 6> kLayouts{{
      {"sched:sched_switch",
       Meaning::switch_tasks,
       {"prev_pid", "next_pid", "prev_comm", "next_comm", "prev_state", "prev_prio", "next_prio"}},
      {"sched:sched_waking", Meaning::waking, {"pid", "target_cpu", "comm"}},
      {"sched:sched_wakeup", Meaning::wakeup, {"pid", "target_cpu", "comm"}},
      {"sched:sched_wakeup_new", Meaning::wakeup, {"pid", "target_cpu", "comm"}},
      {"sched:sched_migrate_task", Meaning::migrate, {"pid", "dest_cpu", "comm", "orig_cpu"}},
      {"sched:sched_process_fork",
       Meaning::fork,
       {"parent_pid", "child_pid", "parent_comm", "child_comm"}},
  }};
  known_.resize(std::max(known_.size(), event.index + 1));
  for (const EventFields& layout : kLayouts) {
    if (!event.is(layout.event)) continue;
    if (event.field(layout.fields[0]) == nullptr) {
      known_[event.index] = {layout.meaning, &event};  // So that its samples count as unusable.
      return false;
    }
    forget_duplicates(known_, layout.event);
    Known& known = known_[event.index] = {layout.meaning, &event};
    for (std::size_t i = 0; i < known.fields.size(); ++i)
      known.fields[i] = event.field(layout.fields[i]);
    if (layout.meaning == Meaning::migrate) model_.expect_migration_events();
    has_switch_event_ = has_switch_event_ || layout.meaning == Meaning::switch_tasks;
    choose_observed_model();
    return true;
  }
  return false;
}

void SchedAnalyser::expect_cpus(const CpuSet& cpus) {
  for (const int cpu : cpus) model_.cpu(cpu);
  live_ = true;
  choose_observed_model();
}

void SchedAnalyser::take(const trace::Record& record) {
  if (record.kind != RecordKind::sample) [[unlikely]] {
    return take_other(record);
  }
  if (record.time_ns != 0) model_.advance(record.time_ns);
  const Known& known = known_[record.event->index];
  if (known.meaning == Meaning::none) return;
  const Fingerprint now{record.event, record.time_ns, id_in(record, known.fields[0]),
                        id_in(record, known.fields[1])};
  if (record.cpu < 0 || now.first < 0) [[unlikely]] {
    ++unusable_;
    return;
  }
  model_.advance(record.time_ns);
  if (static_cast<std::size_t>(record.cpu) >= last_sample_.size())
    last_sample_.resize(record.cpu + 1);
  if (std::exchange(last_sample_[record.cpu], now) == now) return;
  if (known.meaning == Meaning::switch_tasks)
    return take_switch(known, record, now.first, now.second);

  // A task that never leaves its CPU shows its ids only in the samples that it causes.
  SchedTask* running = model_.cpu(record.cpu).running;
  if (running != nullptr && running->tid < 0 &&
      running->kernel_tid == id_in(record, &common_pid_)) {
    identify(*running, record);
  }
  SchedTask* task = model_.task(now.first);
  if (task != nullptr && task->comm.empty()) rename_task(*task, record, known.fields[2]);
  if (known.meaning == Meaning::fork) {
    if (task != nullptr) identify(*task, record);
    if (SchedTask* child = model_.fork(task, now.second))
      rename_task(*child, record, known.fields[3]);
  } else if (task == nullptr) {
    return;
  } else if (known.meaning != Meaning::migrate) {
    saw_wakeup_ = true;
    const Wake kind = known.meaning == Meaning::waking ? Wake::waking : Wake::wakeup;
    if (feed_ != nullptr) return draw_wakeup(record, *task, kind, as_cpu(now.second));
    model_.wake(*task, kind, as_cpu(now.second));
  } else if (as_cpu(now.second) >= 0) {
    const int from = as_cpu(id_in(record, known.fields[3]));
    if (feed_ != nullptr) return draw_migration(*task, from, now.second);
    model_.migrate(*task, from, now.second);
  }
}

void SchedAnalyser::take_switch(const Known& known, const trace::Record& sample,
                                std::int32_t prev_tid, std::int32_t next_tid) {
  if (next_tid < 0 || known.fields[4] == nullptr) return static_cast<void>(++unusable_);
  saw_switch_ = true;
  SchedTask* prev = model_.task(prev_tid);
  SchedTask* next = model_.task(next_tid);
  TaskState leaves_as = TaskState::waiting;
  if (prev != nullptr) {
    identify(*prev, sample);
    rename_task(*prev, sample, known.fields[2]);
    leaves_as = state_after(sample.value(*known.fields[4]).text);
  }
  if (next != nullptr && next->comm.empty()) rename_task(*next, sample, known.fields[3]);
  if (feed_ != nullptr) return draw_switch(known, sample, prev, leaves_as, next);
  model_.switch_tasks(sample.cpu, prev, leaves_as, next);
}

// A sample's header has its task's ids in the recorder's pid namespace: 0 outside it, and -1 once
// the task has been reaped.
void SchedAnalyser::identify(SchedTask& task, const trace::Record& sample) {
  if (sample.tid < 0) return;
  if (sample.tid == task.tid && (task.pid >= 0 || sample.pid < 0)) return;  // A pid may come late.
  if (sample.tid == 0 && task.tid > 0) return;
  in_namespace_ = in_namespace_ || sample.tid != task.kernel_tid;
  task.tid = sample.tid;
  task.pid = sample.pid;
}

void SchedAnalyser::take_other(const trace::Record& record) {
  lineage_.take(record);
  if (feed_ != nullptr && record.kind == RecordKind::comm) {
    feed_->comm_record(record.tid, record.comm, record.time_ns);
  }
  if (record.kind == RecordKind::paused) {
    paused_ = true;
  } else if (record.kind == RecordKind::lost || record.kind == RecordKind::resumed) {
    const bool resumed = record.kind == RecordKind::resumed;
    paused_ = paused_ && !resumed;
    exited_.clear();
    for (SchedModel* model : {&model_, &alone_}) {
      if (resumed && !model->started()) continue;
      if (model->started()) model->advance(record.time_ns);
      model->lose_records(record.cpu);
    }
    if (resumed && record.time_ns != 0) {
      alone_.advance(record.time_ns);
      resumed_ns_ = alone_.now();
      cpus_since_resumed_.clear();
    }
    if (feed_ != nullptr) feed_->settle(model_.now());
  } else if (!has_switch_event_ && record.tid > 0) {
    take_switch_record(record);
  }
}

// A command's first run has no switch-in, and a task's last has no switch-out.
void SchedAnalyser::take_switch_record(const trace::Record& record) {
  if (record.kind == RecordKind::comm) comm_of_tid_[record.tid] = record.comm;
  if (record.kind == RecordKind::fork && comm_of_tid_.contains(record.parent_tid)) {
    comm_of_tid_.try_emplace(record.tid, std::string(comm_of_tid_[record.parent_tid]));
  }
  // Seen from a CPU, a task still switches after its exit record, and must not come back to life.
  // Its id is used again by a fork, or by another of its process's threads that execs.
  if (record.kind == RecordKind::fork || record.exec) exited_.erase(record.tid);
  if (record.time_ns == 0 || paused_ || exited_.contains(record.tid)) return;
  alone_.advance(record.time_ns);
  const bool switches =
      record.kind == RecordKind::switch_in || record.kind == RecordKind::switch_out;
  if (switches && !std::exchange(saw_switch_record_, true)) choose_observed_model();
  SchedTask& task = record.kind == RecordKind::fork
                        ? *alone_.fork(alone_.task(record.parent_tid), record.tid)
                        : *alone_.task(record.tid);
  identify(task, record);
  task.comm = comm_of_tid_[record.tid];
  if (feed_ != nullptr && (live_ || saw_switch_record_)) {
    feed_->switching(&task, record.cpu, std::nullopt, record.preempted ? "R+" : "");
  }
  // The first to leave a CPU, if it never came in, was already running when sampling began.
  const bool leaves = record.kind == RecordKind::switch_out || record.kind == RecordKind::exit;
  const bool first = (switches || leaves) && cpus_since_resumed_.insert(record.cpu).second;
  if (leaves && first && task.fresh && resumed_ns_) {
    task.state = TaskState::running;
    task.since = *resumed_ns_;
  }
  if (record.kind == RecordKind::switch_in || (record.exec && task.fresh)) {
    alone_.enter_alone(task, record.cpu);
  } else if (record.kind == RecordKind::switch_out) {
    alone_.leave_alone(task, record.preempted ? TaskState::waiting : TaskState::asleep);
  } else if (record.kind == RecordKind::exit) {
    alone_.leave_alone(task, TaskState::dead);
    exited_.insert(record.tid);
  }
}

}  // namespace forge_stat::analysis
