#include <algorithm>
#include <set>

#include "base/escape.hpp"
#include "base/text.hpp"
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
  if (!is_a_change(verdict)) return Colour::none;
  if (quantity.metric) return Colour::yellow;
  return verdict == Verdict::more ? Colour::red : Colour::green;
}

bool has_any_value(const Comparison::Row& row) {
  const std::string& first = row.values.front().absence;
  return std::ranges::any_of(row.values, [&](const ComparedValue& value) {
    return value.summary || value.absence != first;
  });
}

// Cuts before a character, not within one.
std::string shortened(std::string text, std::size_t most) {
  if (text.size() <= most) return text;
  while (most > 0 && (text[most] & 0xc0) == 0x80) --most;
  text.resize(most);
  return text + "…";
}

// Keeps the words from the first to the last in which it differs from the others.
Cells without_common_words(const Cells& titles) {
  std::vector<std::vector<std::string_view>> all;
  for (const std::string& title : titles) all.push_back(words(title));
  const auto is_common = [&](auto word_of) {
    return std::ranges::all_of(all, [&](const auto& each) {
      return each.size() > 1 && word_of(each) == word_of(all.front());
    });
  };
  std::string before;
  std::string after;
  for (; all.size() > 1 && is_common([](auto& each) { return each.back(); }); after = " …") {
    for (auto& each : all) each.pop_back();
  }
  for (; all.size() > 1 && is_common([](auto& each) { return each.front(); }); before = "… ") {
    for (auto& each : all) each.erase(each.begin());
  }
  Cells kept;
  for (const auto& each : all)
    kept.push_back(before + join(Cells(each.begin(), each.end()), " ") + after);
  return kept;
}

// The commands' names, for rows. Those that the user did not choose are made to fit a column.
Cells row_names(const Comparison& comparison) {
  constexpr std::size_t kLongestName = 24;
  Cells titles;
  for (const Comparison::Command& command : comparison.commands) {
    if (command.name == command.title) titles.push_back(command.title);
  }
  if (std::ranges::any_of(titles, [](auto& title) { return title.size() > kLongestName; }))
    titles = without_common_words(titles);
  Cells names;
  auto title = titles.begin();
  for (const Comparison::Command& command : comparison.commands)
    names.push_back(command.name == command.title ? shortened(*title++, kLongestName)
                                                  : command.name);
  if (std::set(names.begin(), names.end()).size() == names.size()) return names;
  for (std::size_t index = 0; index < names.size(); ++index)
    names[index] = fmt::format("{} {}", index + 1, names[index]);
  return names;
}

std::string tables_of(const Comparison& comparison, const Cells& names, const Screen& screen) {
  const auto in_suite = [&](const std::string& cell) {
    return comparison.suite_baseline ? Cells{cell} : Cells();
  };
  const Cells naming{"<event", "<"};
  const Cells measuring{"mean ± deviation", "median", "min … max", "outliers"};
  const Cells changing = joined(in_suite("baseline"), {"change", "95% interval", "<verdict"});
  TextTable whole(joined(joined(naming, measuring), changing));
  TextTable measurements(joined(naming, measuring));
  TextTable changes(joined(naming, changing));

  for (const auto& [row, commands] : shown_rows(comparison)) {
    const std::string label = label_with_pass(row.quantity);
    if (!has_any_value(row)) {
      whole.add({label, "", commands.front().second.mean});
      measurements.add({label, "", commands.front().second.mean});
      continue;
    }
    for (const auto& [command, own] : commands) {
      const Cells name{label, names[command]};
      const Cells measured = joined(name, {own.mean, own.median, own.range, own.outliers});
      const Cells changed = joined(in_suite(own.baseline), {own.change, own.interval, own.verdict});
      const Colour colour =
          screen.colour ? colour_of(row.quantity, row.values[command].verdict) : Colour::none;
      whole.add(joined(measured, changed), colour);
      measurements.add(measured);
      if (command >= comparison.first_compared()) changes.add(joined(name, changed), colour);
    }
  }
  if (measurements.empty()) return "";
  if (changes.empty()) return measurements.text(" ");
  if (whole.width() < screen.columns) return whole.text(" ");
  return measurements.text(" ") + "\n" + changes.text(" ");
}

