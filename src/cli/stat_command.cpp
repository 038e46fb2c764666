#include "base/escape.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "cli/exports.hpp"
#include "cli/import_tables.hpp"
#include "cli/rank_files.hpp"
#include "cli/stat_output.hpp"
#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "result/exit_status.hpp"
#include "session/session.hpp"

namespace forge_stat::cli {
namespace {

void print_comparison(const session::Outcome& outcome, StatOutput& output) {
  const Result& result = *outcome.result;
  if (result.diagnostics.size() > outcome.comparison_warnings.size()) output.report("\n");
  output.comparison(*result.comparison);
  for (const Diagnostic& warning : outcome.comparison_warnings)
    output.aside("forge-stat: warning: " + warning.message());
  tell_gate_failures(*result.comparison);
}

// Returns the exit status.
int report_result(const StatOptions& options, session::Outcome& outcome, StatOutput& output,
                  Exports& exports) {
  Result& result = *outcome.result;
  output.notes(outcome.notes);
  if (result.comparison) print_comparison(outcome, output);
  if (output.failed()) result.exit_status = kOwnFailure;

  const std::optional<std::string>& baseline = options.spec.comparison.baseline;
  if (options.spec.comparison.replaces_baseline) {
    exports.keep_other_commands(*baseline);
    // Otherwise a retry would be compared with the very result that failed.
    if (!outcome.succeeded || result.exit_status != 0) {
      tell_user(fmt::format("{}, so {} is left as it was",
                            outcome.succeeded && result.exit_status == kGateFailed
                                ? "a gate failed"
                                : "the runs did not succeed",
                            quote(*baseline)));
      exports.skip_json();
    }
  }
  const bool written = exports.write(result);
  output.close();
  return written ? result.exit_status : kOwnFailure;
}

}  // namespace

int stat_command(std::span<const std::string> words, const kernel::Machine& machine) {
  const StatOptions options = parse_stat_options(words);
  if (options.help != Help::none || options.version) {
    print_to_stdout(options.help != Help::none ? stat_help(options.help)
                                               : "forge-stat " FORGE_STAT_VERSION "\n");
    return 0;
  }
  if (options.import_tables) {
    import_tables(*options.import_tables, machine.roots);
    return 0;
  }
  session::Session session(options.spec, machine);
  if (options.spec.explain) {
    print_to_stdout(session.explain());
    session.check_strict();
    return 0;
  }

  // Whatever empties a file comes last, so that an early error destroys nothing.
  session.prepare();
  Exports exports(options.output);
  IntervalExports intervals(options);
  warn_of_shared_files(options);
  session.open();
  StatOutput output(options, intervals, options.output.verbose ? session.explain() : "");

  session::Outcome outcome = session.run(output);
  if (outcome.result) intervals.move_to(*outcome.result);
  if (intervals.failure()) {
    outcome.failures.push_back(*intervals.failure());
    if (outcome.result) outcome.result->exit_status = kOwnFailure;
  }
  const int status =
      outcome.result ? report_result(options, outcome, output, exports) : outcome.exit_status;
  for (const std::string& failure : outcome.failures) tell_user(failure);
  return status;
}

}  // namespace forge_stat::cli
