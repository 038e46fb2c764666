#include "base/escape.hpp"
#include "report/compare/comparison_cells.hpp"
#include "report/compare/comparison_output.hpp"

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

std::string markdown_rows(const Comparison& comparison, const Comparison::Row& row) {
  std::string text;
  const std::vector<ValueCells> cells = cells_of(row);
  for (std::size_t command = 0; command < cells.size(); ++command) {
    const ValueCells& own = cells[command];
    const Verdict verdict = row.values[command].verdict;
    const std::string_view stress =
        verdict == Verdict::more || verdict == Verdict::less ? "**" : "";
    text += fmt::format("| {} | {} | {} | {} | {} | {} | {} | {} | {}{}{} |\n",
                        markdown_code(label_with_pass(row.quantity)),
                        markdown_code(comparison.commands[command].title),
                        row.values[command].summary ? markdown_text(own.mean)
                                                    : markdown_text(row.values[command].absence),
                        own.median, own.range, own.outliers, own.change, own.interval, stress,
                        own.verdict, stress);
  }
  return text;
}

}  // namespace

std::string comparison_markdown(const Comparison& comparison,
                                std::span<const Diagnostic> diagnostics) {
  std::string text =
      "| Event | Command | Mean ± deviation | Median | Min … max | Outliers "
      "| Change | 95% interval | Verdict |\n"
      "|---|---|--:|--:|--:|--:|--:|--:|---|\n";
  for (const Comparison::Row& row : comparison.rows) text += markdown_rows(comparison, row);
  const Comparison::Command& baseline = comparison.commands.front();
  text += fmt::format("\n- The baseline is {}: {} against {}.\n- {}\n",
                      markdown_code(baseline.title), runs_text(baseline.runs),
                      comparison.commands.back().runs, markdown_text(legend_of(comparison)));
  for (const GateResult& gate_result : comparison.gate_results) {
    text += fmt::format("- {}\n", markdown_text(gate_result_text(gate_result, comparison)));
  }
  for (const Diagnostic& diagnostic : diagnostics)
    text += fmt::format("- {}\n", markdown_text(diagnostic.message()));
  return text;
}

}  // namespace forge_stat::report
