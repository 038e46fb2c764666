#include "cli/compare_command.hpp"

#include <algorithm>
#include <array>

#include "cli/contest.hpp"
#include "cli/exit_status.hpp"
#include "cli/judge.hpp"

namespace forge_stat::impl {
namespace {

// A note that not every command has says whose it is.
Diagnostics notes_of_all(std::span<const Result> results) {
  Diagnostics diagnostics;
  for (std::size_t command = 0; command < results.size(); ++command) {
    for (Diagnostic diagnostic : results[command].diagnostics) {
      const bool shared = std::all_of(results.begin(), results.end(), [&](const Result& other) {
        return other.run_elapsed_ns.empty() ||
               std::find(other.diagnostics.begin(), other.diagnostics.end(), diagnostic) !=
                   other.diagnostics.end();
      });
      if (!shared)
        diagnostic = todo(fmt::format("command {}: {}", command + 1, diagnostic.message()),
                          diagnostic.is_warning());
      add_unique(diagnostics, {&diagnostic, 1});
    }
  }
  return diagnostics;
}

// One invocation, from the plan to the exit status.
class Compare {
 public:
  Compare(const CompareOptions& options, const Machine& machine)
      : options_(options), stat_(options.stat), machine_(machine), runner_(stat_, machine) {
    for (const CompareOptions::Line& line : options.commands) commands_.push_back({line.words});
  }

  int explain_plan() {
    print_to_stdout(runner_.explanation());
    if (stat_.strict) reject_known_flaws();
    return 0;
  }

  int run() {
    Judge judge(stat_, runner_);
    for (const std::string& warning : options_.warnings) warn(warning);
    for (Command& command : commands_) {
      if (!stat_.repeat.pre) command.find_program();
    }
    if (stat_.strict) reject_known_flaws();
    open_files();
    runner_.process().detach_children(options_.show_output);
    runner_.process().hold_signals();

    const std::optional<Upset> upset = hold_contest(options_, runner_, commands_);
    int status = upset ? upset->exit_status : 0;
    if (!commands_.front().repeats.elapsed_ns().empty()) status = report(judge, upset);
    if (upset) tell_user(upset->message);
    return status;
  }

 private:
  void reject_known_flaws() const {
    for (const Command& command : commands_) {
      if (const auto failure = strict_failure(runner_.notes_in_advance(command))) {
        throw Error(*failure);
      }
    }
  }

  void open_files() {
    const OutputOptions& output = stat_.output;
    if (output.export_json) exported_.emplace(*output.export_json);
    if (output.file && output.file != "-") {
      text_.emplace(*output.file);
    } else if (!output.quiet) {
      const auto is_stdout = [](const auto& path) {
        return path && standard_stream_named(*path) == STDOUT_FILENO;
      };
      const bool taken = is_stdout(output.export_json) || is_stdout(stat_.verdicts.export_markdown);
      text_.emplace(taken ? "/dev/stderr" : "-");
      screen_ = screen_of(taken ? STDERR_FILENO : STDOUT_FILENO);
    }
  }

  void warn(const std::string& warning) const {
    if (!stat_.output.quiet) tell_user("warning: " + warning);
  }

  int report(Judge& judge, const std::optional<Upset>& upset) {
    std::vector<Result> results;
    std::vector<Measurements> measurements;
    for (const Command& command : commands_) {
      const std::string& title = options_.commands[results.size()].text;
      measurements.push_back(
          measurements_of(title, results.emplace_back(runner_.conclude(command))));
    }
    Result whole{.command = stat_.command,
                 .scope = results.front().scope,
                 .table = {.elapsed_ns = results.front().table.elapsed_ns},
                 .diagnostics = notes_of_all(results)};
    const std::string diagnostics = note_lines(whole.diagnostics);
    for (const std::string& warning : options_.warnings) whole.diagnostics.push_back(todo(warning));
    if (upset) whole.diagnostics.push_back(todo(upset->message));

    const auto failure = stat_.strict ? strict_failure(whole.diagnostics) : std::nullopt;
    whole.exit_status = upset ? upset->exit_status : failure ? kOwnFailure : 0;
    const Judgement judgement = judge.among(measurements, whole);

    const std::array written{
        !text_ || is_written([&] {
          text_->write(comparison_text(*whole.comparison, screen_) + diagnostics);
        }),
        !exported_ || is_written([&] {
          exported_->write(export_json(whole, describe_machine(machine_.roots), results));
        }),
        is_written([&] { judge.export_markdown(whole); })};
    for (const std::string& warning : judgement.warnings) warn(warning);
    for (const std::string& error : judgement.errors) tell_user(error);
    if (failure) tell_user(*failure);
    return std::count(written.begin(), written.end(), false) > 0 ? kOwnFailure : whole.exit_status;
  }

  const CompareOptions& options_;
  const StatOptions& stat_;
  const Machine& machine_;
  Runner runner_;
  std::vector<Command> commands_;
  std::optional<AtomicFile> text_;
  std::optional<AtomicFile> exported_;
  Screen screen_;
};

}  // namespace

int compare_command(std::span<const std::string> words, const Machine& machine) {
  const CompareOptions options = parse_compare_options(words);
  if (options.stat.help) {
    print_to_stdout(compare_help());
    return 0;
  }
  Compare compare(options, machine);
  return options.stat.explain ? compare.explain_plan() : compare.run();
}

}  // namespace forge_stat::impl
