#include "forge_stat/counters.hpp"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <numeric>
#include <utility>

#include "api/factory.hpp"
#include "api/texts.hpp"
#include "base/escape.hpp"
#include "base/format.hpp"
#include "count/row_sum.hpp"
#include "count/table_builder.hpp"
#include "kernel/raw_syscall.hpp"
#include "metrics/binding.hpp"

namespace forge_stat {
namespace {

constexpr const char* kTargetGone = "the target was gone before its times could be read";

// Leaves the metrics in `bindings`, without their events.
count::Plan plan_for(const kernel::Machine& machine, std::string_view events,
                     const Options& options, const attach::Target& target,
                     metrics::Bindings& bindings, std::vector<std::string>& typed_names) {
  if (options.topdown_level < 0 || options.topdown_level > metrics::kDeepestTopdownLevel)
    throw Error(
        fmt::format("the top-down level must be from 0 to {}", metrics::kDeepestTopdownLevel));
  events::Resolver resolver(machine.roots);
  const bool has_metrics = !options.metrics.empty() || options.topdown_level > 0;
  if (!events.empty() || !has_metrics) bindings.groups = resolver.resolve(events);
  if (has_metrics) {
    metrics::MachineFacts facts(machine.roots, resolver, {target});
    metrics::Binder binder(machine, facts, {}, bindings);
    if (!options.metrics.empty()) binder.add(options.metrics);
    if (options.topdown_level > 0) binder.add_topdown(options.topdown_level);
    binder.pack(false);
  }
  std::vector<events::EventGroup> groups = std::move(bindings.groups);
  for (events::EventGroup& group : groups) {
    for (events::Event& event : group.members) {
      typed_names.push_back(event.name);
      // A typed event has one Count, so there is no room for a row for each PMU.
      if (!event.differs_by_pmu) continue;
      event.unavailable = fmt::format(
          "its code means something else on each type of core: name the PMU, as in {}/.../",
          event.encodings.front().pmu);
      event.encodings.clear();
    }
  }
  const std::size_t core_types = resolver.core_types_among(groups);
  return count::make_plan(machine, std::move(groups), target, core_types);
}

}  // namespace

namespace impl {

// Tells whether we are still the process that made it, or a forked child. It uses a page that fork
// zeroes, which saves a getpid() at each start and stop.
class ProcessMark {
 public:
  ProcessMark() {
    void* page = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED) return;
    mark_ = static_cast<bool*>(page);
    *mark_ = madvise(page, 1, MADV_WIPEONFORK) == 0;
  }
  ProcessMark(const ProcessMark&) = delete;
  ProcessMark& operator=(const ProcessMark&) = delete;
  ~ProcessMark() {
    if (mark_ != nullptr) munmap(mark_, 1);
  }

  [[nodiscard]] bool is_current() const noexcept {
    return (mark_ != nullptr && *mark_) || getpid() == pid_;
  }

 private:
  bool* mark_ = nullptr;
  pid_t pid_ = getpid();
};

}  // namespace impl

struct Counters::State {
  // A point that counts are taken from.
  struct Origin {
    count::Snapshot snapshot;
    std::uint64_t regions = 0;
  };

  State(const kernel::Machine& machine, std::string_view events, const Options& options,
        attach::Target counted)
      : target(std::move(counted)),
        plan(plan_for(machine, events, options, target, bindings, typed_names)),
        meter(machine, plan, target),
        now(meter.blank_snapshot()),
        start{now},
        mark{now},
        overheads(plan.events.size()),
        least_overheads(plan.events.size()) {
    std::vector<std::size_t> locations(meter.counters().locations.size());
    std::iota(locations.begin(), locations.end(), 0);
    for (std::size_t event = 0; event < plan.events.size(); ++event) {
      row_sums.push_back(count::RowSum::of(meter, event, locations));
    }
    timed_task = find_timed_task();
    describe_events(machine.roots);
    if (&machine.kernel == &kernel::linux_kernel()) find_shortcut();
  }

  void describe_events(const Roots& roots) {
    auto texts = std::make_shared<Results::Texts>();
    texts->events.reserve(plan.events.size());  // The counts point into them.
    for (std::size_t event = 0; event < plan.events.size(); ++event) {
      const attach::PlannedEvent& planned = plan.events[event];
      const std::string& failure = meter.counters().failures[event];
      texts->events.push_back({typed_names[event], planned.event.name, planned.event.unit,
                               failure.empty() ? planned.reason : failure,
                               std::ranges::binary_search(bindings.for_topdown, event)});
      const Results::Texts::Event& text = texts->events.back();
      totals.counts_.push_back({.name = text.name,
                                .reason = text.reason,
                                .unit = text.unit,
                                .scale = planned.event.scale});
    }
    for (const auto* diagnostics :
         {&plan.diagnostics, &meter.counters().diagnostics, &std::as_const(bindings.diagnostics)}) {
      for (const Diagnostic& one : *diagnostics) texts->notes.push_back(one.message());
    }
    texts->metrics = std::move(bindings.metrics);
    if (!texts->metrics.empty()) texts->rows = count::TableBuilder(meter, {}, roots).total(now);
    totals.texts_ = std::move(texts);
    region = totals;
  }

