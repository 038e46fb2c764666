#include "analysis/profile/profile_analyser.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/text.hpp"
#include "report/text_table.hpp"
#include "result/codes.hpp"

namespace forge_stat::analysis {
namespace {

constexpr Code<Names, std::string, std::string> kStacksCutShort{
    "stacks_cut_short", Severity::warning,
    "the call stacks of {} look cut short in {} of the samples, so inclusive values are too low, "
    "though self values are right; {}"};
constexpr Code<Names> kStacksMissing{
    "stacks_missing", Severity::note,
    "{} was recorded without call stacks, so there are no inclusive values: record with "
    "--profile, or with perf record -g"};
constexpr Code<Names> kAddressesMissing{
    "addresses_missing", Severity::warning,
    "the samples of {} have no addresses, so they cannot be profiled: give the perf.data of "
    "perf record, or of --profile with --record"};

constexpr Code<Names, std::string> kShortTasksUnsampled{
    "short_tasks_unsampled", Severity::warning,
    "the profile of {} lacks up to {} of it, which tasks spent after their last sample or without "
    "any: sample more often, with a shorter period or a higher freq"};

constexpr std::uint64_t kUsualClockPeriod = 250'000;

// Each task starts a period of its own, and what is left of it when the task ends is never sampled.
// Returns 0 if that is too little to matter.
std::uint64_t left_by_short_tasks(const EventProfile& event, std::optional<std::uint64_t> count,
                                  std::uint64_t period, std::uint64_t ended_tasks) {
  constexpr std::uint64_t kFewestTasks = 10;
  const std::uint64_t known = event.total + event.missed;
  if ((period <= 1 && event.samples > 0) || ended_tasks < kFewestTasks * event.self_by_run.size() ||
      count <= known)
    return 0;
  // Without a sample, the period is unknown too.
  const std::uint64_t left =
      event.samples == 0 ? *count - known : std::min(*count - known, ended_tasks * period);
  return left > *count / 10 ? left : 0;
}

// Commas between slashes separate the terms of one event.
Names event_patterns(std::span<const std::string> lists) {
  Names patterns;
  for (const std::string& list : lists) {
    for (bool in_terms = false; const std::string_view piece : split(list, ',')) {
      if (!in_terms) patterns.emplace_back();
      patterns.back().append(in_terms ? "," : "").append(trim(piece));
      const std::string& pattern = patterns.back();
      const bool has_path = pattern.starts_with("uprobe:") || pattern.starts_with("uretprobe:") ||
                            pattern.starts_with("usdt:");
      in_terms = !has_path && std::ranges::count(pattern, '/') % 2 == 1;
    }
  }
  return patterns;
}

// `cycles` also stands for cycles:u, cycles/period=9/ and cpu_core/cycles/.
bool is_named_by(const std::string& pattern, const std::string& name) {
  return std::ranges::any_of(
      std::array{pattern, pattern + "[:/]*", "*/" + pattern + "[:,/]*"},
      [&](const std::string& glob) { return fnmatch(glob.c_str(), name.c_str(), 0) == 0; });
}

bool names_cycles(const std::string& pattern) {
  return is_named_by("cycles", pattern) || is_named_by("cpu-cycles", pattern);
}

}  // namespace

void ProfileAnalyser::add_needed_events(NeededEvents& events) const {
  events.profiled = options_.events;
  events.stack_bytes = options_.stack_bytes;
}

void ProfileAnalyser::expect_cpus(const CpuSet& /*cpus*/) {
  live_ = true;
  for (SampledEvent& event : events_) event.taken = event.requested;
  if (options_.stack_bytes != 0) symbolizer_.prepare_to_unwind();
}

bool ProfileAnalyser::declare(const trace::EventType& event) {
  const bool wanted = std::ranges::any_of(event_patterns(options_.events), [&](const auto& each) {
    return is_named_by(each, event.name) || (event.clock && names_cycles(each));
  });
  events_.resize(std::max(events_.size(), event.index + 1), {.stacks = StackTable(places_)});
  SampledEvent& own = events_[event.index];
  own.name = event.auxiliary && !event.profiled ? "" : event.name;
  own.clock = event.clock || event.name.starts_with("sched:sched_stat_");
  own.requested = event.profiled;
  own.taken = wanted && !own.name.empty();
  return false;
}

void ProfileAnalyser::take(const trace::Record& record) {
  last_ns_ = std::max(last_ns_, record.time_ns);
  if (record.kind == trace::Record::Kind::exit) ++ended_tasks_;
  if (record.kind != trace::Record::Kind::sample) return map_.take(record);
  SampledEvent& event = events_[record.event->index];
  if (!event.taken) return;
  if (!record.ip) {
    ++event.unusable;
    return;
  }
  ++event.qualities[static_cast<std::size_t>(walker_.walk(record))];
  event.has_stacks = event.has_stacks || record.call_chain || record.user != nullptr;
  event.stacks.add(record.tid, walker_.frames(), record.period.value_or(1));
}

void ProfileAnalyser::next_run() {
  for (SampledEvent& event : events_) {
    if (event.taken) event.stacks.keep_run();
  }
}

std::vector<std::size_t> ProfileAnalyser::choose_events(Diagnostics& diagnostics) const {
  std::vector<std::size_t> chosen;
  const auto choose = [&](const auto& is_wanted) {
    bool any = false;
    for (std::size_t index = 0; index < events_.size(); ++index) {
      if (!events_[index].taken || !is_wanted(events_[index])) continue;
      any = true;
      // An event that is there twice is taken once, and with its stacks if it can be.
      const auto twin = std::ranges::find(chosen, events_[index].name,
                                          [&](std::size_t other) { return events_[other].name; });
      if (twin == chosen.end())
        chosen.push_back(index);
      else if (!events_[*twin].has_stacks)
        *twin = index;
    }
    return any;
  };
  for (const std::string& pattern : live_ ? Names{"*"} : event_patterns(options_.events)) {
    if (choose([&](const SampledEvent& each) { return is_named_by(pattern, each.name); }) || live_)
      continue;
    if (names_cycles(pattern) && choose([](const SampledEvent& each) { return each.clock; })) {
      diagnostics.push_back(
          kProfiledByClock({pattern}, events_[chosen.back()].name, "the recording lacks it"));
      continue;
    }
    Names recorded;
    for (const SampledEvent& event : events_) {
      if (!event.name.empty()) recorded.push_back(event.name);
    }
    throw Error(fmt::format("--profile: the recording has no event {}, but {}", quote(pattern),
                            recorded.empty() ? "none at all" : name_list(recorded)));
  }
  return chosen;
}

void ProfileAnalyser::require_all_found() const {
  // A live run has resolved the names already.
  if (std::ranges::any_of(events_, &SampledEvent::requested)) return;
  Diagnostics ignored;
  static_cast<void>(choose_events(ignored));
}

void ProfileAnalyser::diagnose_stacks(const SampledEvent& event, Diagnostics& diagnostics) const {
  constexpr std::uint64_t kFewestToJudge = 20;
  constexpr std::array kRemedies{
      "build with -fno-omit-frame-pointer, or sample with --call-graph dwarf",
      "they are deeper than kernel.perf_event_max_stack, which you can raise",
      "keep the files that ran, and copy more of each stack with --call-graph dwarf,65528"};
  const auto judged = std::span(event.qualities).subspan(1);
  const auto cut = judged.subspan(1);
  const std::uint64_t all = std::accumulate(judged.begin(), judged.end(), std::uint64_t{0});
  const std::uint64_t short_ones = all - judged.front();
  if (all < kFewestToJudge || short_ones * 2 <= all) return;
  diagnostics.push_back(kStacksCutShort(
      {event.name}, report::percent_text(short_ones, all),
      kRemedies[static_cast<std::size_t>(std::ranges::max_element(cut) - cut.begin())]));
}

// Line tables are slow to read, so only the functions that matter most get their lines.
void ProfileAnalyser::describe_functions(ProfileReport& report, Diagnostics& diagnostics) {
  constexpr std::uint64_t kSmallestShare = 1000;
  std::vector<std::uint32_t> notable;
  std::vector<std::uint32_t> sampled;
  for (std::size_t index = 0; index < report.events.size(); ++index) {
    const std::vector<ProfileReport::Row>& rows = report.events[index].rows;
    for (std::size_t at = 0; at < rows.size(); ++at) {
      const bool matters =
          at < kProfileLines ||
          rows[at].inclusive >= report.profile.events[index].total / kSmallestShare;
      if (matters) notable.push_back(rows[at].function);
      if (matters || rows[at].self != 0) sampled.push_back(rows[at].function);
    }
  }
  symbolizer_.add_sources(notable, report.profile.functions);
  symbolizer_.explain_gaps(sampled, report.profile.functions, diagnostics);
}

SectionPtr ProfileAnalyser::finish(const TraceEnd& end) {
  if (keeps_last_run_) next_run();
  ProfileReport report{.coverage = end.focus.target};
  Profile& profile = report.profile;
  // A recording that was cut short may lack the events.
  const bool any_taken = std::ranges::any_of(events_, &SampledEvent::taken);
  const auto chosen = any_taken ? choose_events(end.diagnostics) : std::vector<std::size_t>();
  const auto functions = symbolizer_.name(places_, end.facts, last_ns_, profile.functions);
  for (const std::size_t index : chosen) {
    const SampledEvent& event = events_[index];
    const auto known =
        index < end.facts.events.size() ? end.facts.events[index] : trace::TraceFacts::Event();
    if (event.unusable > 0) add_for_name(end.diagnostics, kAddressesMissing({}), event.name);
    if (event.unusable > 0 || !known.unsupported.empty()) continue;
    EventProfile& own =
        profile.events.emplace_back(EventProfile{event.name, event.clock ? "ns" : ""});
    event.stacks.fill(functions, own);
    const std::uint64_t period = own.samples > 0    ? own.total / own.samples
                                 : own.unit.empty() ? 1
                                                    : kUsualClockPeriod;
    own.missed = known.lost.value_or(0) * period;
    if (const std::uint64_t left = left_by_short_tasks(own, known.count, period, ended_tasks_)) {
      own.missed += left;
      end.diagnostics.push_back(
          kShortTasksUnsampled({event.name}, report::percent_text(left, *known.count)));
    }
    const bool has_stacks = event.has_stacks || own.samples == 0;
    report.events.push_back({rank_functions(profile, own), has_stacks, known.lost});
    if (!has_stacks) add_for_name(end.diagnostics, kStacksMissing({}), event.name);
    diagnose_stacks(event, end.diagnostics);
  }
  if (report.events.empty()) return nullptr;
  describe_functions(report, end.diagnostics);
  return profile_section(std::move(report));
}

}  // namespace forge_stat::analysis
