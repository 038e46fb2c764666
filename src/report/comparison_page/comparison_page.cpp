#include "report/comparison_page/comparison_page.hpp"

#include "base/escape.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "report/compare/comparison_cells.hpp"
#include "report/compare/comparison_output.hpp"
#include "report/json.hpp"
#include "report/page/page.hpp"

// viewer/data.js describes what is written here.
namespace forge_stat::report {
namespace {

Json plotted_value(const ComparedValue& value) {
  const std::optional<Statistics>& summary = value.summary;
  return Json::object({{"mean", summary ? Json(summary->mean) : Json()},
                       {"runs", value.runs},
                       {"absence", value.absence},
                       {"estimated", value.estimated}});
}

Json plotted_row(const Comparison::Row& row) {
  const std::vector<ValueCells> cells = cells_of(row);
  Json values = json_array(row.values, plotted_value);
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const ValueCells& own = cells[i];
    values[i]["cells"] = Json::array({printable(own.mean), own.change, own.interval, own.verdict});
  }
  return Json::object({{"label", printable(label_with_pass(row.quantity))},
                       {"unit", printable(row.quantity.unit)},
                       {"values", std::move(values)},
                       {"namesakes", json_array(row.namesakes, plotted_value)}});
}

Json plotted_command(const Comparison::Command& command) {
  const auto parameter = [](const Parameter& each) {
    return Json::array({printable(each.name), printable(each.value)});
  };
  return Json::object({{"name", printable(command.name.empty() ? command.title : command.name)},
                       {"title", printable(command.title)},
                       {"parameters", json_array(command.parameters, parameter)}});
}

Json plotted_comparison(const Result& result) {
  const Comparison& comparison = *result.comparison;
  const auto gate = [&](const GateResult& each) {
    return Json::object({{"text", printable(gate_result_text(each, comparison))},
                         {"passed", each.outcome == GateResult::Outcome::passed}});
  };
  return Json::object({{"commands", json_array(comparison.commands, plotted_command)},
                       {"rows", json_array(comparison.rows, plotted_row)},
                       {"gates", json_array(comparison.gate_results, gate)},
                       {"baselineFile", printable(comparison.suite_baseline.value_or(""))},
                       {"legend", legend_of(comparison)},
                       {"notes", page_notes(result.diagnostics)}});
}

}  // namespace

void write_comparison_page(const Result& result, const ByteOutput& output) {
  const Comparison& comparison = *result.comparison;
  const std::size_t count = comparison.commands.size();
  const std::string title = "Comparison of " + plural(count, "command");
  write_page(comparison_page(), title, output, [&](std::string_view field) {
    if (field == "comparison") output(page_json(plotted_comparison(result)));
    if (field != "reports") return;
    constexpr Screen kWide{.columns = 160};
    output(page_text(comparison_text(comparison, kWide) + note_lines(result.diagnostics)));
  });
}

}  // namespace forge_stat::report
