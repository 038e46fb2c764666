#include <algorithm>

#include "base/escape.hpp"
#include "report/compare/comparison_cells.hpp"
#include "report/compare/comparison_output.hpp"
#include "report/text_table.hpp"

namespace forge_stat::report {
namespace {

using Cells = std::vector<std::string>;

Cells joined(Cells left, const Cells& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

// More of an event is a cost. Whether more of a metric is good, only its author knows.
Colour colour_of(const Quantity& quantity, Verdict verdict) {
  if (verdict != Verdict::more && verdict != Verdict::less) return Colour::none;
  if (quantity.metric) return Colour::yellow;
  return verdict == Verdict::more ? Colour::red : Colour::green;
}

bool has_any_value(const Comparison::Row& row) {
  const std::string& first = row.values.front().absence;
  return std::ranges::any_of(row.values, [&](const ComparedValue& value) {
    return value.summary || value.absence != first;
  });
}

std::string tables_of(const Comparison& comparison, const Screen& screen) {
  const Cells naming{"<event", ""};
  const Cells measuring{"mean ± deviation", "median", "min … max", "outliers"};
  const Cells changing{"change", "95% interval", "<verdict"};
  TextTable whole(joined(joined(naming, measuring), changing));
  TextTable measurements(joined(naming, measuring));
  TextTable changes(joined(naming, changing));

  for (const Comparison::Row& row : comparison.rows) {
    const std::string label = label_with_pass(row.quantity);
    const std::vector<ValueCells> cells = cells_of(row);
    if (!has_any_value(row)) {
      whole.add({label, "", cells.front().mean});
      measurements.add({label, "", cells.front().mean});
      continue;
    }
    for (std::size_t command = 0; command < cells.size(); ++command) {
      const ValueCells& own = cells[command];
      const Cells name{label, fmt::format("{}", command + 1)};
      const Cells measured = joined(name, {own.mean, own.median, own.range, own.outliers});
      const Cells changed{own.change, own.interval, own.verdict};
      const Colour colour =
          screen.colour ? colour_of(row.quantity, row.values[command].verdict) : Colour::none;
      whole.add(joined(measured, changed), colour);
      measurements.add(measured);
      if (command > 0) changes.add(joined(name, changed), colour);
    }
  }
  if (whole.width() < screen.columns || changes.empty()) return whole.text(" ");
  return measurements.text(" ") + "\n" + changes.text(" ");
}

}  // namespace

std::string comparison_text(const Comparison& comparison, const Screen& screen) {
  std::string text;
  for (std::size_t command = 0; command < comparison.commands.size(); ++command) {
    const std::string& title = comparison.commands[command].title;
    const std::size_t runs = comparison.commands[command].runs;
    text += fmt::format(" {}  {}  ({}{})\n", command + 1, printable(title), runs_text(runs),
                        command == 0 ? ", the baseline" : "");
  }
  if (!comparison.rows.empty()) {
    text += fmt::format("{}# {}\n", tables_of(comparison, screen), legend_of(comparison));
  }
  // A gate that did not pass is reported as an error instead.
  for (const GateResult& gate_result : comparison.gate_results) {
    if (gate_result.outcome == GateResult::Outcome::passed) {
      text += fmt::format("# {}\n", gate_result_text(gate_result, comparison));
    }
  }
  return text;
}

std::string gate_result_text(const GateResult& gate_result, const Comparison& comparison) {
  const std::string gate = "--fail-if " + quote(gate_result.condition);
  std::string subject = quote(gate_result.quantity.label());
  if (comparison.commands.size() > 2)
    subject += fmt::format(" of command {}", gate_result.command + 1);
  if (gate_result.outcome == GateResult::Outcome::undecided) {
    return fmt::format("{} cannot be decided: {} {}", gate, subject, gate_result.doubt);
  }
  return fmt::format("{} {}: {} is {} ({})", gate,
                     gate_result.outcome == GateResult::Outcome::failed ? "failed" : "passed",
                     subject, change_text(gate_result.change->value),
                     interval_text(*gate_result.change->interval));
}

}  // namespace forge_stat::report
