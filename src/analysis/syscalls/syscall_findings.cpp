// The part of SyscallAnalyser that turns its books into reports.

#include <utility>

#include "analysis/sched/sched_analyser.hpp"
#include "analysis/syscalls/syscall_analyser.hpp"
#include "base/arithmetic.hpp"

namespace forge_stat::analysis {
namespace {

constexpr Code<std::string> kSyscallsMissing{"syscalls_missing", Severity::warning,
                                             "--syscalls has no report: {}"};
constexpr Code<std::uint64_t> kSyscallSamplesUnusable{
    "syscall_samples_unusable", Severity::warning,
    "{} samples of system calls lack their thread or a field"};
constexpr Code<> kSyscallHitsSkipped{
    "syscall_hits_skipped", Severity::warning,
    "only some system calls were sampled, so an entry may be paired with a later call's return"};
constexpr Code<> kSyscallsOnSomeCpus{
    "syscalls_on_some_cpus", Severity::note,
    "a system call that begins or returns on another CPU is not paired, and may seem to be in "
    "progress or be paired with a later call's return"};
constexpr Code<std::string> kSyscallArchitectureInferred{
    "syscall_architecture_inferred", Severity::note,
    "the recording does not name its architecture: system calls have the names of {}, which the "
    "addresses in their arguments fit"};
constexpr Code<> kSyscallsUnnamed{
    "syscalls_unnamed", Severity::note,
    "system calls are shown by number: the trace does not show that it is from x86 or arm"};
constexpr Code<std::uint64_t> kSyscallWordSizeAssumed{
    "syscall_word_size_assumed", Severity::note,
    "{} system calls are named as those of a 64-bit program, though nothing shows whether their "
    "tasks were 32-bit"};

bool is_32_bit_kernel(const trace::TraceFacts& facts) {
  return !facts.architecture.empty() && facts.architecture.find("64") == std::string::npos;
}

}  // namespace

Architecture SyscallAnalyser::architecture(const trace::TraceFacts& facts) const {
  if (facts.window) return own_architecture();
  return facts.architecture.empty() ? votes_.winner() : architecture_named(facts.architecture);
}

SyscallReport SyscallAnalyser::report_so_far(const SyscallBooks& books,
                                             const trace::TraceFacts& facts, const Focus& focus) {
  std::map<CallId, std::string> names;
  const auto name_of = [&](CallId call) -> std::string {
    if (call.table == CallId::Table::none) return "";
    if (call == kUnseenCall) return "(not traced)";
    if (call.table == CallId::Table::named) return event_names_[call.number];
    std::string& name = names[call];
    const bool narrow = call.table == CallId::Table::narrow || is_32_bit_kernel(facts);
    if (name.empty()) name = syscall_name(architecture(facts), narrow, call.number);
    return name;
  };
  SyscallReport report{.start_ns = facts.window ? facts.window->start_ns : first_ns_,
                       .end_ns = facts.window ? facts.window->end_ns : last_ns_,
                       .coverage = focus.target};
  if (sched_ != nullptr && sched_->tells_sleeps()) report.sleepers.emplace();
  // The kernel writes no record for a loss at the very end, which may have taken any return.
  if (std::exchange(reported_lost_, facts.lost) < facts.lost) lose_track();

  std::vector<std::int32_t> ended;  // Some traces have no exit records.
  for (auto& [key, thread] : threads_) {
    if (thread.in_call) book_sleep(thread, thread.call, report.end_ns);
    if (facts.window) book_gap(thread, report.end_ns);  // It may hang in its own code.
    book_held(thread);
    if (!thread.in_call) continue;
    std::string name = name_of(settled(thread, thread.call));
    const bool return_is_traced = thread.call.table == CallId::Table::named
                                      ? named_exits_.contains(thread.call.number)
                                      : has_raw_exit_;
    if (never_returns(name) || !return_is_traced) {
      ended.push_back(key);
    } else {
      report.in_progress.push_back(
          {thread.name, std::move(name), minus_or_zero(report.end_ns, thread.since_ns)});
    }
  }
  for (const std::int32_t key : ended) end_thread(key);
  books.fill(report, name_of);
  return report;
}

std::string SyscallAnalyser::interval(const TraceInterval& interval) {
  if (why_not_sampled(interval.facts)) return "";
  SyscallReport report = report_so_far(books_.back(), interval.facts, interval.focus);
  books_.back() = {};
  report.start_ns = std::max(report.start_ns, std::exchange(reported_until_ns_, report.end_ns));
  // Sampling was off throughout.
  if (report.end_ns <= report.start_ns && report.calls.empty()) return "";
  for (SectionPtr& section : syscall_interval_sections(std::move(report), interval.time_ns))
    interval.sections.push_back(std::move(section));
  return "";
}

std::optional<std::string> SyscallAnalyser::why_not_sampled(const trace::TraceFacts& facts) const {
  for (std::size_t index = 0; index < std::min(known_.size(), facts.events.size()); ++index) {
    const Known& known = known_[index];
    const bool raw = known.meaning != Meaning::none && known.named.table == CallId::Table::none;
    if (raw && !facts.events[index].unsupported.empty()) return facts.events[index].unsupported;
  }
  if (facts.hides_times) return "the samples have no times";
  const bool has_entries = std::ranges::count(known_, Meaning::entry, &Known::meaning) > 0;
  if (has_entries && (has_raw_exit_ || !named_exits_.empty())) return std::nullopt;
  return "the trace needs both raw_syscalls:sys_enter and raw_syscalls:sys_exit, or the entries "
         "and returns of single calls";
}

void SyscallAnalyser::diagnose(const SyscallReport& report, const trace::TraceFacts& facts,
                               Diagnostics& diagnostics) const {
  diagnose_unpaired(report, diagnostics);
  if (unusable_ > 0) diagnostics.push_back(kSyscallSamplesUnusable(unusable_));
  if (skips_hits_) diagnostics.push_back(kSyscallHitsSkipped());
  if (report.coverage.kind == Coverage::Kind::cpus) diagnostics.push_back(kSyscallsOnSomeCpus());
  if (books_.front().sums_ended_tasks())
    add_unique(diagnostics, kEndedTasksSummed(kMostEndedTasks));
  if (!has_raw_entry_ || !has_raw_exit_ || report.calls.empty()) return;
  const Architecture named_as = architecture(facts);
  if (named_as == Architecture::unknown) return diagnostics.push_back(kSyscallsUnnamed());
  if (!facts.window && facts.architecture.empty()) {
    diagnostics.push_back(
        kSyscallArchitectureInferred(named_as == Architecture::x86 ? "x86-64" : "arm64"));
  }
  if (guessed_ > 0 && !is_32_bit_kernel(facts))
    diagnostics.push_back(kSyscallWordSizeAssumed(guessed_));
}

std::optional<SyscallReport> SyscallAnalyser::report(const trace::TraceFacts& facts,
                                                     const Focus& focus, Diagnostics& diagnostics) {
  std::optional<std::string> why = why_not_sampled(facts);
  if (!why && !facts.window && first_ns_ > last_ns_) why = "the trace has no samples";
  if (why) {
    diagnostics.push_back(kSyscallsMissing(*why));
    return std::nullopt;
  }
  SyscallReport report = report_so_far(books_.front(), facts, focus);
  sort_report(report);
  diagnose(report, facts, diagnostics);
  return report;
}

SectionPtr SyscallAnalyser::finish(const TraceEnd& end) {
  std::optional<SyscallReport> found = report(end.facts, end.focus, end.diagnostics);
  if (!found) return nullptr;
  if (!end.window_ns) end.window_ns = found->end_ns - found->start_ns;
  const Sections sections = syscall_sections(std::move(*found));
  details_ = sections.back();
  return sections.front();
}

}  // namespace forge_stat::analysis
