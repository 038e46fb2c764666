#include <algorithm>

#include "base/atomic_file.hpp"
#include "base/escape.hpp"
#include "base/file.hpp"
#include "cli/command_line.hpp"
#include "cli/progress_line.hpp"
#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "report/saved/saved_result.hpp"
#include "result/exit_status.hpp"
#include "session/recording_session.hpp"
#include "trace/import/lttng/ctf_files.hpp"

namespace forge_stat::cli {
namespace {

constexpr std::string_view kAnalyzeUsage = R"(Usage: forge-stat analyze [options] FILE

Reports on a recording: perf.data, the text of `perf script`, or a tarball from perf-trace-viewer's
collect; or trace-cmd's trace.dat, or the text of ftrace. Any of them may be compressed, and "-" is
standard input. FILE may also be the folder of an LTTng kernel trace.
)";

struct AnalyzeOptions {
  session::RecordingSpec spec;
  std::optional<std::string> output;
  std::optional<std::string> export_json;
  bool quiet = false;
  bool strict = false;
  Help help = Help::none;
};

FlagAction set_seconds(std::optional<std::uint64_t>& ns) {
  return [&ns](const FlagUse& use) { ns = use.duration_ns(1e9, "seconds"); };
}

std::vector<FlagSection> analyze_flags(AnalyzeOptions& options) {
  return {
      {"Reports", analysis::flags_of(options.spec.analysers)},
      {"Options",
       {{"skip", 0, "SEC", "leave out this much after the first sample",
         set_seconds(options.spec.skip_ns), kOurs},
        {"duration", 0, "SEC", "take only this much", set_seconds(options.spec.duration_ns), kOurs},
        {"output", 'o', "FILE", "print to FILE rather than stdout", set(options.output), kOurs},
        {"export-json", 0, "FILE", "also save the reports as one document",
         set(options.export_json), kOurs},
        {"quiet", 0, "", "print no report on stdout, and no progress", set(options.quiet), kOurs},
        {"strict", 0, "", "fail if the recording was cut short or lost records",
         set(options.strict), kOurs},
        help_flag(options.help)}}};
}

bool is_part_of_recording(const std::string& path, const std::string& recording) {
  if (recording == "-") return same_file(path, STDIN_FILENO);
  for (const std::string& folder : trace::find_ctf_folders(recording)) {
    for (const std::string& name : list_folder(folder).value_or(Names())) {
      // The name of a stream ends in a number.
      const bool of_trace = name == "metadata" || (name.back() >= '0' && name.back() <= '9');
      if (of_trace && same_file(path, fmt::format("{}/{}", folder, name))) return true;
    }
  }
  const auto in_folder = list_folder(recording).value_or(std::vector<std::string>());
  return same_file(path, recording) || std::ranges::any_of(in_folder, [&](const std::string& name) {
           return name.starts_with("data") && same_file(path, recording + "/" + name);
         });
}

void check_analyze_options(const AnalyzeOptions& options) {
  std::vector<FileUse> written = analysis::files_of(options.spec.analysers);
  written.insert(written.begin(), {{"-o", options.output}, {"--export-json", options.export_json}});
  for (const auto& [flag, path] : written) {
    if (path && path != "-" && is_part_of_recording(*path, options.spec.path)) {
      throw Error(fmt::format("writing {} would destroy the recording", quote(*path)));
    }
  }
  if (options.spec.duration_ns == 0U) throw Error("--duration must be more than 0");
  for (const auto& request : options.spec.analysers) request->check(true);
  require_distinct(written);
}

// The summary would push another report off the screen, so beside one it needs a flag of its own.
bool prints_summary(const analysis::AnalyserRequests& requests) {
  bool others = false;
  for (const auto& request : requests) {
    if (request->wanted() && request->name() == analysis::kSummary) return true;
    others = others || (request->wanted() && !request->file());
  }
  return !others;
}

// A recording has its events already, so --profile may name none. It then means them all.
std::vector<std::string> with_profiled_events(std::span<const std::string> typed) {
  std::vector<std::string> words(typed.begin(), typed.end());
  const auto flag = std::ranges::find(words, "--profile");
  if (flag == words.end()) return words;
  const auto next = flag + 1;
  if (next == words.end() || next->starts_with('-')) {
    *flag += "=*";
    return words;
  }
  // Without another file, the word after it is the recording.
  AnalyzeOptions ignored;
  if (CommandLine{"", analyze_flags(ignored)}.parse(words).empty()) *flag += "=*";
  return words;
}

int run_analysis(AnalyzeOptions& options) {
  std::optional<AtomicFile> text;
  std::optional<AtomicFile> exported;
  if (options.output || (!options.quiet && options.export_json != "-"))
    text.emplace(options.output.value_or("-"));
  if (options.export_json) exported.emplace(*options.export_json);

  session::RecordingSpec& spec = options.spec;
  const bool printed = prints_summary(spec.analysers);
  spec.with_summary = printed || exported || !analysis::files_of(spec.analysers).empty();
  session::RecordingSession session(spec);
  ProgressLine progress(!options.quiet);
  Result result = session.run(progress);
  progress.erase();

  const auto failure = options.strict ? strict_failure(result.diagnostics) : std::nullopt;
  if (failure) result.exit_status = kOwnFailure;
  Sections shown = result.sections;
  std::erase_if(shown, [&](const SectionPtr& section) {
    return !printed && section->key() == analysis::kSummaryKey;
  });
  // One output that cannot be written must not cost the others.
  const bool written = !text || is_written([&] { text->write("\n" + text_of(shown)); });
  for (const Diagnostic& each : result.diagnostics) {
    if (!(failure && each.is_warning()))
      tell_user((each.is_warning() ? "warning: " : "note: ") + each.message());
  }
  const auto write_files = [&] {
    for (const Diagnostic& each : session.write_files(result)) {
      tell_user("note: " + each.message());
      result.diagnostics.push_back(each);
    }
  };
  if (!is_written(write_files) || !written) result.exit_status = kOwnFailure;
  if (exported) report::export_json(result, *exported);
  if (failure) throw Error((spec.path == "-" ? result.title : quote(spec.path)) + ": " + *failure);
  return result.exit_status;
}

}  // namespace

std::vector<std::string> analyze_spellings() {
  AnalyzeOptions unused;
  return spellings_of(analyze_flags(unused));
}

int analyze_command(std::span<const std::string> words, const kernel::Machine& /*machine*/) {
  AnalyzeOptions options;
  const CommandLine line{
      std::string(kAnalyzeUsage), analyze_flags(options), "", false,
      "trace-by sched syscalls gpu profile flamegraph timeline skip duration export-json"};
  const std::vector<std::string> files = line.parse(with_profiled_events(words));
  if (options.help != Help::none) {
    print_to_stdout(line.help(options.help));
    return 0;
  }
  if (files.size() != 1) throw Error("analyze takes one recording: see analyze --help");
  options.spec.path = files.front();
  check_analyze_options(options);
  return run_analysis(options);
}

}  // namespace forge_stat::cli