std::string command_lines(const Comparison& comparison) {
  std::string text;
  for (std::size_t index = 0; index < comparison.commands.size(); ++index) {
    const Comparison::Command& command = comparison.commands[index];
    std::string role = index == 0 && comparison.commands.size() > 1 ? ", the baseline" : "";
    if (comparison.suite_baseline)
      role = command.namesake_runs ? fmt::format(" against {}", *command.namesake_runs) : ", new";
    const bool named = command.name != command.title && command.name != "baseline";
    text += fmt::format(" {:>{}}  {}{}  ({}{})\n", index + 1,
                        fmt::formatted_size("{}", comparison.commands.size()),
                        named ? printable(command.name) + ": " : "", printable(command.title),
                        plural(command.runs, "run"), role);
  }
  for (const std::string& name : comparison.vanished)
    text += fmt::format(" -  {}  (vanished: only in the baseline)\n", printable(name));
  return text;
}

std::string function_tables(const Comparison& comparison, const Cells& names,
                            const Screen& screen) {
  const std::vector<FunctionCells> all = function_cells(comparison);
  std::string text;
  for (auto next = all.begin(); next != all.end();) {
    const FunctionChange& first = next->function;
    text += fmt::format("\n Functions that changed in {}, by their own {} in a run:\n",
                        printable(names[first.command]), printable(first.event));
    TextTable table({"difference", "interval", "baseline", "mean", "<object", "<function"});
    for (; next != all.end() && next->function.command == first.command &&
           next->function.event == first.event;
         ++next) {
      table.add({next->difference, next->interval, next->baseline, next->mean, next->object,
                 next->function.name},
                screen.colour ? colour_of({}, next->function.verdict) : Colour::none);
    }
    text += table.text(" ");
  }
  return fmt::format("{}# {}\n", text, functions_summary(comparison));
}

}  // namespace

std::string comparison_text(const Comparison& comparison, const Screen& screen) {
  const Cells names = row_names(comparison);
  std::string text = command_lines(comparison) + tables_of(comparison, names, screen);
  if (const std::string legend = legend_of(comparison); !comparison.rows.empty() && !legend.empty())
    text += fmt::format("# {}\n", legend);
  if (comparison.functions) text += function_tables(comparison, names, screen);
  // A gate that did not pass is reported as an error instead.
  for (const std::string& line : passed_gate_texts(comparison)) text += fmt::format("# {}\n", line);
  return text;
}

std::string gate_result_text(const GateResult& gate_result, const Comparison& comparison) {
  const std::string gate = "--fail-if " + quote(gate_result.condition);
  std::string subject = quote(gate_result.quantity.label());
  const bool of_one = std::ranges::all_of(comparison.gate_results, [&](const GateResult& other) {
    return other.command == gate_result.command;
  });
  if (comparison.suite_baseline || !of_one)
    subject += " of " + quote(name_in(comparison, gate_result));
  if (gate_result.outcome == GateResult::Outcome::undecided) {
    return fmt::format("{} cannot be decided: {} {}", gate, subject, gate_result.doubt);
  }
  const bool has_interval = gate_result.change && gate_result.change->interval;
  return fmt::format("{} {}: {} is {}{}", gate, outcome_name(gate_result.outcome), subject,
                     gated_value_text(gate_result),
                     has_interval ? " (" + interval_text(*gate_result.change->interval) + ")" : "");
}

std::vector<std::string> passed_gate_texts(const Comparison& comparison) {
  constexpr std::ptrdiff_t kMostListed = 2;
  const std::vector<GateResult>& all = comparison.gate_results;
  const auto has_passed = [](const GateResult& each) {
    return each.outcome == GateResult::Outcome::passed;
  };
  Cells lines;
  for (auto first = all.begin(), end = first; first != all.end(); first = end) {
    end = std::find_if(first, all.end(),
                       [&](auto& each) { return each.condition != first->condition; });
    if (const auto passed = std::count_if(first, end, has_passed); passed > kMostListed) {
      lines.push_back(fmt::format("--fail-if {} passed for {} of {} rows", quote(first->condition),
                                  passed, end - first));
      continue;
    }
    for (const GateResult& each : std::span(first, end)) {
      if (has_passed(each)) lines.push_back(gate_result_text(each, comparison));
    }
  }
  return lines;
}

}  // namespace forge_stat::report
