#include "session/instruments/counting/task_divider.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/text.hpp"
#include "result/task_rows.hpp"

namespace forge_stat::session {
namespace {

constexpr Code<std::uint64_t> kTasksStillAlive{
    "tasks_still_alive", Severity::note,
    "a task reports its counts when it exits, so the {} still alive at the end share one row"};
constexpr Code<> kTaskRecordsLost{
    "task_records_lost", Severity::warning,
    "records came faster than they were read, and some were lost: the total is right, "
    "but those tasks share one row and are missing from the others"};
constexpr Code<Names> kTasksCutShort{
    "tasks_cut_short", Severity::warning,
    "{} counted only up to its exec, where the kernel stops counting a setuid, setgid or "
    "unreadable program and its children"};
constexpr Code<Names, std::string> kNotDivided{"not_divided", Severity::note,
                                               "{} not divided among all the tasks: {}"};

constexpr Code<Names> kTimesFromSwitches{
    "times_from_switches", Severity::note,
    "{} divided by the times of the context switches, since this kernel does not report each "
    "task's counts: a row may be off by about a microsecond for each switch"};

constexpr const char* kWithOtherTasks =
    "the command's first process cannot be told from the tasks that did not report, so its count "
    "is in their row";
constexpr const char* kNeverHadCounter = "some tasks ended before their turn on the PMU came";

TaskCount what_is_left(const TaskCount& whole, const TaskCount& part) {
  return {minus_or_zero(whole.raw, part.raw), minus_or_zero(whole.running_ns, part.running_ns)};
}

// The time during which at least one of them was alive.
std::uint64_t time_covered(std::vector<std::pair<std::uint64_t, std::uint64_t>> lifetimes) {
  std::sort(lifetimes.begin(), lifetimes.end());
  std::uint64_t covered = 0;
  std::uint64_t reached = 0;
  for (const auto& [began, ended] : lifetimes) {
    covered += minus_or_zero(ended, std::max(began, reached));
    reached = std::max(reached, ended);
  }
  return covered;
}

Aggregate aggregate_of(const std::string& id, const TaskShare& share) {
  return {
      .id = id, .processes = static_cast<double>(share.processes), .arguments = share.arguments};
}

// `time_ns` is how long the tasks ran while counting was on.
EventCount count_from(const Row& whole, const TaskCount& own, std::uint64_t time_ns, bool scale) {
  const std::uint64_t enabled_ns =
      whole.count.ran_throughout() ? own.running_ns : std::max(time_ns, own.running_ns);
  EventCount count{
      .value = own.raw, .raw = own.raw, .enabled_ns = enabled_ns, .running_ns = own.running_ns};
  if (!whole.multiplexed() || count.ran_throughout()) return count;
  if (own.running_ns == 0) {
    count.status = Status::not_counted;
    count.reason = kNeverHadCounter;
  } else if (scale && !whole.some_cores_only) {
    count.value = scale_count(own.raw, enabled_ns, own.running_ns);
  }
  return count;
}

std::optional<std::uint64_t> tool_value(const Row& whole, const TaskShare& share) {
  if (!whole.key.tool || !share.usage) return std::nullopt;
  if (whole.key.tool == Tool::user_time) return share.usage->user_ns;
  if (whole.key.tool == Tool::system_time) return share.usage->system_ns;
  // A kernel without extended accounting leaves the peak at 0.
  return share.usage->max_rss > 0 ? std::optional(share.usage->max_rss) : std::nullopt;
}

}  // namespace

TaskDivider::TaskDivider(const Spec& spec, const kernel::Machine& machine,
                         const count::Meter& meter, const count::TableBuilder& tables)
    : scale_(spec.rows.scale), meter_(meter) {
  // Rows may share their counters: top-down events do, and the clock may be one of the events.
  const auto column_for = [&](TaskRecorder::Column counters) -> std::size_t {
    const auto known = std::ranges::find(columns_, counters.front().value,
                                         [](const auto& each) { return each.front().value; });
    if (known != columns_.end()) return known - columns_.begin();
    columns_.push_back(counters);
    return columns_.size() - 1;
  };
  for (const count::RowSum* sum : tables.row_sums()) {
    const bool has_counters = sum->source == attach::Source::kernel;
    column_of_row_.push_back(has_counters ? std::optional(column_for(sum->instances))
                                          : std::nullopt);
  }
  clock_ = column_for(meter.counters().task_clock);
  recorder_.emplace(
      machine, meter, columns_,
      TaskLedger::Options{
          .by = spec.rows.aggregation, .arguments = join(spec.command, " "), .clock = clock_});
}

TaskCount TaskDivider::total_of(std::size_t column) const {
  TaskCount total;
  for (const count::EventInstance& instance : columns_[column]) {
    total += {end_->reading[instance.value],
              end_->reading[instance.record + count::record_layout::kRunning]};
  }
  return total;
}

std::optional<TaskCount> TaskDivider::first_task_count(std::size_t column) const {
  const auto& copies = meter_.counters().first_task_records;
  const auto copy = copies.find(columns_[column].front().value);
  if (copy == copies.end()) return std::nullopt;
  const auto record = std::span(end_->reading).subspan(copy->second);
  if (static_cast<std::int64_t>(record[count::record_layout::kReadResult]) <= 0)
    return std::nullopt;
  return TaskCount{record[count::record_layout::kLoneValue],
                   record[count::record_layout::kRunning]};
}

// The first task reports nothing, so it has what the others leave. If some of them did not report
// either, only a counter of its own tells the two apart.
TaskDivider::Division TaskDivider::division_of(std::size_t column, bool first_has_the_rest) const {
  Division division{.remainder = total_of(column)};
  for (const auto& [id, share] : shares_.by_id) {
    division.counts.emplace_back(share.counts[column]);
    division.remainder = what_is_left(division.remainder, share.counts[column]);
  }
  const auto first = shares_.by_id.find(shares_.first);
  if (first == shares_.by_id.end()) return division;
  std::optional<TaskCount>& count = division.counts[std::distance(shares_.by_id.begin(), first)];
  if (const auto own = first_has_the_rest ? division.remainder : first_task_count(column)) {
    const TaskCount rest = what_is_left(division.remainder, *own);
    *count += what_is_left(std::exchange(division.remainder, rest), rest);
  } else {
    division.remainder += *count;
    count.reset();
  }
  return division;
}

Aggregate TaskDivider::remainder() const {
  const std::string_view id = !shares_.lost              ? kStillAliveId
                              : shares_.still_alive == 0 ? kLostId
                                                         : kLostOrAliveId;
  return {.id = std::string(id),
          .processes = shares_.lost ? 0 : static_cast<double>(shares_.still_alive)};
}

void TaskDivider::add(const Row& whole, Aggregate aggregate, const EventCount& count) {
  Row& row = rows_.emplace_back(whole);
  row.aggregate = std::move(aggregate);
  row.count = count;
  if (whole.count.counted() && !count.counted()) row.reason = count.reason;
}

void TaskDivider::add_undivided(const Row& whole, std::uint64_t value, bool holds_tasks) {
  EventCount count = whole.key.tool || !whole.kernel_group ? whole.count : EventCount();
  count.value = value;
  if (count.raw > 0) count.raw = value;
  add(whole, {.id = std::string(kUndividedId), .processes = 0, .holds_tasks = holds_tasks}, count);
}

void TaskDivider::divide_counter(const Row& whole, std::size_t column, const Division& clock,
                                 bool is_sampled) {
  // The kernel counts some hits that it does not sample, and those need not be the first task's.
  const bool first_is_known = is_sampled && shares_.by_id.size() > 1 && first_task_count(column);
  const Division division = division_of(column, is_complete() && !first_is_known);
  std::uint64_t given = 0;
  bool has_gaps = false;
  const auto give = [&](Aggregate aggregate, const TaskCount& own, std::uint64_t time_ns) {
    const EventCount count = count_from(whole, own, time_ns, scale_);
    given += count.value;
    has_gaps = has_gaps || !count.counted();
    add(whole, std::move(aggregate), count);
  };
  std::uint64_t remainder_ns = clock.remainder.running_ns;
  std::size_t index = 0;
  for (const auto& [id, share] : shares_.by_id) {
    const std::optional<TaskCount>& own = division.counts[index];
    const std::uint64_t time_ns = clock.counts[index++].value_or(TaskCount()).running_ns;
    if (own) {
      give(aggregate_of(id, share), *own, time_ns);
      continue;
    }
    remainder_ns += time_ns;
    add(whole, aggregate_of(id, share), {.status = Status::not_counted, .reason = kWithOtherTasks});
  }
  if (!is_complete()) give(remainder(), division.remainder, remainder_ns);
  // The whole is estimated for the tasks that never had a counter too.
  if (has_gaps && whole.count.value > given) add_undivided(whole, whole.count.value - given, false);
  if (!is_complete() || !first_is_known || division.remainder.raw == 0) return;
  add_undivided(whole, division.remainder.raw, false);
  add_for_name(diagnostics_,
               kNotDivided({},
                           "the kernel counted some hits without saying whose they were, so the "
                           "tasks' rows are too low"),
               whole.key.label());
}

// The kernel's clock starts and stops a little apart from the records of a switch. The first task
// would get all that difference, so it is shared out by the number of switches.
void TaskDivider::fit_times_to_total() {
  const std::optional<TaskCount> first = first_task_count(clock_);
  long double sum_ns = 0;
  long double turns = 0;
  for (const auto& [id, share] : shares_.by_id) {
    sum_ns += share.counts[clock_].running_ns;
    turns += share.turns;
  }
  const std::uint64_t others_ns =
      minus_or_zero(total_of(clock_).running_ns, first.value_or(TaskCount()).running_ns);
  if (sum_ns == 0 || (sum_ns <= others_ns && !(first && is_complete()))) return;
  const auto by_turns = [&](const TaskShare& share) {
    return share.counts[clock_].running_ns + (others_ns - sum_ns) * share.turns / turns;
  };
  const bool fits = std::ranges::all_of(
      shares_.by_id, [&](const auto& entry) { return by_turns(entry.second) >= 0; });
  for (auto& [id, share] : shares_.by_id) {
    const auto fitted_ns = static_cast<std::uint64_t>(
        fits ? by_turns(share) : share.counts[clock_].running_ns * (others_ns / sum_ns));
    for (TaskCount& count : share.counts) count.running_ns = fitted_ns;
  }
}

void TaskDivider::divide_by_samples(const Row& whole, std::size_t column, const Division& clock) {
  const perf_event_attr& attr = meter_.plan().events[whole.event].event.encodings.front().attr;
  const bool alone = is_complete() && shares_.by_id.size() == 1;
  if (count::has_hits_to_sample(attr) && !whole.multiplexed())
    return divide_counter(whole, column, clock, true);
  if (alone)
    return add(whole, aggregate_of(shares_.first, shares_.by_id.begin()->second), whole.count);
  const bool is_clock = attr.type == PERF_TYPE_SOFTWARE && !whole.multiplexed();
  if (is_clock && meter_.target().whole_run) {
    for (auto& [id, share] : shares_.by_id)
      share.counts[column].raw = share.counts[column].running_ns;
    add_for_name(diagnostics_, kTimesFromSwitches({}), whole.key.label());
    return divide_counter(whole, column, clock);
  }
  add(whole, {.id = std::string(kUndividedId), .processes = 0, .holds_tasks = true}, whole.count);
  add_for_name(diagnostics_,
               kNotDivided({},
                           "this kernel does not report each task's counts, so only software "
                           "events, tracepoints and the whole run's time can be divided"),
               whole.key.label());
}

void TaskDivider::divide_tool(const Row& whole) {
  const bool whole_run = meter_.target().whole_run;
  const bool alone = is_complete() && shares_.by_id.size() == 1;
  const bool is_duration = whole.key.tool == Tool::duration_time;
  std::uint64_t given = 0;
  bool has_gaps = !is_complete() && !is_duration;
  for (const auto& [id, share] : shares_.by_id) {
    std::optional<std::uint64_t> value;
    // The peak from wait4 is never below our own size, so the task's own account is better.
    if (whole.key.tool == Tool::max_rss) value = tool_value(whole, share);
    if (!value && (alone || (is_duration && id == shares_.first))) value = whole.count.value;
    if (!value && is_duration && whole_run)
      value = std::min(time_covered(share.lifetimes), whole.count.value);
    if (!value && !is_duration) value = tool_value(whole, share);
    if (!value) {
      has_gaps = true;
      continue;
    }
    EventCount count = whole.count;
    count.value = count.raw = *value;
    if (!alone) count.resolution_ns = 0;
    given = adds_up(whole) ? given + *value : std::max(given, *value);
    add(whole, aggregate_of(id, share), count);
  }
  // A task's time is known only until it starts to exit, and a peak only for its last program.
  if (given < whole.count.value || (has_gaps && given == 0)) {
    if (has_gaps || adds_up(whole) || is_duration)
      add_undivided(whole, adds_up(whole) ? whole.count.value - given : whole.count.value,
                    has_gaps);
  }
  if (!has_gaps) return;
  const char* why = !whole_run        ? "a task's own figure covers its whole life, not a window"
                    : !whole.key.tool ? "without privilege, the kernel tallies only the command"
                                      : "the kernel tells it only at a task's exit, and only to "
                                        "root outside a container; try task-clock";
  add_for_name(diagnostics_, kNotDivided({}, why), whole.key.label());
}

void TaskDivider::divide(Table& table, const count::Snapshot& end, Diagnostics& diagnostics) {
  end_ = &end;
  shares_ = recorder_->finish([&](std::uint64_t others_ns) {
    const std::uint64_t left_ns = minus_or_zero(total_of(clock_).running_ns, others_ns);
    return std::min(left_ns, first_task_count(clock_).value_or(TaskCount{0, left_ns}).running_ns);
  });
  const bool by_samples = meter_.target().by_samples;
  if (by_samples) fit_times_to_total();
  const Division clock = division_of(clock_, is_complete());
  for (std::size_t index = 0; index < table.rows.size(); ++index) {
    const Row& whole = table.rows[index];
    if (!whole.count.counted()) {
      for (const auto& [id, share] : shares_.by_id)
        add(whole, aggregate_of(id, share), {.status = whole.count.status});
      if (!is_complete()) add(whole, remainder(), {.status = whole.count.status});
    } else if (const auto column = column_of_row_[index]) {
      by_samples ? divide_by_samples(whole, *column, clock) : divide_counter(whole, *column, clock);
    } else {
      divide_tool(whole);
    }
  }
  table.rows = std::move(rows_);
  if (shares_.still_alive > 0) diagnostics_.push_back(kTasksStillAlive(shares_.still_alive));
  if (!shares_.cut_short.empty())
    diagnostics_.push_back(kTasksCutShort({shares_.cut_short.begin(), shares_.cut_short.end()}));
  if (shares_.lost) diagnostics_.push_back(kTaskRecordsLost());
  add_unique(diagnostics, diagnostics_);
}

}  // namespace forge_stat::session
