#include <unistd.h>

#include <algorithm>

#include "base/escape.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/command_line.hpp"
#include "cli/exports.hpp"
#include "cli/prefixes.hpp"
#include "cli/saved_text.hpp"
#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "result/exit_status.hpp"

namespace forge_stat::cli {
namespace {

constexpr std::string_view kReportUsage = R"(Usage: forge-stat report [options] FILE|DIR...

Prints a saved result, and runs nothing. FILE is from --export-json or `perf stat record`, or is the
output of `perf stat -x` or `-j`; "-" is standard input. Several files, or a folder of --export-dir,
are added up as the ranks of one job.

  forge-stat report new.json --baseline old.json --fail-if 'instructions:u>+2%'
)";

constexpr Code<std::uint64_t> kSavedRunFailed{
    "saved_run_failed", Severity::warning,
    "the saved run ended with status {}, so it may not have done all its work"};

struct ReportOptions {
  StatOptions stat;
  saved::MergeOptions merge;
  std::vector<std::string> formulas;
};

std::vector<FlagSection> report_flags(ReportOptions& options) {
  const std::vector<FlagSection> stat = stat_flags(options.stat);
  const auto rows_by = [&](Aggregation by) {
    return [&options, by](const FlagUse&) {
      session::forbid(options.merge.rows_by != Aggregation::all && options.merge.rows_by != by,
                      "--per-rank and --per-host exclude each other");
      options.merge.rows_by = by;
    };
  };
  OutputOptions& output = options.stat.output;
  return {
      section_borrowing("Metrics",
                        {{"metrics", 'M', "METRICS", "also compute these: IPC, or name=formula",
                          [&](const FlagUse& use) { options.formulas.emplace_back(use.value); }}},
                        stat, ""),
      section_borrowing(
          "Jobs",
          {{"per-rank", 0, "", "a row for each rank, rather than their sum",
            rows_by(Aggregation::rank)},
           {"per-host", 0, "", "a row for each host", rows_by(Aggregation::host)},
           {"job", 0, "ID", "of files from several jobs, take this one's", set(options.merge.job)}},
          stat, ""),
      section_borrowing(
          "Comparing",
          {{"skip-unmatched", 0, "", "let gates leave out new and vanished benchmarks",
            set(options.stat.spec.comparison.skip_unmatched)}},
          stat, "baseline fail-if margin changed-only export-markdown export-html"),
      section_borrowing(
          "Output",
          {{"output", 'o', "FILE", "print to FILE rather than stdout", set(output.file)},
           {"no-big-num", 0, "", "do not group digits",
            [&](const FlagUse&) { output.big_numbers = false; }},
           {"quiet", 0, "", "print nothing but errors", set(output.quiet)}},
          stat, "field-separator json-output metric-only table export-json"),
      section_borrowing("General",
                        {{"strict", 0, "", "fail on any warning about the saved counts or the job",
                          set(options.stat.spec.strict)}},
                        stat, "help")};
}

void check_report_options(const ReportOptions& options, std::span<const std::string> paths) {
  const OutputOptions& output = options.stat.output;
  session::forbid(paths.empty(),
                  "report takes a saved file, or a folder of them: see report --help");
  session::forbid(output.separator && output.json, "-x and -j exclude each other");
  const std::vector<FileUse> files = written_files(options.stat);
  require_distinct(files);
  std::vector<std::string> inputs(paths.begin(), paths.end());
  if (const auto& baseline = options.stat.spec.comparison.baseline) inputs.push_back(*baseline);
  for (const auto& [flag, path] : files) {
    if (!path || standard_stream_named(*path) >= 0) continue;
    for (const std::string& input : inputs) {
      const bool inside = path->ends_with(".json") &&
                          same_file(*path, fmt::format("{}/{}", input, file_name_of(*path)));
      if (inside || (input == "-" ? same_file(*path, STDIN_FILENO) : same_file(*path, input))) {
        throw Error(fmt::format(
            "{} {} would be written over or among the results that are read: choose another file",
            flag, quote(*path)));
      }
    }
  }
}

Diagnostics judge_saved(const ReportOptions& options, Result& result) {
  compare::ComparisonOptions comparison = options.stat.spec.comparison;
  if (!comparison.margin) comparison.margin = report::saved_margin(result);
  if (!comparison.baseline) return compare::compare_saved(comparison, nullptr, result);
  const Result baseline =
      compare::read_saved_baseline(comparison, {options.merge.rows_by}, options.formulas);
  return compare::compare_saved(comparison, &baseline, result);
}

int print_saved(const ReportOptions& options, saved::Saved& saved) {
  const OutputOptions& output = options.stat.output;
  Result& result = saved.result;
  Exports exports(output);
  const std::optional<std::string> destination = text_destination(output);
  if (!compare::runs_succeeded(result) && !saved::what_job_lacks(result))
    result.diagnostics.push_back(kSavedRunFailed(result.exit_status));
  const auto failure = options.stat.spec.strict ? strict_failure(result.diagnostics) : std::nullopt;

  const Diagnostics unprinted = diagnose_unprinted(saved);
  const bool judged = options.stat.spec.comparison.wanted() || !result.commands.empty();
  const Diagnostics warnings = judged ? judge_saved(options, result) : Diagnostics();
  session::forbid(output.export_markdown && !judged,
                  "--export-markdown needs --baseline, --fail-if, or a file from compare");
  session::forbid(output.export_html && !result.comparison,
                  "--export-html needs --baseline, --fail-if, or a file from compare");
  Diagnostics notes = result.diagnostics;
  std::erase_if(notes,
                [&](const Diagnostic& each) { return std::ranges::count(warnings, each) > 0; });
  add_unique(notes, unprinted);
  int status = options.stat.spec.comparison.gates.empty() ? 0 : result.exit_status;
  // The runs failed, which is not what status 1 means here.
  if (status != 0 && result.comparison->gate_results.empty()) status = kOwnFailure;

  const bool for_people = !output.json && !output.separator;
  std::string rest = text_of(result.sections);
  if (result.comparison) {
    const int fd = for_people && destination ? standard_stream_named(*destination) : STDERR_FILENO;
    rest += report::comparison_text(*result.comparison, screen_of(fd));
  }
  const std::vector<std::string> messages = messages_of(notes);
  for (std::size_t note = 0; note < notes.size(); ++note) {
    rest += fmt::format("{}{}: {}\n", for_people ? "# " : "forge-stat: ",
                        notes[note].is_warning() && !for_people ? "warning" : "note",
                        printable(messages[note]));
  }
  // One output that cannot be written must not cost the others.
  bool written = !destination || is_written([&] {
    AtomicFile(*destination).write(saved_counts_text(saved, output) + (for_people ? rest : ""));
  });
  if (!for_people && !output.quiet) AtomicFile("/dev/stderr").write(rest);
  written = exports.write(result) && written;

  for (const Diagnostic& warning : output.quiet ? Diagnostics() : warnings)
    tell_user("warning: " + warning.message());
  if (result.comparison) tell_gate_failures(*result.comparison);
  if (failure) tell_user(printable(*failure));
  if (failure || !written) status = kOwnFailure;
  return status;
}

}  // namespace

std::vector<std::string> report_spellings() {
  ReportOptions unused;
  return spellings_of(report_flags(unused));
}

int report_command(std::span<const std::string> words, const kernel::Machine& /*machine*/) {
  ReportOptions options;
  const CommandLine line{
      std::string(kReportUsage), report_flags(options), "", false,
      "metrics per-rank baseline fail-if field-separator json-output export-json"};
  const std::vector<std::string> paths = line.parse(words);
  if (options.stat.help != Help::none) {
    print_to_stdout(line.help(options.stat.help));
    return 0;
  }
  check_report_options(options, paths);
  saved::Saved saved = saved::read_saved(paths, options.merge);
  saved::restore(
      saved, {options.formulas, saved.result.commands.empty(), options.stat.output.metric_only});
  return print_saved(options, saved);
}

}  // namespace forge_stat::cli
