#include "base/escape.hpp"
#include "base/file.hpp"
#include "cli/compare_options.hpp"
#include "cli/exports.hpp"
#include "cli/progress_line.hpp"
#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "compare/functions.hpp"
#include "report/flamegraph/flame_graph_file.hpp"
#include "result/exit_status.hpp"
#include "session/comparison_session.hpp"

namespace forge_stat::cli {
namespace {

void warn(const Diagnostics& warnings, const OutputOptions& output) {
  if (output.quiet) return;
  for (const Diagnostic& warning : warnings) tell_user("warning: " + warning.message());
}

// Otherwise a retry would be compared with the very result that failed.
void protect_baseline(const compare::ComparisonOptions& comparison, const session::Outcome& outcome,
                      Exports& exports) {
  if (outcome.exit_status == 0 || !comparison.replaces_baseline) return;
  tell_user(fmt::format("{}, so {} is left as it was",
                        outcome.succeeded ? "a gate did not pass" : "the runs did not succeed",
                        quote(*comparison.baseline)));
  exports.skip_json();
}

void draw_difference(const Result& result, report::FlameGraphFile& file) {
  std::vector<report::CommandProfile> profiles;
  for (const Result& command : result.commands) {
    const Profile* profile = find_profile(command.sections);
    if (profile == nullptr)
      throw Error("cannot draw the flame graph: " + quote(command.title) + " has no profile");
    profiles.push_back({command.name_or_title(), profile});
    for (const auto& [old, moved] : compare::match_objects(*profiles.front().profile, *profile))
      profiles.back().baseline_objects.emplace(moved, old);
  }
  const report::FlameGraphTexts texts{profiles.front().command,
                                      report::comparison_text(*result.comparison, {}),
                                      result.diagnostics};
  for (const Diagnostic& note : file.write(profiles, texts)) tell_user("note: " + note.message());
}

}  // namespace

int compare_command(std::span<const std::string> words, const kernel::Machine& machine) {
  const CompareOptions options = parse_compare_options(words);
  if (options.help != Help::none) {
    print_to_stdout(compare_help(options.help));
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
  std::optional<report::FlameGraphFile> graph;
  if (const auto& path = options.output.difference_graph)
    graph.emplace(*path, options.spec.commands.size());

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
    protect_baseline(options.spec.common.comparison, outcome, exports);
    written = exports.write(*result) && written;
    if (graph) written = is_written([&] { draw_difference(*result, *graph); }) && written;
    warn(outcome.comparison_warnings, options.output);
    tell_gate_failures(*result->comparison);
  }
  for (const std::string& failure : outcome.failures) tell_user(failure);
  return written ? outcome.exit_status : kOwnFailure;
}

}  // namespace forge_stat::cli
