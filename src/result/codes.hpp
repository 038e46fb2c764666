#pragma once

#include "result/diagnostic.hpp"

namespace forge_stat::inline result {

// The wording of every diagnostic of the engine. An analyser, an importer or an instrument declares
// its own codes in its own folder. docs/output.md lists them all.

// Rows.
inline constexpr Code<Names, std::string> kNotSupported{"not_supported", Severity::warning,
                                                        "{} not supported: {}"};
inline constexpr Code<Names, std::string> kNotCounted{"not_counted", Severity::warning,
                                                      "{} not counted: {}"};
inline constexpr Code<Names> kMissingRuns{
    "missing_runs", Severity::warning,
    "{} not counted in every run: the mean is of the runs that were"};
inline constexpr Code<Names, std::string> kMissingIntervals{
    "missing_intervals", Severity::note,
    "{} not counted in some intervals, though the total covers them: {}"};
inline constexpr Code<Names> kMultiplexed{
    "multiplexed", Severity::warning,
    "{} multiplexed: the PMU has too few counters, so each ran for only part of the time"};
inline constexpr Code<> kUnscaled{
    "unscaled", Severity::note,
    "with --no-scale, multiplexed counts cover only the time that they ran"};
inline constexpr Code<Names> kCoarseTime{
    "coarse_time", Severity::note,
    "{} is within a few steps of its resolution, because the kernel gives this target's times only "
    "by the tick: count for longer, or use task-clock"};
inline constexpr Code<> kCoarseIntervals{
    "coarse_intervals", Severity::note,
    "in some intervals a user or system time is within a few steps of its resolution, because the "
    "kernel gives this target's times only by the tick"};
inline constexpr Code<std::string> kTimesUnreadable{
    "times_unreadable", Severity::note, "the command's user and system times are unknown: {}"};
inline constexpr Code<Names, std::string> kMetricWithoutValue{
    "metric_without_value", Severity::note, "{} without a value: {}"};
inline constexpr Code<Names> kMetricApproximate{
    "metric_approximate", Severity::note,
    "{} marked approx: the counts were not scheduled together, in one kernel group, or a time is "
    "coarse"};
inline constexpr Code<Names, std::string> kMetricImpossible{
    "metric_impossible", Severity::warning,
    "{} marked impossible: {}. Counts that took turns, or a formula that only estimates, can give "
    "that"};
inline constexpr Code<Names, std::string> kColumnImpossible{"column_impossible", Severity::note,
                                                            "{} marked impossible: {}"};
inline constexpr Code<Names, Names> kMetricOnSomeCores{
    "metric_on_some_cores", Severity::note,
    "{} computed for {} only: the other cores do not count all of its events"};
inline constexpr Code<Names, std::string> kMetricLacks{"metric_lacks", Severity::note,
                                                       "{} may have no value: {}"};
inline constexpr Code<Names, std::string> kMetricAssumes{"metric_assumes", Severity::note,
                                                         "{} estimated: {}"};
inline constexpr Code<Names, std::uint64_t> kTopdownShallow{
    "topdown_shallow", Severity::note, "the top-down tree of {} ends at level {}"};
inline constexpr Code<Names, std::string> kTopdownLeftOut{"topdown_left_out", Severity::warning,
                                                          "{} has no top-down tree: {}"};
inline constexpr Code<Names> kTopdownInCycles{
    "topdown_in_cycles", Severity::note,
    "{} cannot count pipeline slots, so its top-down tree is estimated from stalled cycles"};

// Planning.
inline constexpr Code<Names, std::string> kUserModeOnly{"user_mode_only", Severity::note,
                                                        "{} limited to user mode: {}"};
inline constexpr Code<Names> kAlwaysZero{
    "always_zero", Severity::note,
    "{} can only be 0: it happens in kernel mode, which was excluded"};
inline constexpr Code<Names> kClockIgnoresLevels{
    "clock_ignores_levels", Severity::note,
    "{} counts time in both user and kernel mode: a clock ignores the modifiers u and k"};
inline constexpr Code<Names> kAddressNeverMapped{
    "address_never_mapped", Severity::warning,
    "{} will count 0, because no program maps that address. For a position-independent program, nm "
    "prints only offsets: add the address that it is loaded at, or link with -no-pie"};
inline constexpr Code<Names, Names> kAddressIsOffset{
    "address_is_offset", Severity::warning,
    "{} will probably count 0, because {} is position-independent and that address is only an "
    "offset in it: add the address that it is loaded at, or link with -no-pie"};
inline constexpr Code<Names> kFromRusage{
    "from_rusage", Severity::note,
    "{} taken from the scheduler's own tally (rusage), which needs no privilege"};
inline constexpr Code<Names> kIncludesGuests{
    "includes_guests", Severity::note,
    "{} counted with virtual machines' work: the PMU cannot exclude it"};
inline constexpr Code<Names> kInOwnCode{
    "in_own_code", Severity::note,
    "{} counted as each PMU's own event of that kind, because this kernel cannot send a generic "
    "event to one type of core"};
inline constexpr Code<Names> kIdleNotExcluded{
    "idle_not_excluded", Severity::note,
    "{} counted with idle time: the modifier I affects only samples"};
inline constexpr Code<Names> kNeedsSampling{
    "needs_sampling", Severity::note,
    "{} counts only the loads that the PMU samples, so without sampling it is about 0 whatever the "
    "program does"};
inline constexpr Code<Names> kSecondLevelTlb{
    "second_level_tlb", Severity::note,
    "{} counts only accesses to the second-level TLB on this CPU, so a miss rate from it is too "
    "high, and may exceed 100%"};
inline constexpr Code<Names> kLevelAveraged{
    "level_averaged", Severity::note,
    "{} is a level rather than a count, so a row that covers several CPUs shows their mean: use -A "
    "to see each"};
inline constexpr Code<Names> kWholeMachine{
    "whole_machine", Severity::note,
    "{} counted for the whole machine: its PMU cannot follow a task"};
inline constexpr Code<Names> kSomeCoresOnly{
    "some_cores_only", Severity::note,
    "{} counted only while on some types of core, and not scaled to the whole time"};
inline constexpr Code<Names, Names, std::string> kPmusLeftOut{"pmus_left_out", Severity::warning,
                                                              "{} counted without {}: {}"};
inline constexpr Code<std::uint64_t, Names, std::string> kGroupSplit{
    "group_split", Severity::warning, "group split at its member {}, {}: {}"};
inline constexpr Code<Names> kGroupSplitByPass{"group_split_by_pass", Severity::warning,
                                               "group split at {}: it does not fit in one pass"};
inline constexpr Code<std::uint64_t, std::string> kPasses{"passes", Severity::note,
                                                          "{} passes, each a run of its own: {}"};
inline constexpr Code<> kWouldMultiplex{
    "would_multiplex", Severity::warning,
    "the groups need more counters than the PMU has, so they would be multiplexed or not counted"};
inline constexpr Code<std::string> kWouldCountNothing{"would_count_nothing", Severity::warning,
                                                      "nothing would be counted: {}"};

// Targets.
inline constexpr Code<> kTasksOverrideCpus{"tasks_override_cpus", Severity::note,
                                           "-p and -t override -a and -C"};
inline constexpr Code<std::uint64_t> kThreadsMaybeNotCounted{
    "threads_maybe_not_counted", Severity::warning,
    "{} threads that started while we attached may not be counted"};
inline constexpr Code<std::uint64_t> kThreadsMaybeNotSampled{
    "threads_maybe_not_sampled", Severity::warning,
    "{} threads that started while we attached may not be sampled"};
inline constexpr Code<std::uint64_t> kThreadsInaccessible{
    "threads_inaccessible", Severity::warning,
    "{} threads may not be inspected: they have no rows"};
inline constexpr Code<std::uint64_t> kThreadsStartedLater{
    "threads_started_later", Severity::warning,
    "{} threads started after we attached: they have no rows"};
inline constexpr Code<std::uint64_t> kChildrenNotCounted{
    "children_not_counted", Severity::note,
    "the target had child processes before we attached ({}), and they are not counted: add "
    "--children to count them"};
inline constexpr Code<Names> kLeftRunning{
    "left_running", Severity::note,
    "{} outlived the command, and was counted only until the command ended"};
inline constexpr Code<std::string> kExecNotWatched{
    "exec_not_watched", Severity::warning,
    "the counts may be too low: the kernel stops counting at the exec of a setuid program, and we "
    "cannot tell whether that happened, because {}"};
inline constexpr Code<> kTimesTooLow{
    "times_too_low", Severity::note,
    "the user and system times are far below the time that the tasks were on a CPU: they miss "
    "children whose parent ignores SIGCHLD, orphans of an attached process, and time that a "
    "hypervisor took"};

// Sampling.
inline constexpr Code<Names, std::string> kNotSampled{"not_sampled", Severity::warning,
                                                      "{} cannot be sampled: {}"};
inline constexpr Code<Names, std::string> kFieldsUnreadable{"fields_unreadable", Severity::warning,
                                                            "the fields of {} cannot be read: {}"};
inline constexpr Code<Names, std::uint64_t, std::uint64_t> kSampleRateLowered{
    "sample_rate_lowered", Severity::note,
    "{} is sampled at {} Hz rather than {}: kernel.perf_event_max_sample_rate allows no more"};
inline constexpr Code<Names, std::string, std::string> kProfiledByClock{
    "profiled_by_clock", Severity::note, "in place of {}, the profile is of {}: {}"};
inline constexpr Code<std::uint64_t, std::uint64_t> kRingShrunk{
    "ring_shrunk", Severity::note,
    "each CPU's ring has {} KiB rather than {}: no more memory may be locked (ulimit -l, "
    "kernel.perf_event_mlock_kb)"};
inline constexpr Code<std::string> kSamplingCutShort{"sampling_cut_short", Severity::warning,
                                                     "samples are missing: {}"};
inline constexpr Code<Names> kSamplerMultiplexed{
    "sampler_multiplexed", Severity::warning,
    "{} shared a counter: the samples cover only the share of the time shown, and the total is "
    "scaled"};
inline constexpr Code<Names> kSamplerNotCounted{
    "sampler_not_counted", Severity::warning,
    "{} did not get a counter to sample with: the PMU was busy"};
inline constexpr Code<std::uint64_t, std::uint64_t, std::uint64_t> kRingOverflow{
    "ring_overflow", Severity::warning,
    "{} records were lost because a ring of {} KiB was full; try -m {}K, or fewer events"};
inline constexpr Code<std::uint64_t, std::uint64_t, std::uint64_t> kRingOverflowUncounted{
    "ring_overflow_uncounted", Severity::warning,
    "at least {} records were lost, and before Linux 6.0 the kernel does not say whose, or how "
    "many at the end: a ring of {} KiB was full; try -m {}K, or fewer events"};
inline constexpr Code<Names> kSamplesDifferFromTotal{
    "samples_differ_from_total", Severity::note,
    "{} had a total that is not samples + lost: the kernel counts a task's wakeups twice at times, "
    "and can skip a sample without reporting it"};
inline constexpr Code<Names, std::uint64_t, std::uint64_t> kPeriodsMissed{
    "periods_missed", Severity::note,
    "{} was sampled in only {} of its {} periods: interrupts came late or were throttled, or tasks "
    "ended before their period did"};
inline constexpr Code<Names> kRecordingIncomplete{
    "recording_incomplete", Severity::warning,
    "the recording {} could not be written in full, so it is truncated; the counts and the summary "
    "cover the whole run"};
inline constexpr Code<Names, std::uint64_t> kRecordingCapped{
    "recording_capped", Severity::warning,
    "the recording {} reached --max-trace-size, {} bytes, so it is truncated; the counts and the "
    "summary cover the whole run"};

// Decoding records, live or from a file.
inline constexpr Code<std::uint64_t> kRecordedRingOverflow{
    "recorded_ring_overflow", Severity::warning,
    "records lost to a full ring while recording: {}. Record with a larger -m, or fewer events"};
inline constexpr Code<std::uint64_t> kSamplesDropped{"samples_dropped", Severity::warning,
                                                     "samples dropped by the hardware: {}"};
inline constexpr Code<std::uint64_t> kUnknownKernelRecords{
    "unknown_kernel_records", Severity::note, "kernel records of an unknown type, skipped: {}"};
inline constexpr Code<std::uint64_t> kStraySamples{"stray_samples", Severity::warning,
                                                   "samples of no known event, skipped: {}"};
inline constexpr Code<std::uint64_t> kDamagedRecords{"damaged_records", Severity::warning,
                                                     "damaged records, skipped: {}"};
inline constexpr Code<std::uint64_t> kTextCutShort{
    "text_cut_short", Severity::warning,
    "the text was cut short: line {} is incomplete, and was left out"};
inline constexpr Code<> kRingsOverwritten{
    "rings_overwritten", Severity::warning,
    "perf record --overwrite keeps only each CPU's newest records, so the number lost is unknown, "
    "and the CPUs may start at different times"};
inline constexpr Code<std::uint64_t> kThrottled{
    "throttled", Severity::note,
    "times that the kernel paused sampling for being too frequent: {}"};
inline constexpr Code<std::uint64_t, std::uint64_t> kOrderingOverflow{
    "ordering_overflow", Severity::warning,
    "records taken out of order, as ordering them needs over {} MiB: {}"};
inline constexpr Code<std::uint64_t> kLateRecords{
    "late_records", Severity::note, "records that came too late to be put in order: {}"};

// Runs.
inline constexpr Code<> kTargetExited{"target_exited", Severity::note,
                                      "the target exited, so the command was ended too"};
inline constexpr Code<> kControlIgnored{
    "control_ignored", Severity::note,
    "--control ignored commands other than enable, disable and ping"};
inline constexpr Code<> kInputConsumed{
    "input_consumed", Severity::note,
    "a run read from standard input, so the next did not get the same: give the command a file"};
inline constexpr Code<std::uint64_t, std::string> kRunLeftOut{"run_left_out", Severity::note,
                                                              "run {} {}, and is not in the mean"};
inline constexpr Code<std::string> kRunsAborted{"runs_aborted", Severity::warning, "{}"};
inline constexpr Code<Names, std::string> kShellSyntaxIgnored{
    "shell_syntax_ignored", Severity::warning,
    "{} runs without a shell, so its {} does nothing special: for a shell, add --shell"};
inline constexpr Code<> kPidsHidden{
    "pids_hidden", Severity::note,
    "the trace gives no process ids, so each thread's pid is its own id"};
inline constexpr Code<> kLossesNotCut{
    "losses_not_cut", Severity::note,
    "the losses are those of the whole recording, not of the cut"};

// Comparing.
inline constexpr Code<std::uint64_t, Names> kBaselineOtherCommand{
    "baseline_other_command", Severity::warning,
    "the baseline compares {} other commands, and the first is taken: {}"};
inline constexpr Code<std::uint64_t> kBaselineFailed{
    "baseline_failed", Severity::warning,
    "the baseline ended with status {}, so its runs may not have done all their work"};
inline constexpr Code<std::string> kMachineDiffers{"machine_differs", Severity::warning,
                                                   "the machine differs from the baseline's: {}"};
inline constexpr Code<std::string, std::string> kScopeDiffers{
    "scope_differs", Severity::warning,
    "nothing can be compared: the baseline covers {}, and this covers {}"};
inline constexpr Code<Names> kNotInBaseline{
    "not_in_baseline", Severity::warning,
    "the events differ, so {} cannot be compared: not in the baseline"};
inline constexpr Code<Names> kOnlyInBaseline{
    "only_in_baseline", Severity::warning,
    "the events differ, so {} cannot be compared: only in the baseline"};
inline constexpr Code<Names> kCountedDifferently{
    "counted_differently", Severity::warning,
    "the events differ, so {} cannot be compared: the baseline has another unit, filter, formula "
    "or privilege level"};
inline constexpr Code<> kFirstRunBrokeOff{
    "first_run_broke_off", Severity::warning,
    "the command's first run broke off, so its counts are not compared"};
inline constexpr Code<std::uint64_t> kGatesNotApplied{
    "gates_not_applied", Severity::warning,
    "the runs ended with status {}, so no gate was applied"};
inline constexpr Code<Names> kGateDecidedByMean{
    "gate_decided_by_mean", Severity::warning,
    "the interval straddles the limit of --fail-if {}, so the mean decided: use more runs (-r)"};

}  // namespace forge_stat::inline result
