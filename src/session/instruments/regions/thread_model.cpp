#include "session/instruments/regions/thread_model.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "result/region_rows.hpp"

namespace forge_stat::session {
namespace {

using markers::Word;
namespace reading_word = markers::reading_word;
namespace record_layout = count::record_layout;

// The same work gives the same count. That is not so for times, cycles or anything about caches.
bool is_repeatable(const attach::PlannedEvent& planned) {
  const events::Event& event = planned.event;
  if (planned.source == attach::Source::rusage) return true;
  if (event.tool || event.role == Role::clock) return false;
  const std::uint32_t type = event.encodings.front().attr.type;
  return event.role == Role::instructions || event.role == Role::branches ||
         type == PERF_TYPE_SOFTWARE || type == PERF_TYPE_TRACEPOINT || type == PERF_TYPE_BREAKPOINT;
}

std::uint32_t word_of_tool(const count::RowSum& row_sum) {
  if (row_sum.source == attach::Source::rusage) return reading_word::kSwitches;
  if (row_sum.tool == Tool::duration_time) return reading_word::kTime;
  return row_sum.tool == Tool::user_time ? reading_word::kUserTime : reading_word::kSystemTime;
}

std::string why_thread_failed(int error) {
  if (error == markers::ThreadRecord::kLostItsCounters)
    return "its pinned group did not fit on the PMU in one of the threads";
  if (error == markers::ThreadRecord::kSwitchedOff)
    return "the program switched its counters off, as PR_TASK_PERF_EVENTS_DISABLE does";
  if (error == EBADF) return "the program closed the markers' descriptors";
  if (kernel::is_out_of_descriptors(error))
    return "each thread needs a descriptor for it, and one had none to spare: raise `ulimit -n`";
  return fmt::format(
      "one of the threads could not count it: {}{}", errno_text(error),
      kernel::is_permission_error(error) ? ", as when it has dropped privilege" : "");
}

// Calls that were never ended can leave the cost a little below 0.
MarkerCost marker_cost_of(std::span<const Word> words) {
  const auto positive = [&](std::size_t word) {
    return static_cast<Word>(std::max<std::int64_t>(static_cast<std::int64_t>(words[word]), 0));
  };
  return {positive(markers::cost_word::kExact), positive(markers::cost_word::kEstimated),
          positive(markers::cost_word::kUnknown) > 0};
}

void take_off_marker_cost(MarkerCost cost, bool scales, Row& row) {
  // It is unknown how many of the markers a count saw if it ran for part of the time.
  if (!row.count.ran_throughout()) cost.included += std::exchange(cost.taken_off, 0);
  if (!scales)
    cost.included = scale_count(cost.included, row.count.running_ns, row.count.enabled_ns);
  cost.taken_off = std::min(cost.taken_off, row.count.value);
  row.count.value -= cost.taken_off;
  cost.included = std::min(cost.included, row.count.value);
  row.count.markers = cost;
}

template <typename Item>
markers::Offset copy_to(markers::SharedMemory& shared, std::span<const Item> items) {
  const markers::Offset offset = shared.allocate(items.size_bytes() + 1);
  std::ranges::copy(items, shared.at<Item>(offset));
  return offset;
}

}  // namespace

// Opens nothing, and remembers what it was asked to open. A descriptor is a place in that list.
class ThreadModel::PaperKernel final : public kernel::Kernel {
 public:
  struct Event {
    perf_event_attr attr;
    std::string filter;
  };
  std::vector<Event> events;

