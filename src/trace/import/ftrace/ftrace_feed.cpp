#include "trace/import/ftrace/ftrace_feed.hpp"

#include <algorithm>

#include "base/format.hpp"

namespace forge_stat::trace {
namespace {

constexpr Code<std::string> kFtraceEventsLost{
    "ftrace_events_lost", Severity::warning,
    "{} were overwritten or discarded while recording, and the time in which a CPU's events are "
    "missing is unknown: record with a larger buffer (trace-cmd -b, buffer_size_kb)"};
constexpr Code<std::uint64_t> kFtraceOutOfOrder{
    "ftrace_out_of_order", Severity::warning,
    "events that go back in time: {}. Times that involve them are wrong: give one recording, made "
    "with a clock that all CPUs share, such as mono"};

}  // namespace

bool FtraceFeed::declare(EventType& event) {
  event.index = name_fields_.size();
  NameFields& fields = name_fields_.emplace_back();
  if (event.is("sched:sched_switch")) {
    fields = {event.field("prev_comm"), event.field("next_comm"), event.field("next_pid")};
  } else if (event.is("sched:sched_process_fork")) {
    fields.renamed = event.field("child_pid");
  } else if (event.is("sched:sched_process_exec") || event.is("task:task_rename")) {
    fields.renamed = event.field("pid");
  }
  const bool has_names = fields.prev_comm != nullptr || fields.renamed != nullptr;
  return sink_.declare(event) || (ordered_ && has_names);
}

void FtraceFeed::set_last_name(std::int32_t tid, std::string_view name) {
  Task& task = tasks_[tid];
  if (task.last_name == name) return;
  task.last_name = name;
  sink_.take({.kind = Record::Kind::comm, .pid = task.pid, .tid = tid, .comm = name});
}

void FtraceFeed::begin_gap(std::int32_t cpu) {
  in_gap_.push_back(cpu);
  gap_edges_.push_back(cpu);
}

void FtraceFeed::end_gap(std::int32_t cpu) {
  if (const auto at = std::ranges::find(in_gap_, cpu); at != in_gap_.end()) in_gap_.erase(at);
  if (started_) {
    gap_edges_.push_back(cpu);
  } else {
    gap_edges_ = in_gap_;  // What precedes the first sample is outside the trace.
  }
}

void FtraceFeed::prepare(Record& sample) {
  started_ = true;
  if (!in_gap_.empty() || !gap_edges_.empty()) announce_gaps(sample.time_ns);
  name_task(sample);
}

// A gap can span most of a recording. All through it the CPU may have run a task that seems to wait
// elsewhere, or finished a GPU job, so every sample that the other CPUs take follows a loss.
void FtraceFeed::announce_gaps(std::uint64_t time_ns) {
  if (gap_edges_.empty()) gap_edges_.push_back(in_gap_.back());
  for (const std::int32_t cpu : gap_edges_) {
    sink_.take({.kind = Record::Kind::lost, .cpu = cpu, .time_ns = time_ns});
  }
  gap_edges_.clear();
}

void FtraceFeed::name_task(Record& sample) {
  const NameFields& fields = name_fields_[sample.event->index];
  const auto id_in = [&](const Field& field) {
    return static_cast<std::int32_t>(sample.value(field).number);
  };
  if (fields.renamed != nullptr) tasks_[id_in(*fields.renamed)].name.clear();
  if (fields.next_pid != nullptr && fields.next_comm != nullptr) {
    // The kernel's table is small, and forgets tasks.
    const std::int32_t next = id_in(*fields.next_pid);
    if (next > 0 && tasks_[next].last_name.empty()) {
      set_last_name(next, sample.value(*fields.next_comm).text);
    }
  }
  if (sample.tid <= 0) return;
  if (!sample.comm.empty()) set_last_name(sample.tid, sample.comm);
  Task& task = tasks_[sample.tid];
  if (fields.prev_comm != nullptr) task.name = sample.value(*fields.prev_comm).text;
  sample.comm = task.name.empty() ? task.last_name : task.name;
  if (sample.pid < 0) sample.pid = task.pid;
}

void FtraceFeed::add_lost(std::uint64_t events) { lost_ += std::min(events, UINT64_MAX - lost_); }

void FtraceFeed::report(TraceFacts& facts) const {
  facts.lost = lost_;
  facts.hides_loss = facts.hides_loss || uncounted_;
  facts.events.resize(name_fields_.size());
  if (lost_ > 0 || facts.hides_loss) {
    for (TraceFacts::Event& event : facts.events) event.lost.reset();
  }
  if (lost_ > 0 || uncounted_) {
    facts.diagnostics.push_back(kFtraceEventsLost(
        lost_ == 0 ? "events" : fmt::format("{}{} events", uncounted_ ? "over " : "", lost_)));
  }
  if (out_of_order_ > 0) facts.diagnostics.push_back(kFtraceOutOfOrder(out_of_order_));
}

}  // namespace forge_stat::trace
