#include <unistd.h>

#include "base/escape.hpp"
#include "base/file.hpp"
#include "cli/compare_options.hpp"
#include "cli/exports.hpp"
#include "cli/progress_line.hpp"
#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "result/exit_status.hpp"
#include "session/comparison_session.hpp"

namespace forge_stat::cli {
namespace {

// Where the comparison is printed. Nothing under --quiet.
std::optional<std::string> text_destination(const OutputOptions& output) {
  if (output.file && output.file != "-") return output.file;
  if (output.quiet) return std::nullopt;
  const auto is_stdout = [](const auto& path) {
    return path && standard_stream_named(*path) == STDOUT_FILENO;
  };
  const bool taken = is_stdout(output.export_json) || is_stdout(output.export_markdown) ||
                     is_stdout(output.export_html);
  return taken ? "/dev/stderr" : "-";
}

void warn(const Diagnostics& warnings, const OutputOptions& output) {
  if (output.quiet) return;
  for (const Diagnostic& warning : warnings) tell_user("warning: " + warning.message());
}

// Otherwise a retry would be compared with the very result that failed.
void protect_baseline(const session::Spec& spec, const OutputOptions& output,
                      const session::Outcome& outcome, Exports& exports) {
  const std::optional<std::string>& baseline = spec.comparison.baseline;
  if (outcome.exit_status == 0 || !baseline || !output.export_json ||
      !same_file(*baseline, *output.export_json))
    return;
  tell_user(fmt::format("{}, so {} is left as it was",
                        outcome.succeeded ? "a gate did not pass" : "the runs did not succeed",
                        quote(*baseline)));
  exports.skip_json();
}

}  // namespace

int compare_command(std::span<const std::string> words, const kernel::Machine& machine) {
  const CompareOptions options = parse_compare_options(words);
  if (options.help) {
    print_to_stdout(compare_help());
    return 0;
  }
  session::ComparisonSession session(options.spec, machine);
  if (options.spec.common.explain) {
    print_to_stdout(session.explain());
    session.check_strict();
    return 0;
  }

  warn(options.spec.warnings, options.output);
  session.prepare();
  Exports exports(options.output);
  const std::optional<std::string> destination = text_destination(options.output);
  std::optional<AtomicFile> text;
  if (destination) text.emplace(*destination);

  ProgressLine progress(!options.output.quiet && !options.spec.shows_output(), 0);
  const session::Outcome outcome = session.run(progress);
  progress.erase();

  bool written = true;
  if (const auto& result = outcome.result) {
    if (text) {
      const bool named = options.output.file && options.output.file != "-";
      const report::Screen screen =
          named ? report::Screen() : screen_of(standard_stream_named(*destination));
      written = is_written([&] {
        text->write(report::comparison_text(*result->comparison, screen) +
                    note_lines(outcome.notes));
      });
    }
    protect_baseline(options.spec.common, options.output, outcome, exports);
    written = exports.write(*result) && written;
    warn(outcome.comparison_warnings, options.output);
    tell_gate_failures(*result->comparison);
  }
  for (const std::string& failure : outcome.failures) tell_user(failure);
  return written ? outcome.exit_status : kOwnFailure;
}

}  // namespace forge_stat::cli
