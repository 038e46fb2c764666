#include <set>

#include "base/escape.hpp"
#include "base/text.hpp"
#include "report/compare/comparison_cells.hpp"
#include "report/compare/comparison_output.hpp"
#include "report/text_table.hpp"
#include "result/codes.hpp"

namespace forge_stat::report {
namespace {

bool is_word_character(std::string_view text, std::size_t at) {
  if (at >= text.size()) return false;
  const char letter = static_cast<char>(text[at] | 0x20);
  return (text[at] >= '0' && text[at] <= '9') || (letter >= 'a' && letter <= 'z');
}

// Character references mean the same to every renderer, in a table and out of one.
std::string markdown_text(std::string_view raw) {
  constexpr std::string_view kMarkup = "\\`*_[]<>&|~$#@!";
  const std::string text = printable(raw);
  std::string escaped;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool within_word =
        text[i] == '_' && is_word_character(text, i - 1) && is_word_character(text, i + 1);
    if (within_word || kMarkup.find(text[i]) == kMarkup.npos) {
      escaped += text[i];
    } else {
      escaped += fmt::format("&#{};", int{text[i]});
    }
  }
  return escaped;
}

// As code, a name is never made into a link or a mention.
std::string markdown_code(std::string_view raw) {
  const std::string text = printable(raw);
  const bool is_plain = !text.empty() && text.find_first_of("`|\\<") == text.npos;
  return is_plain ? "`" + text + "`" : "<code>" + markdown_text(raw) + "</code>";
}

// What there is to say of some benchmarks, with one remark for each.
class Findings {
 public:
  void add(const std::string& name, std::size_t command, const std::string& remark) {
    if (seen_.emplace(name, command).second) remarks_.push_back(markdown_code(name) + remark);
  }
  [[nodiscard]] std::size_t size() const { return remarks_.size(); }

  // "1 of 9 failed: `zstd-7`, `instructions` +12.0%."
  [[nodiscard]] std::string sentence(std::size_t of, std::string_view what) const {
    constexpr std::size_t kMostNamed = 5;
    if (remarks_.empty()) return "";
    return fmt::format(
        "{} of {} {}: {}{}. ", size(), of, what, join(first_of(remarks_, kMostNamed), "; "),
        size() > kMostNamed ? fmt::format("; and {} more", size() - kMostNamed) : "");
  }