  // All the events are in one plain kernel group on one location, so a read needs no summing.
  void find_shortcut() {
    const std::vector<count::OpenGroup>& groups = meter.counters().groups;
    const bool plain = std::ranges::all_of(row_sums, [](const count::RowSum& row_sum) {
      return row_sum.source == attach::Source::kernel && !row_sum.is_snapshot &&
             !row_sum.some_cores_only;
    });
    // The shortcut cannot tell that a CPU went offline.
    if (!plain || groups.size() != 1 || target.counts_cpus()) return;
    for (const count::RowSum& row_sum : row_sums)
      shortcut.values.push_back(row_sum.instances[0].value);
    shortcut.fd = groups[0].leader();
    shortcut.bytes = groups[0].words * sizeof(std::uint64_t);
    shortcut.in_user_space = meter.reads_in_user_space();
  }

  void refresh() noexcept {
    meter.read(now);
    fresh = depth == 0;
    if (depth > 0) check_target();
  }

  void move_to_now(Origin& origin) noexcept {
    if (!fresh) refresh();
    origin.snapshot = now;  // The sizes are equal, so this allocates nothing.
    origin.regions = regions;
  }

  // /proc forgets the times of a reaped task, and the library does not poll to save them in time.
  void check_target() noexcept {
    if (timed_task == 0 || timed_task == gettid()) return;
    target_gone = target_gone || (kill(timed_task, 0) != 0 && errno == ESRCH);
  }

  // The task whose times the tool events read, or 0.
  [[nodiscard]] pid_t find_timed_task() const {
    const bool timed = std::ranges::any_of(
        row_sums, [](const count::RowSum& row_sum) { return !row_sum.usages.empty(); });
    if (!timed || target.counts_cpus()) return 0;
    return target.kind == attach::Target::Kind::calling_thread ? gettid() : target.ids.front();
  }

  // A forked child shares the descriptors, and toggling them would stop the parent's counting.
  [[nodiscard]] bool may_toggle() const noexcept {
    return opening_process.is_current() || meter.reads_in_user_space();
  }

  const Results& fill(Results& results, const Origin& origin) noexcept {
    if (!fresh) refresh();
    for (std::size_t event = 0; event < row_sums.size(); ++event) {
      EventCount found = row_sums[event].count(origin.snapshot, now);
      if (target_gone && found.counted() && !row_sums[event].usages.empty()) {
        found = {.status = Status::not_counted, .reason = kTargetGone};
      }
      Count& count = results.counts_[event];
      count.status = found.status;
      count.raw = found.raw;
      count.enabled_ns = found.enabled_ns;
      count.running_ns = found.running_ns;
      count.resolution = found.resolution_ns;
      count.overhead = std::min(found.value, overheads[event] * (regions - origin.regions));
      count.value = found.counted() ? std::optional(found.value - count.overhead) : std::nullopt;
      if (found.status != Status::not_supported) count.reason = found.reason;
    }
    shortcut_ready = false;
    return results;
  }

  const Results& read_in_full() noexcept {
    fill(totals, start);
    shortcut_ready = shortcut.fd >= 0 && !calibrated;
    for (std::size_t event = 0; event < row_sums.size(); ++event) {
      const Count& count = totals.counts_[event];
      if (!count.value || (row_sums[event].cannot_be_zero && count.raw == 0))
        shortcut_ready = false;
    }
    return totals;
  }

  std::vector<std::string> typed_names;
  metrics::Bindings bindings;
  const attach::Target target;
  const count::Plan plan;
  count::Meter meter;
  const impl::ProcessMark opening_process;
  pid_t timed_task = 0;
  std::vector<count::RowSum> row_sums;

  count::Snapshot now;
  Origin start;
  Origin mark;
  bool fresh = true;  // Nothing has been counted since `now` was read.
  bool target_gone = false;
  std::uint64_t depth = 0;
  std::uint64_t regions = 0;

  bool calibrated = false;
  std::vector<std::uint64_t> overheads;
  std::vector<std::optional<std::uint64_t>> least_overheads;

  struct {
    int fd = -1;
    std::size_t bytes = 0;
    std::vector<std::size_t>
        values;  // Where each event's is. The leader need not be the first typed.
    bool in_user_space = false;
  } shortcut;
  bool shortcut_ready = false;  // `totals` are all counted, so that only their numbers can change.

  Results totals;
  Results region;
};

