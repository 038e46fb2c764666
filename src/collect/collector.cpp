#include "collect/collector.hpp"

#include <sys/stat.h>

#include <bit>
#include <cerrno>
#include <numeric>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "kernel/cgroup.hpp"
#include "kernel/topology.hpp"

namespace forge_stat::collect {
namespace {

constexpr Code<std::uint64_t, std::string, std::uint64_t> kBpfMapFull{
    "bpf_map_full", Severity::warning,
    "{} updates were lost because the BPF collector's map of {} was full; try -m {}K"};
constexpr Code<std::uint64_t> kBpfRunsSkipped{
    "bpf_runs_skipped", Severity::warning,
    "{} events were lost because the kernel skipped a BPF program that was running already; try "
    "--collector samples"};
constexpr Code<> kBpfNeverOn{"bpf_never_on", Severity::warning,
                             "--sched and --syscalls have no report: counting was never on"};

CollectorOptions with_map_size(CollectorOptions options, const Roots& roots) {
  // More CPUs make more sums and tasks in the time that it takes to fetch them.
  if (options.map_bytes == 0)
    options.map_bytes = kUsualMapBytes * std::bit_ceil(1 + kernel::online_cpus(roots).size() / 17);
  return options;
}

bool is_on_some_cpus(const attach::Target& target, const Roots& roots) {
  return target.counts_cpus() && target.cpus != kernel::online_cpus(roots);
}

std::map<std::uint64_t, bpf_choice> places_of(const attach::Target& target, const Roots& roots,
                                              std::span<const std::string> cgroups) {
  std::map<std::uint64_t, bpf_choice> places;
  for (const int cpu : target.cpus) places[TARGET_CPU + cpu] = CHOSEN;
  for (const std::string& name : cgroups) {
    // A cgroup's id is the inode number of its folder.
    struct stat folder{};
    if (stat(kernel::cgroup_folder(roots, name).c_str(), &folder) != 0)
      throw system_error("cannot open the cgroup " + quote(name), errno);
    places[TARGET_CGROUP + folder.st_ino] = CHOSEN;
  }
  return places;
}

}  // namespace

Collector::Collector(const Roots& roots, const attach::Target& target, CollectorOptions options)
    : options_(with_map_size(std::move(options), roots)),
      places_(places_of(target, roots, options_.cgroups)),
      // The target may grow before it is followed.
      programs_(roots,
                {.sched = options_.sched,
                 .syscalls = options_.syscalls,
                 .everybody = target.counts_cpus(),
                 .inherit = target.inherit,
                 .some_cpus = is_on_some_cpus(target, roots),
                 .some_cgroups = !options_.cgroups.empty()},
                options_.map_bytes,
                places_.size() + 4 * attach::locations_of(target, roots).size() + 4096),
      ledger_(kernel::online_cpus(roots), options_.intervals) {}

void Collector::follow(const analysis::Focus& focus, bool on_exec) {
  focus_ = focus;
  std::map<std::uint64_t, bpf_choice> targets = places_;
  const bpf_choice choice = on_exec ? CHOSEN_AT_EXEC : CHOSEN;
  for (const std::int32_t pid : focus.pids) targets[TARGET_PROCESS + pid] = choice;
  for (const std::int32_t tid : focus.tids) targets[TARGET_THREAD + tid] = choice;
  programs_.set_targets(targets);
}

void Collector::start() {
  if (std::exchange(is_open_, true)) return;
  take_ended();  // Those that ended after the last window still belong to it.
  programs_.order(ORDER_OPEN);
  ledger_.set_clock(programs_.globals());
}

void Collector::stop() {
  if (!std::exchange(is_open_, false)) return;
  programs_.order(ORDER_CLOSE);
  ledger_.set_clock(programs_.globals());
}

void Collector::take_ended() {
  programs_.take_ended([&](const bpf_task& task) { ledger_.take_ended(task); });
}

// A task that ended before the swap has no sums after it.
void Collector::drain(bpf_order on_each_cpu) {
  take_ended();
  programs_.order(ORDER_SWAP, on_each_cpu);
  ledger_.set_clock(programs_.globals());
  programs_.take_sums([&](const auto& key, const auto& sum) { ledger_.take_sum(key, sum); });
  ledger_.close_ended();
}

void Collector::read_everything() {
  drain(ORDER_CUT);
  ledger_.take_cpus(programs_.cpus(), programs_.globals());
  programs_.read_tasks([&](const bpf_task& task) { ledger_.take_live(task); });
  take_ended();  // Those that ended meanwhile.
}

Sections Collector::interval(std::uint64_t time_ns) {
  const Period period = ledger_.next_interval();
  Sections sections;
  if (period.end_ns == period.start_ns) return sections;  // Counting was off throughout.
  if (options_.syscalls) {
    sections = analysis::syscall_interval_sections(
        period.syscall_report(focus_.target, options_.sched), time_ns);
  }
  if (options_.sched) {
    sections.insert(sections.begin(), analysis::sched_interval_section(
                                          period.sched_report(focus_.on_every_cpu()), time_ns));
  }
  return sections;
}

std::uint64_t Collector::lost() const {
  const bpf_globals globals = programs_.globals();
  return std::accumulate(globals.lost, globals.lost + LOSS_KINDS, programs_.skipped_runs());
}

Diagnostics Collector::losses() const {
  Diagnostics diagnostics;
  const bpf_globals globals = programs_.globals();
  constexpr std::array<const char*, LOSS_KINDS> kMaps{"tasks", "sums", "ended tasks"};
  for (std::size_t kind = 0; kind < LOSS_KINDS; ++kind) {
    if (globals.lost[kind] > 0)
      diagnostics.push_back(kBpfMapFull(globals.lost[kind], kMaps[kind], options_.map_bytes >> 8));
  }
  if (const std::uint64_t skipped = programs_.skipped_runs())
    diagnostics.push_back(kBpfRunsSkipped(skipped));
  return diagnostics;
}

Sections Collector::finish(Diagnostics& diagnostics) {
  const Period& total = ledger_.total();
  if (total.start_ns == 0) {
    diagnostics.push_back(kBpfNeverOn());
    return {};
  }
  add_unique(diagnostics, losses());
  if (!total.ended_by_name.empty())
    add_unique(diagnostics, analysis::kEndedTasksSummed(analysis::kMostEndedTasks));
  if (total.gaps > 0) add_unique(diagnostics, analysis::kSchedGaps(total.gaps));
  Sections sections;
  if (options_.syscalls) {
    analysis::SyscallReport report = total.syscall_report(focus_.target, options_.sched);
    analysis::diagnose_unpaired(report, diagnostics);
    sections = analysis::syscall_sections(std::move(report));
  }
  if (options_.sched)
    sections.insert(sections.begin(),
                    analysis::sched_section(total.sched_report(focus_.on_every_cpu())));
  return sections;
}

}  // namespace forge_stat::collect
