#include "session/instruments/counting/task_recorder.hpp"

#include <fcntl.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <utility>

#include "attach/descriptor_limit.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "trace/byte_cursor.hpp"

namespace forge_stat::session {
namespace {

using RecordKind = TaskRecord::Kind;

// Arguments can be read only while their process lives, so they are looked for more often.
constexpr std::uint64_t kDrainPeriodNs = 10 * kMillisecond;
constexpr std::uint64_t kArgumentsPeriodNs = 4 * kMillisecond;
constexpr std::uint64_t kSamplesPeriodNs = 2 * kMillisecond;
constexpr int kTriesForArguments = 25;
constexpr std::size_t kMostArgumentBytes = 4096;

// A ring of the largest size holds the counts of 5,000 tasks.
constexpr std::size_t kLargestTaskRing = std::size_t{256} << 10;
constexpr std::size_t kLargestSampleRing = std::size_t{1} << 20;  // It holds 32,000 hits.
constexpr std::size_t kSmallestTaskRing = std::size_t{32} << 10;
constexpr std::size_t kAllTaskRings = std::size_t{8} << 20;
constexpr std::size_t kWatcherRingFactor = 4;  // A task has three records there, and one elsewhere.
constexpr std::size_t kRoomForOneRecord = 128;

template <typename Field>
Field field_at(std::string_view record, std::size_t offset) {
  trace::ByteCursor cursor(record);
  cursor.bytes(offset);
  return cursor.read<Field>();
}

perf_event_attr watcher_attr(bool with_switches) {
  perf_event_attr attr = count::with_timed_records(kernel::dummy_attr());
  attr.disabled = 0;
  attr.inherit = 1;
  attr.task = 1;
  attr.comm = 1;
  attr.comm_exec = 1;
  attr.context_switch = with_switches;
  if (with_switches) attr.sample_type |= PERF_SAMPLE_TID;
  return attr;
}

bool needs_accounts(const attach::PlannedEvent& planned) {
  return planned.source == attach::Source::tool && planned.event.tool != Tool::duration_time;
}

}  // namespace

TaskRecorder::TaskRecorder(const kernel::Machine& machine, const count::Meter& meter,
                           std::span<const Column> columns, TaskLedger::Options options)
    : procfs_(machine.roots.procfs),
      tasks_(procfs_),
      wants_arguments_(options.by != Aggregation::comm),
      by_samples_(meter.target().by_samples) {
  const count::CounterSet& counters = meter.counters();
  for (std::size_t column = 0; column < columns.size(); ++column) {
    for (const count::EventInstance& instance : columns[column]) {
      const count::OpenGroup& group = counters.group_of(instance);
      const std::size_t member = count::position_in_group(instance);
      const bool leads_group =
          instance.value == instance.record + count::record_layout::kGroupValues;
      sources_.push_back({group.fds[member].get(), group.cpu, column, leads_group});
    }
  }
  options.first = meter.target().ids.front();
  options.columns = columns.size();
  options.records_per_task = sources_.size();
  options.by_samples = by_samples_;

  for (const int cpu : counters.task_cpus) {
    const kernel::EventFd& watcher = watchers_.emplace_back(
        machine.kernel, watcher_attr(by_samples_), kernel::Location{options.first, cpu});
    if (kernel::is_out_of_descriptors(watcher.error()))
      throw attach::too_few_descriptors(watcher.error(), 3 * options.records_per_task);
    if (!watcher) throw system_error("cannot follow the command's tasks", watcher.error());
    sources_.push_back({watcher.get(), cpu});
  }
  map_rings(machine.kernel, counters.task_cpus.size());

  timer_.reset(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK));
  const timespec period = to_timespec(by_samples_        ? kSamplesPeriodNs
                                      : wants_arguments_ ? kArgumentsPeriodNs
                                                         : kDrainPeriodNs);
  const itimerspec schedule{period, period};
  if (!timer_ || timerfd_settime(timer_.get(), 0, &schedule, nullptr) != 0)
    throw system_error("cannot follow the command's tasks", errno);

