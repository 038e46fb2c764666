#include "cli/analyze_command.hpp"

#include "base/atomic_file.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/exit_status.hpp"
#include "cli/output.hpp"
#include "cli/progress_line.hpp"
#include "cli/trace_reports.hpp"
#include "report/cells.hpp"
#include "report/trace_report.hpp"
#include "trace/read_trace.hpp"
#include "trace/time_cut.hpp"

namespace forge_stat::impl {
namespace {

constexpr std::string_view kAnalyzeUsage = R"(Usage: forge-stat analyze [options] FILE

Reports on a recording: perf.data, the text of `perf script`, or a tarball from perf-trace-viewer's
collect. Any of them may be compressed, and "-" is standard input.
)";

struct AnalyzeOptions {
  ReportOptions reports;
  std::optional<std::uint64_t> skip_ns;
  std::optional<std::uint64_t> duration_ns;
  std::optional<std::string> output;
  std::optional<std::string> export_json;
  bool quiet = false;
  bool strict = false;
  bool help = false;
  std::vector<std::string> files;
};

FlagAction set_seconds(std::optional<std::uint64_t>& ns) {
  return [&ns](const FlagUse& use) { ns = use.duration_ns(1e9, "seconds"); };
}

std::vector<FlagSection> analyze_flags(AnalyzeOptions& options) {
  return {
      {"Reports", report_flags(options.reports)},
      {"Options",
       {{"skip", 0, "SEC", "leave out this much after the first sample",
         set_seconds(options.skip_ns), kOurs},
        {"duration", 0, "SEC", "take only this much", set_seconds(options.duration_ns), kOurs},
        {"output", 'o', "FILE", "print to FILE rather than stdout", set(options.output), kOurs},
        {"export-json", 0, "FILE", "also save the reports as one document",
         set(options.export_json), kOurs},
        {"quiet", 0, "", "print no report on stdout, and no progress", set(options.quiet), kOurs},
        {"strict", 0, "", "fail if the recording was cut short or lost records",
         set(options.strict), kOurs},
        {"help", 'h', "", "print this", set(options.help), kOurs}}}};
}

AnalyzeOptions parse_analyze_options(std::span<const std::string> words) {
  AnalyzeOptions options;
  options.files = parse_flags_anywhere(words, analyze_flags(options));
  if (options.help) return options;
  if (options.files.size() != 1) throw Error("analyze takes one recording: see analyze --help");
  for (const auto& written : {options.output, options.export_json, options.reports.timeline}) {
    if (written && written != "-" && same_file(*written, options.files.front())) {
      throw Error(fmt::format("writing {} would destroy the recording", quote(*written)));
    }
  }
  if (options.duration_ns == 0U) throw Error("--duration must be more than 0");
  options.reports.check();
  require_distinct({{"-o", options.output},
                    {"--export-json", options.export_json},
                    {"--timeline", options.reports.timeline}});
  return options;
}

TraceFacts read_recording(const AnalyzeOptions& options, Sink& sink) {
  ProgressLine line(!options.quiet);
  const auto progress = [&](std::uint64_t done, std::uint64_t total) {
    line.update(total > 0 ? static_cast<double>(done) / static_cast<double>(total) : -1,
                fmt::format("{} MB read", done / 1'000'000));
  };
  if (!options.skip_ns && !options.duration_ns)
    return read_trace(options.files.front(), sink, progress);
  TimeCut cut(sink, options.skip_ns.value_or(0), options.duration_ns);
  TraceFacts facts = read_trace(options.files.front(), cut, progress);
  const std::optional<std::uint64_t> length_ns = cut.length_ns();
  if (!length_ns) throw Error("--skip and --duration need samples with times, and there are none");
  if (options.skip_ns > length_ns) {
    throw Error(
        fmt::format("--skip leaves nothing: the recording lasts {} s", seconds_cell(*length_ns)));
  }
  if (facts.lost > 0)
    facts.diagnostics.push_back(
        todo("the losses are those of the whole recording, not of the cut"));
  return facts;
}

}  // namespace

int analyze_command(std::span<const std::string> words, const Machine& /*machine*/) {
  AnalyzeOptions options = parse_analyze_options(words);
  if (options.help) {
    print_to_stdout(fmt::format("{}{}", kAnalyzeUsage, describe_flags(analyze_flags(options))));
    return 0;
  }
  std::optional<AtomicFile> text;
  std::optional<AtomicFile> exported;
  if (options.output || (!options.quiet && options.export_json != "-")) {
    text.emplace(options.output.value_or("-"));
  }
  if (options.export_json) exported.emplace(*options.export_json);

  // The summary would push another report off the screen, so beside one it is only exported.
  const ReportOptions& wanted = options.reports;
  const bool prints_summary = (!wanted.sched && !wanted.gpu) || !wanted.summary.fields.empty() ||
                              !wanted.summary.spans.empty();
  TraceReports reports(wanted, prints_summary || exported || wanted.timeline);
  const TraceFacts facts = read_recording(options, reports.sink());
  // What a damaged file lacks is no mistake of the user's.
  if (!facts.truncated) reports.require_all_found();
  Result result;
  reports.finish(facts, result);
  if (wanted.gpu && !result.gpu) {
    result.diagnostics.push_back(
        todo("--gpu has no report: the recording has no gpu_scheduler events", true));
  }
  const auto failure = options.strict ? strict_failure(result.diagnostics) : std::nullopt;
  if (failure) result.exit_status = kOwnFailure;

  if (exported) {
    result.table.elapsed_ns = result.trace->total.window_ns;
    exported->write(export_json(result, facts.machine));
  }
  if (!prints_summary) result.trace.reset();
  if (text) text->write("\n" + trace_reports_text(result));
  for (const Diagnostic& diagnostic : result.diagnostics) {
    if (!(failure && diagnostic.is_warning()))
      tell_user((diagnostic.is_warning() ? "warning: " : "note: ") + diagnostic.message());
  }
  const std::string title = options.files.front() == "-" ? "standard input" : options.files.front();
  for (const Diagnostic& diagnostic : reports.write_timeline(title, "", result.diagnostics)) {
    tell_user("note: " + diagnostic.message());
  }
  if (failure) throw Error(*failure);
  return 0;
}

}  // namespace forge_stat::impl