  int open(const perf_event_attr& attr, const kernel::Location&, int) noexcept override {
    events.push_back({attr});
    return static_cast<int>(events.size() - 1);
  }
  int set_filter(int fd, const char* filter) noexcept override {
    events[fd].filter = filter;
    return 0;
  }
  int control(int, kernel::Control) noexcept override { return -ENOSYS; }
  int set_output(int, int) noexcept override { return -ENOSYS; }
  ssize_t read(int, std::span<std::uint64_t>) noexcept override { return -ENOSYS; }
  int map(int, std::size_t, void**) noexcept override { return -ENOSYS; }
  void unmap(void*, std::size_t) noexcept override {}
  void close(int) noexcept override {}
  CpuSet affinity() override { return {}; }
  int set_affinity(const CpuSet&) override { return -ENOSYS; }
};

ThreadModel::ThreadModel(const Roots& roots, const count::Plan& plan,
                         const count::RowOptions& options)
    : kernel_(std::make_unique<PaperKernel>()),
      meter_({*kernel_, roots}, plan, target_),
      tables_(meter_, {.merge_pmus = options.merge_pmus, .scale = options.scale}, roots),
      row_sums_(tables_.row_sums()),
      scales_(options.scale) {
  for (const count::RowSum* row_sum : row_sums_) {
    for (const count::EventInstance& instance : row_sum->instances)
      groups_.push_back(&meter_.counters().group_of(instance));
  }
  std::ranges::sort(groups_);
  groups_.erase(std::unique(groups_.begin(), groups_.end()), groups_.end());
}

ThreadModel::~ThreadModel() = default;

std::vector<markers::Term> ThreadModel::terms() const {
  const Table blank = tables_.total(meter_.blank_snapshot());
  std::vector<markers::Term> terms;
  for (std::uint32_t row = 0; row < row_sums_.size(); ++row) {
    const count::RowSum& row_sum = *row_sums_[row];
    if (row_sum.source == attach::Source::none) continue;
    const bool repeatable =
        is_repeatable(meter_.plan().events[blank.rows[row].event]) && !row_sum.some_cores_only;
    if (row_sum.source != attach::Source::kernel)
      terms.push_back({row, word_of_tool(row_sum), markers::Term::kAlwaysRuns, repeatable});
    for (const count::EventInstance& instance : row_sum.instances) {
      terms.push_back({row, static_cast<std::uint32_t>(reading_word::kKernel + instance.value),
                       static_cast<std::uint32_t>(reading_word::kKernel + instance.record +
                                                  record_layout::kRunning),
                       repeatable});
    }
  }
  return terms;
}

void ThreadModel::write_request(markers::SharedMemory shared, bool wants_slices) const {
  const auto narrow = [](std::size_t number) { return static_cast<std::uint32_t>(number); };
  std::vector<markers::EventToOpen> events;
  for (const count::OpenGroup* group : groups_) {
    for (const kernel::EventFd& fd : group->fds) {
      const auto& [attr, filter] = kernel_->events[fd.get()];
      const bool leads = fd.get() == group->leader();
      events.push_back({attr, filter.empty() ? 0 : copy_to<char>(shared, filter),
                        leads ? narrow(reading_word::kKernel + group->record + 1) : 0,
                        narrow(group->words)});
    }
  }
  const std::vector<markers::Term> all_terms = terms();
  const auto is_tool = [](const markers::Term& term) { return term.value < reading_word::kKernel; };
  const auto is_usage = [&](const markers::Term& term) {
    return is_tool(term) && term.value != reading_word::kTime;
  };
  shared.header().request = {
      .events = copy_to<markers::EventToOpen>(shared, events),
      .event_count = narrow(events.size()),
      .terms = copy_to<markers::Term>(shared, all_terms),
      .term_count = narrow(all_terms.size()),
      .groups = narrow(groups_.size()),
      .rows = narrow(row_sums_.size()),
      .reading_words = narrow(reading_word::kKernel + meter_.counters().reading_size()),
      .wants_time = wants_slices || std::ranges::any_of(all_terms, is_tool),
      .wants_usage = std::ranges::any_of(all_terms, is_usage),
      .wants_slices = wants_slices};
}

count::Snapshot ThreadModel::snapshot_of(std::span<const Word> totals) const {
  count::Snapshot snapshot = meter_.blank_snapshot();
  std::ranges::copy(totals.subspan(reading_word::kKernel, snapshot.reading.size()),
                    snapshot.reading.begin());
  for (const count::OpenGroup* group : groups_)
    snapshot.reading[group->record + record_layout::kReadResult] = group->words * sizeof(Word);
  // The time is read only if a row needs it, and a window of 0 would mean that none was open.
  snapshot.window_ns = std::max<Word>(totals[reading_word::kTime], 1);
  std::ranges::fill(snapshot.usage, kernel::Usage{totals[reading_word::kUserTime],
                                                  totals[reading_word::kSystemTime],
                                                  totals[reading_word::kSwitches]});
  return snapshot;
}

int ThreadModel::error_of(const count::RowSum& row_sum, std::span<const int> errors) const {
  for (const count::EventInstance& instance : row_sum.instances) {
    const auto group = std::ranges::lower_bound(groups_, &meter_.counters().group_of(instance));
    if (const int error = errors[group - groups_.begin()]) return error;
  }
  return 0;
}

std::vector<Row> ThreadModel::rows_of(const RegionSum& sum) const {
  std::vector<Row> rows = tables_.total(snapshot_of(sum.totals)).rows;
  const auto costs = std::span(sum.totals).last(rows.size() * markers::cost_word::kWords);
  for (std::size_t index = 0; index < rows.size(); ++index) {
    Row& row = rows[index];
    if (row_sums_[index]->source == attach::Source::none) continue;
    const int error = error_of(*row_sums_[index], sum.errors);
    if (sum.calls == 0 || error != 0) {
      row.count = {.status = Status::not_counted};
      row.reason = sum.calls == 0 ? std::string(kNoCallEnded) : why_thread_failed(error);
    } else if (row.count.counted()) {
      take_off_marker_cost(marker_cost_of(costs.subspan(index * markers::cost_word::kWords)),
                           scales_, row);
    }
  }
  return rows;
}

}  // namespace forge_stat::session