  if (meter.target().whole_run && std::ranges::any_of(meter.plan().events, needs_accounts)) {
    accounts_.emplace(counters.task_cpus);
    options.usage_of = [this](pid_t tid) { return accounts_->take(tid); };
  }
  options.still_runs = [this](pid_t tid) {
    const Reading<kernel::TaskStat> stat = tasks_.thread(tid);
    return stat && !stat->exiting;
  };
  ledger_.emplace(std::move(options));
}

void TaskRecorder::map_rings(kernel::Kernel& kernel, std::size_t cpus) {
  std::size_t bytes = by_samples_ ? kLargestSampleRing : kLargestTaskRing;
  while (bytes > kSmallestTaskRing &&
         bytes * (sources_.size() + (kWatcherRingFactor - 1) * cpus) > kAllTaskRings)
    bytes /= 2;
  std::size_t pages = std::max<std::size_t>(bytes / capture::page_bytes(), 1);
  while (rings_.size() < sources_.size()) {
    const Source& source = sources_[rings_.size()];
    const int error =
        rings_.emplace_back(kernel, source.cpu, source.column ? pages : kWatcherRingFactor * pages)
            .error();
    if (error == 0) continue;
    if (kernel::is_out_of_descriptors(error))
      throw attach::too_few_descriptors(error, 3 * sources_.size());
    rings_.clear();
    if ((pages /= 2) > 0) continue;
    throw system_error("cannot map a ring for each event and CPU", error,
                       "count fewer events, or raise `ulimit -l` or kernel.perf_event_mlock_kb");
  }
  for (std::size_t i = 0; i < rings_.size(); ++i) {
    if (const int error = kernel.set_output(sources_[i].fd, rings_[i].fd()))
      throw system_error("cannot give an event its ring", -error);
  }
}

// A record may reach its ring after a later one has reached another, but never after one that it
// caused. So those of the last round are now in their true order.
void TaskRecorder::drain() {
  std::uint64_t ticks = 0;
  [[maybe_unused]] const ssize_t got = read(timer_.get(), &ticks, sizeof ticks);
  const std::uint64_t complete_ns = newest_ns_;
  for (std::size_t i = 0; i < rings_.size(); ++i) read_ring(sources_[i], rings_[i]);
  read_arguments();
  if (accounts_) accounts_->receive([&](pid_t tid) { return ledger_->follows(tid); });
  hand_over(complete_ns);
}

// The ledger misses a lost count by itself. It must be told when a fork or a name may be lost, and
// the kernel says so only with the next record, which may never come.
void TaskRecorder::read_ring(Source& source, capture::Ring& ring) {
  const auto note_gap = [&] {
    if (source.column && !by_samples_) return;
    source.running_since_ns = 0;
    pending_.push_back(
        {.kind = RecordKind::gap, .time_ns = source.last_ns, .until_ns = monotonic_ns()});
  };
  std::string_view records = ring.take(buffer_);
  const bool is_full = records.size() + kRoomForOneRecord > ring.bytes();
  while (!records.empty()) {
    const auto header = field_at<perf_event_header>(records, 0);
    if (header.size < sizeof header + sizeof(std::uint64_t) || header.size > records.size()) break;
    const std::string_view record = records.substr(0, header.size);
    records.remove_prefix(header.size);
    if (header.type == PERF_RECORD_LOST && !source.was_full) note_gap();
    source.was_full = false;
    // A sample ends with its period, after its time.
    const bool is_sample = header.type == PERF_RECORD_SAMPLE;
    source.last_ns = field_at<std::uint64_t>(record, record.size() - (is_sample ? 16 : 8));
    newest_ns_ = std::max(newest_ns_, source.last_ns);
    is_sample ? decode_sample(source, record) : decode(source, record);
  }
  if (!is_full && records.empty()) return;
  source.was_full = is_full;
  note_gap();
}

void TaskRecorder::decode_sample(const Source& source, std::string_view record) {
  const auto tid = field_at<pid_t>(record, 12);
  const std::size_t column = source.column.value_or(0);
  // A task's hits in a row are one record, since there may be millions.
  if (pending_.empty() || pending_.back().kind != RecordKind::count || pending_.back().tid != tid ||
      pending_.back().column != column)
    pending_.push_back(
        {.kind = RecordKind::count, .time_ns = source.last_ns, .tid = tid, .column = column});
  pending_.back().count.raw += field_at<std::uint64_t>(record, 24);
}