 private:
  std::set<std::pair<std::string, std::size_t>> seen_;
  std::vector<std::string> remarks_;
};

std::string remark_on(const Quantity& quantity, const std::string& value) {
  return fmt::format(", {} {}", markdown_code(quantity.label()), markdown_text(value));
}

std::string verdict_of_gates(const Comparison& comparison) {
  Findings gated;
  Findings failed;
  Findings undecided;
  for (const GateResult& gate : comparison.gate_results) {
    const std::string& name = name_in(comparison, gate);
    gated.add(name, gate.command, "");
    if (gate.outcome == GateResult::Outcome::failed)
      failed.add(name, gate.command, remark_on(gate.quantity, gated_value_text(gate)));
    if (gate.outcome == GateResult::Outcome::undecided)
      undecided.add(name, gate.command, remark_on(gate.quantity, gate.doubt));
  }
  if (failed.size() + undecided.size() == 0) return fmt::format("{0} of {0} passed.", gated.size());
  return failed.sentence(gated.size(), "failed") +
         undecided.sentence(gated.size(), "could not be decided");
}

std::string verdict_of_changes(const Comparison& comparison) {
  Findings changed;
  std::size_t compared = 0;
  for (std::size_t command = 0; command < comparison.commands.size(); ++command) {
    bool has_change = false;
    for (const Comparison::Row& row : comparison.rows) {
      const ComparedValue& value = row.values[command];
      has_change = has_change || (value.change && value.change->interval);
      if (!is_a_change(value.verdict)) continue;
      changed.add(comparison.commands[command].name, command,
                  remark_on(row.quantity, change_text(value.change->value)));
    }
    if (has_change) ++compared;
  }
  if (compared == 0) return "No verdict: there was nothing to compare, or only one run.";
  if (changed.size() == 0) return fmt::format("0 of {} changed clearly.", compared);
  return changed.sentence(compared, "changed");
}

std::string verdict_line(const Comparison& comparison, std::span<const Diagnostic> diagnostics) {
  const auto means_failure = [](const Diagnostic& each) {
    return each.code == kRunsAborted.name || each.code == kGatesNotApplied.name;
  };
  if (!comparison.gate_results.empty()) return verdict_of_gates(comparison);
  return std::ranges::any_of(diagnostics, means_failure) ? "No verdict: the runs did not succeed."
                                                         : verdict_of_changes(comparison);
}

std::string mean_cell(const ComparedValue& value, const std::string& worded) {
  return markdown_text(value.summary ? worded : value.absence);
}

// Bold is for what a reviewer must look at: a row that a gate watches, and that has moved.
std::string markdown_row(const Comparison& comparison, const Comparison::Row& row,
                         std::size_t command, const ValueCells& own) {
  const auto outcome = gate_outcome(comparison, row.quantity, command);
  const auto stressed = [](bool stress, const std::string& cell) {
    return stress ? "**" + cell + "**" : cell;
  };
  std::vector<std::string> cells{markdown_code(label_with_pass(row.quantity)),
                                 markdown_code(comparison.commands[command].name)};
  if (comparison.suite_baseline) cells.push_back(mean_cell(row.baseline_of(command), own.baseline));
  cells.insert(
      cells.end(),
      {mean_cell(row.values[command], own.mean), own.median, own.range, own.outliers, own.change,
       own.interval, stressed(outcome && is_a_change(row.values[command].verdict), own.verdict)});
  if (!comparison.gate_results.empty()) {
    cells.push_back(
        outcome ? stressed(outcome != GateResult::Outcome::passed, outcome_name(*outcome)) : "");
  }
  return "| " + join(cells, " | ") + " |\n";
}

std::string markdown_table(const Comparison& comparison) {
  std::string rows;
  for (const auto& [row, commands] : shown_rows(comparison)) {
    for (const auto& [command, cells] : commands)
      rows += markdown_row(comparison, row, command, cells);
  }
  if (rows.empty()) return "";
  const bool suite = comparison.suite_baseline.has_value();
  const bool gates = !comparison.gate_results.empty();
  return fmt::format(
      "| Event | Command |{} Mean ± deviation | Median | Min … max | Outliers "
      "| Change | 95% interval | Verdict |{}\n|---|---|{}--:|--:|--:|--:|--:|--:|---|{}\n{}\n",
      suite ? " Baseline |" : "", gates ? " Gate |" : "", suite ? "--:|" : "", gates ? "---|" : "",
      rows);
}

std::string markdown_functions(const Comparison& comparison) {
  std::string rows;
  for (const FunctionCells& cells : function_cells(comparison)) {
    const FunctionChange& function = cells.function;
    rows += fmt::format(
        "| {} | {} | {} | {} | {} | {} | {} | {} |\n", markdown_code(function.event),
        markdown_code(comparison.commands[function.command].name), markdown_code(function.name),
        markdown_code(cells.object), cells.baseline, cells.mean, cells.difference, cells.interval);
  }
  if (rows.empty()) return "";
  return "| Event | Command | Function | Object | Baseline | Mean | Difference | Interval |\n"
         "|---|---|---|---|--:|--:|--:|--:|\n" +
         rows + "\n";
}

std::string baseline_items(const Comparison& comparison) {
  const Comparison::Command& first = comparison.commands.front();
  if (!comparison.suite_baseline) {
    if (comparison.commands.size() == 1) return fmt::format("- {}.\n", plural(first.runs, "run"));
    return fmt::format("- The baseline is {}: {} against {}.\n", markdown_code(first.title),
                       plural(first.runs, "run"), comparison.commands.back().runs);
  }
  std::string text =
      fmt::format("- Each benchmark had {}, and is compared with its namesake in {}.\n",
                  plural(first.runs, "run"), markdown_code(*comparison.suite_baseline));
  for (const Comparison::Command& command : comparison.commands) {
    if (!command.namesake_runs) text += fmt::format("- New: {}\n", markdown_code(command.name));
  }
  for (const std::string& name : comparison.vanished)
    text += fmt::format("- Vanished: {}\n", markdown_code(name));
  return text;
}

}  // namespace

std::string comparison_markdown(const Comparison& comparison,
                                std::span<const Diagnostic> diagnostics) {
  std::string text = fmt::format(
      "{}\n\n{}{}{}", trim(verdict_line(comparison, diagnostics)), markdown_table(comparison),
      comparison.functions ? markdown_functions(comparison) : "", baseline_items(comparison));
  const auto add_item = [&](const std::string& item) {
    if (!item.empty()) text += fmt::format("- {}\n", markdown_text(item));
  };
  add_item(legend_of(comparison));
  if (comparison.functions) add_item(functions_summary(comparison));
  for (const GateResult& gate_result : comparison.gate_results) {
    if (gate_result.outcome != GateResult::Outcome::passed)
      add_item(gate_result_text(gate_result, comparison));
  }
  for (const std::string& line : passed_gate_texts(comparison)) add_item(line);
  for (const std::string& message : messages_of(diagnostics)) add_item(message);
  return text;
}

}  // namespace forge_stat::report
