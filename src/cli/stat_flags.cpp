#include <algorithm>
#include <climits>

#include "base/clock.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "cli/stat_options.hpp"
#include "metrics/binding.hpp"
#include "report/series/series.hpp"

namespace forge_stat::cli {
namespace {

using Kind = session::EventArgument::Kind;

FlagAction set_number(std::uint64_t& option, std::int64_t least, std::uint64_t unit = 1) {
  return [&option, least, unit](const FlagUse& use) { option = use.number(least, INT_MAX) * unit; };
}

FlagAction add_ids(std::vector<pid_t>& ids) {
  return [&ids](const FlagUse& use) {
    for (const std::string_view word : split(use.value, ',')) {
      const auto id = parse_unsigned(trim(word));
      if (!id || *id == 0 || *id > INT_MAX) throw use.invalid("ids separated by commas");
      ids.push_back(static_cast<pid_t>(*id));
    }
  };
}

FlagAction add_argument(session::EventOptions& events, Kind kind) {
  return [&events, kind](const FlagUse& use) {
    events.arguments.push_back({kind, std::string(use.value)});
  };
}

void add_filter(std::vector<session::EventArgument>& arguments, const FlagUse& use) {
  const auto last = std::find_if(arguments.rbegin(), arguments.rend(),
                                 [](const auto& each) { return each.kind != Kind::cgroups; });
  if (last == arguments.rend() || (last->kind != Kind::events && last->kind != Kind::sampled)) {
    throw Error("--filter must follow the -e or --trace that names its tracepoint");
  }
  if (trim(use.value).empty()) throw use.invalid("an expression");
  last->filter = last->filter.empty() ? std::string(use.value)
                                      : fmt::format("({}) && ({})", last->filter, use.value);
}

FlagSection event_flags(session::EventOptions& events) {
  return {
      "Events",
      {{"event", 'e', "EVENTS", "count these; {a,b} or <a,b> is a group",
        add_argument(events, Kind::events)},
       {"filter", 0, "FILTER", "filter the tracepoints of the event just named",
        [&](const FlagUse& use) { add_filter(events.arguments, use); }},
       {"pfm-events", 0, "EVENTS", "count these libpfm4 events",
        add_argument(events, Kind::pfm_events)},
       {"detailed", 'd', "", "add cache events; -dd and -ddd add more",
        [&](const FlagUse& use) { events.detail = use.on ? std::min(events.detail + 1, 3) : 0; }},
       {"null", 'n', "", "count no events, only time", set(events.none)},
       {"all-user", 0, "", "count in user mode only", set(events.resolve.all_user)},
       {"all-kernel", 0, "", "count in kernel mode only", set(events.resolve.all_kernel)},
       {"cputype", 0, "TYPE", "on a hybrid CPU, count on this type of core only",
        [&](const FlagUse& use) { events.resolve.cpu_type = use.value; }}}};
}

FlagSection metric_flags(session::EventOptions& events) {
  const auto clear = [](bool& option) {
    return [&option](const FlagUse& use) { option = !use.on; };
  };
  const auto set_topdown = [&](const FlagUse& use) {
    events.topdown_level = use.on ? std::max(events.topdown_level, 1) : 0;
  };
  const auto set_level = [&](const FlagUse& use) {
    events.topdown_level =
        std::max(static_cast<int>(use.number(0, metrics::kDeepestTopdownLevel)), 1);
  };
  return {"Metrics",
          {{"metrics", 'M', "METRICS", "compute these: IPC, a vendor's metric, or name=formula",
            add_argument(events, Kind::metrics)},
           {"topdown", 0, "", "show what holds the CPU's pipeline back", set_topdown},
           {"td-level", 0, "N", "the same as a tree, down to level N", set_level},
           {"metric-no-group", 0, "", "do not count a metric's events as a group",
            clear(events.metrics.group)},
           {"metric-no-merge", 0, "", "do not let metrics share their events",
            clear(events.metrics.merge)},
           {"metric-no-threshold", 0, "", "do not test thresholds, which can take more events",
            clear(events.metrics.thresholds)}}};
}

FlagSection target_flags(session::TargetOptions& target, session::EventOptions& events) {
  const auto set_cpus = [&](const FlagUse& use) {
    target.cpus = CpuSet::parse(use.value).value_or(CpuSet());
    if (target.cpus.empty()) throw use.invalid("a list of CPUs such as 0-3,8");
  };
  return {"Targets, in place of the command",
          {{"all-cpus", 'a', "", "every CPU", set(target.all_cpus)},
           {"cpu", 'C', "CPUS", "these CPUs: 0-3,8", set_cpus},
           {"pid", 'p', "PIDS", "these processes", add_ids(target.pids)},
           {"children", 0, "", "with -p, also the descendants that they have already",
            set(target.children), kOurs},
           {"tid", 't', "TIDS", "these threads", add_ids(target.tids)},
           {"cgroup", 'G', "NAMES", "a cgroup for each event named so far",
            add_argument(events, Kind::cgroups)},
           {"for-each-cgroup", 0, "NAMES", "every event in each of these cgroups",
            set(events.each_cgroup)},
           {"no-inherit", 'i', "", "leave out the threads and processes that it starts",
            set(target.no_inherit)}}};
}

FlagSection window_flags(session::WindowOptions& window, OutputOptions& output) {
  const auto set_delay = [&](const FlagUse& use) {
    const std::int64_t ms = use.number(-1, INT_MAX);
    window.start_disabled = ms < 0;
    window.delay = std::max<std::int64_t>(ms, 0) * kMillisecond;
  };
  return {
      "Windows",
      {{"interval-print", 'I', "MS", "print the counts of every MS milliseconds",
        set_number(window.interval, 0, kMillisecond)},
       {"interval-count", 0, "N", "stop after N intervals", set_number(window.interval_count, 0)},
       {"interval-clear", 0, "", "clear the screen before each", set(output.interval_clear)},
       {"summary", 0, "", "print the total after the intervals", set(output.summary)},
       {"no-csv-summary", 0, "", "do not label that total in CSV", set(output.no_csv_summary)},
       {"timeout", 0, "MS", "stop after MS milliseconds",
        set_number(window.timeout, 0, kMillisecond)},
       {"delay", 'D', "MS", "start after MS milliseconds; -1 waits for --control", set_delay},
       {"control", 0, "SPEC", "take enable and disable from fd:N[,ACK] or fifo:PATH[,ACK]",
        set(window.control)}}};
}

FlagAction aggregate(count::RowOptions& rows, Aggregation by) {
  return [&rows, by](const FlagUse& use) {
    if (!use.on) {
      if (rows.aggregation == by) rows.aggregation = Aggregation::all;
      return;
    }
    if (rows.aggregation != Aggregation::all && rows.aggregation != by) {
      throw Error(use.spelling + " cannot be combined with another of -A and --per-*");
    }
    rows.aggregation = by;
    if (use.value.empty()) return;
    const auto level = parse_unsigned(use.value.substr(1));
    if (!lower(use.value).starts_with('l') || !level || *level < 1 || *level > 9) {
      throw use.invalid("a cache level such as L2");
    }
    rows.cache_level = static_cast<int>(*level);
  };
}

FlagSection row_flags(count::RowOptions& rows, session::RegionOptions& regions) {
  return {
      "Rows",
      {{"no-aggr", 'A', "", "one for each CPU and PMU", aggregate(rows, Aggregation::cpu)},
       {"no-merge", 0, "", "one for each PMU; -A when counting CPUs",
        [&](const FlagUse& use) { rows.merge_pmus = !use.on; }},
       {"per-thread", 0, "", "one for each thread", aggregate(rows, Aggregation::thread)},
       {"per-process", 0, "", "one for each process of the command",
        aggregate(rows, Aggregation::process), kOurs},
       {"per-comm", 0, "", "one for each name among those processes",
        aggregate(rows, Aggregation::comm), kOurs},
       {"regions", 0, "", "one for each region that the program marks", set(regions.wanted), kOurs},
       {"per-core", 0, "", "one for each core", aggregate(rows, Aggregation::core)},
       {"per-cache", 0, "[LEVEL]", "one for each cache", aggregate(rows, Aggregation::cache)},
       {"per-cluster", 0, "", "one for each cluster", aggregate(rows, Aggregation::cluster)},
       {"per-die", 0, "", "one for each die", aggregate(rows, Aggregation::die)},
       {"per-socket", 0, "", "one for each socket", aggregate(rows, Aggregation::socket)},
       {"per-node", 0, "", "one for each NUMA node", aggregate(rows, Aggregation::node)},
       {"percore-show-thread", 0, "",
        "under -A, show a percore event's sum on each thread of the core",
        set(rows.percore_show_thread)},
       {"scale", 0, "", "scale multiplexed counts (the default); --no-scale does not",
        set(rows.scale)}}};
}

FlagSection repeat_flags(session::RepeatOptions& repeat, OutputOptions& output) {
  return {"Repeats",
          {{"repeat", 'r', "N", "print the mean of N runs; 0 runs until interrupted",
            set_number(repeat.runs, 0)},
           {"warmup", 0, "N", "begin with N runs that are left out", set_number(repeat.warmups, 0),
            kOurs},
           {"no-multiplex", 0, "", "run as often as it takes to count each event for a whole run",
            set(repeat.in_passes), kOurs},
           {"table", 0, "", "list the elapsed time of each run", set(output.run_table)},
           {"pre", 0, "COMMAND", "run this in a shell before each run", set(repeat.pre)},
           {"post", 0, "COMMAND", "run this in a shell after each run", set(repeat.post)},
           {"sync", 'S', "", "call sync() before each run", set(repeat.sync)}}};
}

FlagSection comparison_flags(compare::ComparisonOptions& comparison, OutputOptions& output) {
  const auto set_margin = [&](const FlagUse& use) {
    comparison.margin = compare::parse_percent(use.value);
    if (!comparison.margin) throw use.invalid("a percentage such as 0.5%");
  };
  return {
      "Comparing",
      {{"baseline", 0, "FILE", "compare with this file of --export-json", set(comparison.baseline),
        kOurs},
       {"fail-if", 0, "LIMIT", "exit with 1 past this: 'EVENT>+2%', 'EVENT<-2%', 'EVENT>1G'",
        [&](const FlagUse& use) { comparison.gates.push_back(compare::Gate::parse(use.value)); },
        kOurs},
       {"margin", 0, "PERCENT", "the largest change that is still the same (1%)", set_margin,
        kOurs},
       {"changed-only", 0, "", "print only the rows that changed", set(comparison.changed_only),
        kOurs},
       {"export-markdown", 0, "FILE", "also save the comparison as a Markdown table",
        set(output.export_markdown), kOurs},
       {"export-html", 0, "FILE", "also save the comparison as a web page with plots",
        set(output.export_html), kOurs}}};
}

FlagSection output_flags(OutputOptions& output, session::EventOptions& events) {
  const auto set_metric_only = [&](const FlagUse& use) {
    output.metric_only = use.on;
    events.shows_topdown_counts = !use.on;
  };
  const auto set_separator = [&](const FlagUse& use) {
    if (use.value.empty()) throw use.invalid("at least one character");
    output.separator = use.value == "\\t" ? "\t" : use.value;
  };
  const auto set_series = [&](const FlagUse& use) {
    if (!report::series_format(use.value))
      throw use.invalid("a file whose name ends in .csv, .ndjson or .prom");
    output.export_series = use.value;
  };
  return {
      "Output",
      {{"field-separator", 'x', "SEP", "print CSV", set_separator},
       {"json-output", 'j', "", "print a JSON object for each row", set(output.json)},
       {"output", 'o', "FILE", "print to FILE rather than stderr", set(output.file)},
       {"append", 0, "", "add to FILE", set(output.append)},
       {"log-fd", 0, "FD", "print to this descriptor",
        [&](const FlagUse& use) { output.log_fd = static_cast<int>(use.number(0, INT_MAX)); }},
       {"export-json", 0, "FILE", "also save the whole result as one document",
        set(output.export_json), kOurs},
       {"export-dir", 0, "DIR", "the same, in DIR under the name of this host and rank",
        set(output.export_dir), kOurs},
       {"export-series", 0, "FILE", "also save each interval: .csv, .ndjson or .prom", set_series,
        kOurs},
       {"metric-only", 0, "", "print the metrics without the counts", set_metric_only},
       {"big-num", 'B', "", "group digits as the locale does (the default)",
        set(output.big_numbers)},
       {"quiet", 0, "", "print nothing but errors on stderr", set(output.quiet)},
       {"verbose", 'v', "", "also print the plan, raw readings and notes", set(output.verbose)}}};
}

FlagSection general_flags(StatOptions& options) {
  return {"General",
          {{"explain", 0, "", "print how the events would be counted, and run nothing",
            set(options.spec.explain), kOurs},
           {"strict", 0, "", "fail on any unsupported, uncounted, split or multiplexed event",
            set(options.spec.strict), kOurs},
           {"import-tables", 0, "PATH", "install the vendors' tables from a kernel's source",
            set(options.import_tables), kOurs},
           help_flag(options.help),
           {"version", 0, "", "print the version", set(options.version), kOurs}}};
}

Flag refused(std::string_view name, char letter, std::string_view advice) {
  return {name, letter, "[VALUE]", "", [name, letter, advice](const FlagUse&) {
            throw Error(fmt::format("perf's option --{}{} is not supported: {}", name,
                                    letter != 0 ? fmt::format(" (-{})", letter) : "", advice));
          }};
}

FlagSection refused_flags() {
  constexpr std::string_view kOwnFormulas = "name the events with -e, or write a formula with -M";
  constexpr std::string_view kNoBpf = "counting does not use BPF";
  return {"",
          {refused("transaction", 'T', kOwnFormulas), refused("smi-cost", 0, kOwnFormulas),
           refused("iostat", 0, kOwnFormulas), refused("record-tpebs", 0, kOwnFormulas),
           refused("bpf-prog", 'b', kNoBpf), refused("bpf-counters", 0, kNoBpf),
           refused("bpf-attr-map", 0, kNoBpf),
           refused("hybrid-merge", 0, "the types of core are merged unless --no-merge is given"),

           refused("group", 'g', "put the events in braces: -e '{a,b}'")}};
}

}  // namespace

std::vector<FlagSection> stat_flags(StatOptions& options) {
  session::Spec& spec = options.spec;
  std::vector<FlagSection> sections;
  sections.push_back(event_flags(spec.events));
  sections.push_back(metric_flags(spec.events));
  sections.push_back(target_flags(spec.target, spec.events));
  sections.push_back(window_flags(spec.window, options.output));
  sections.push_back(row_flags(spec.rows, spec.regions));
  sections.push_back(repeat_flags(spec.repeat, options.output));
  sections.push_back(comparison_flags(spec.comparison, options.output));
  for (const auto& instrument : spec.instruments)
    sections.push_back(instrument->flags(spec.events));
  sections.push_back(output_flags(options.output, spec.events));
  sections.push_back(general_flags(options));
  sections.push_back(refused_flags());
  return sections;
}

FlagSection section_borrowing(std::string_view title, std::vector<Flag> own,
                              const std::vector<FlagSection>& stat, std::string_view names) {
  for (const std::string_view name : words(names)) {
    for (const FlagSection& section : stat) {
      std::ranges::copy_if(section.flags, std::back_inserter(own),
                           [&](const Flag& flag) { return flag.name == name; });
    }
  }
  for (Flag& flag : own) flag.from_perf = false;
  return {title, std::move(own)};
}

}  // namespace forge_stat::cli