void TaskRecorder::end_turn(Source& source, pid_t tid) {
  const std::uint64_t since_ns = std::exchange(source.running_since_ns, 0);
  if (since_ns == 0 || since_ns > source.last_ns) return;
  pending_.push_back({.kind = RecordKind::ran,
                      .time_ns = source.last_ns,
                      .tid = tid,
                      .count = {0, source.last_ns - since_ns}});
}

void TaskRecorder::decode(Source& source, std::string_view record) {
  const auto header = field_at<perf_event_header>(record, 0);
  const auto id = [&](std::size_t index) { return field_at<pid_t>(record, 8 + 4 * index); };
  const auto word = [&](std::size_t index) {
    return field_at<std::uint64_t>(record, 16 + 8 * index);
  };
  TaskRecord made{.time_ns = source.last_ns, .pid = id(0), .tid = id(1)};
  if (header.type == PERF_RECORD_READ && source.column) {
    made.kind = RecordKind::count;
    made.column = *source.column;
    made.count = {word(source.leads_group ? 3 : 0), word(2)};
  } else if (header.type == PERF_RECORD_FORK || header.type == PERF_RECORD_EXIT) {
    made.kind = header.type == PERF_RECORD_FORK ? RecordKind::fork : RecordKind::exit;
    made.tid = id(2);
    made.parent = id(3);
    if (made.kind == RecordKind::exit) {
      tries_for_arguments_.erase(made.tid);
      end_turn(source, made.tid);
    }
  } else if (header.type == PERF_RECORD_SWITCH) {
    if ((header.misc & PERF_RECORD_MISC_SWITCH_OUT) != 0) return end_turn(source, made.tid);
    source.running_since_ns = source.last_ns;
    return;
  } else if (header.type == PERF_RECORD_COMM) {
    const bool is_exec = (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0;
    made.kind = is_exec ? RecordKind::exec : RecordKind::name;
    made.text = trace::before_nul(record.substr(16));
    if (is_exec && wants_arguments_) tries_for_arguments_[made.pid] = kTriesForArguments;
  } else {
    return;
  }
  pending_.push_back(std::move(made));
}

// They are empty until the exec is complete, and again once the process exits. Those of a later
// exec do no harm, because its record then clears them.
void TaskRecorder::read_arguments() {
  for (auto entry = tries_for_arguments_.begin(); entry != tries_for_arguments_.end();) {
    auto& [pid, tries] = *entry;
    const Fd file(open(fmt::format("{}/{}/cmdline", procfs_, pid).c_str(), O_RDONLY | O_CLOEXEC));
    std::array<char, kMostArgumentBytes> bytes;
    const ssize_t got = file ? read(file.get(), bytes.data(), bytes.size()) : -1;
    if (got > 0) {
      std::ranges::replace(std::span(bytes).first(got), '\0', ' ');
      std::string text(trim({bytes.data(), static_cast<std::size_t>(got)}));
      if (got == std::ssize(bytes)) text += "...";
      pending_.push_back({.kind = RecordKind::arguments,
                          .time_ns = newest_ns_,
                          .tid = pid,
                          .text = std::move(text)});
    }
    entry = got != 0 || --tries == 0 ? tries_for_arguments_.erase(entry) : std::next(entry);
  }
}

void TaskRecorder::hand_over(std::uint64_t until_ns) {
  std::vector<std::pair<std::uint64_t, std::size_t>> order;
  std::vector<TaskRecord> later;
  for (std::size_t i = 0; i < pending_.size(); ++i) {
    if (pending_[i].time_ns <= until_ns) {
      order.emplace_back(pending_[i].time_ns, i);
    } else {
      later.push_back(std::move(pending_[i]));
    }
  }
  std::sort(order.begin(), order.end());
  for (const auto& place : order) ledger_->take(pending_[place.second]);
  pending_ = std::move(later);
}

TaskShares TaskRecorder::finish(const std::function<std::uint64_t(std::uint64_t)>& first_ns) {
  drain();
  drain();
  ledger_->mark_gone([](pid_t tid) { return kill(tid, 0) != 0 && errno == ESRCH; });
  drain();
  drain();
  return ledger_->finish(first_ns);
}

}  // namespace forge_stat::session