Counters impl::Factory::open(const kernel::Machine& machine, std::string_view events,
                             const forge_stat::Target& target, const Options& options) {
  using Kind = attach::Target::Kind;
  using Asked = forge_stat::Target::Kind;
  attach::Target counted{.kind = Kind::cpus, .whole_run = false};
  switch (target.kind_) {
    case Asked::calling_thread:
      counted = {.kind = Kind::calling_thread, .ids = {0}, .inherit = false};
      counted.user_space_reads = options.user_space_reads;
      break;
    case Asked::this_process:
      counted = {.kind = Kind::processes, .ids = {getpid()}};
      break;
    case Asked::process:
      counted = {.kind = Kind::processes, .ids = {target.id_}};
      break;
    case Asked::thread:
      counted = {.kind = Kind::threads, .ids = {target.id_}, .inherit = false};
      break;
    case Asked::cpus:
      counted.cpus = CpuSet::parse(target.cpus_).value_or(CpuSet());
      if (counted.cpus.empty()) {
        throw Error(quote(target.cpus_) + " is not a list of CPUs such as 0-3,8");
      }
      break;
    case Asked::all_cpus:
      break;
  }
  if (counted.has_running_tasks() && counted.ids.front() <= 0)
    throw Error(fmt::format("{} is not the id of a process or a thread", target.id_), ESRCH);
  validate(counted, machine.roots);
  return Counters(std::make_unique<Counters::State>(machine, events, options, std::move(counted)));
}

Counters::Counters(std::string_view events, const Target& target, const Options& options)
    : Counters(impl::Factory::open({kernel::linux_kernel(), Roots()}, events, target, options)) {}

Counters::Counters(std::unique_ptr<State> state) noexcept : state_(std::move(state)) {}
Counters::Counters(Counters&& other) noexcept = default;
Counters& Counters::operator=(Counters&& other) noexcept = default;
Counters::~Counters() = default;

// Never inlined, even across files: calibration relies on every region taking the same path.
[[gnu::noinline]] void Counters::start() noexcept {
  State& state = *state_;
  if (state.depth++ > 0 || !state.may_toggle()) return;
  ++state.regions;
  state.fresh = false;
  state.meter.start();
}

[[gnu::noinline]] void Counters::stop() noexcept {
  State& state = *state_;
  if (state.depth == 0 || --state.depth > 0 || !state.may_toggle()) return;
  state.meter.stop();
  state.check_target();
}

const Results& Counters::read() noexcept {
  using namespace count::record_layout;
  State& state = *state_;
  if (!state.shortcut_ready || state.fresh || state.meter.counters().any_control_failed)
    return state.read_in_full();

  std::uint64_t* now = state.now.reading.data();
  long got = 0;
  if (state.shortcut.in_user_space) {
    state.meter.read(state.now);
    got = static_cast<long>(now[kReadResult]);
  } else {
    // The system call is made from here because each return after it is mispredicted.
    got = kernel::raw_syscall(SYS_read, long{state.shortcut.fd}, now + 1, state.shortcut.bytes);
  }
  const std::uint64_t* start = state.start.snapshot.reading.data();
  const std::uint64_t enabled = now[kEnabled] - start[kEnabled];
  const std::uint64_t running = now[kRunning] - start[kRunning];
  if (got <= 0 || enabled != running) return state.read_in_full();
  const std::size_t* at = state.shortcut.values.data();
  for (Count& count : state.totals.counts_) {
    count.raw = now[*at] - start[*at];
    *count.value = count.raw;
    count.enabled_ns = enabled;
    count.running_ns = running;
    ++at;
  }
  return state.totals;
}

void Counters::reset() noexcept {
  state_->move_to_now(state_->start);
  state_->shortcut_ready = false;
}

void Counters::set_mark() noexcept { state_->move_to_now(state_->mark); }

const Results& Counters::since_mark() noexcept {
  return state_->fill(state_->region, state_->mark);
}

// The least count of an empty region is its undisturbed cost. Taking off more could hide real work.
void Counters::learn_overhead(const Results& empty_region, bool first) noexcept {
  State& state = *state_;
  state.calibrated = true;
  for (std::size_t event = 0; event < empty_region.size(); ++event) {
    const Count& count = empty_region.counts_[event];
    std::optional<std::uint64_t>& least = state.least_overheads[event];
    if (first) least.reset();
    if (count.value) least = std::min(least.value_or(UINT64_MAX), *count.value + count.overhead);
    state.overheads[event] = least.value_or(0);
  }
}

Handle Counters::handle(std::string_view name) const {
  const Results& totals = state_->totals;
  return static_cast<Handle>(&totals[name] - totals.begin());
}

const std::vector<std::string>& Counters::notes() const noexcept {
  return state_->totals.texts_->notes;
}

bool Counters::reads_in_user_space() const noexcept { return state_->meter.reads_in_user_space(); }

}  // namespace forge_stat
