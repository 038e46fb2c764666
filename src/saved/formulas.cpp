#include "saved/formulas.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "base/escape.hpp"
#include "base/text.hpp"
#include "events/generic.hpp"
#include "metrics/metric_catalog.hpp"
#include "metrics/recipe.hpp"
#include "result/codes.hpp"

namespace forge_stat::saved {
namespace {

using metrics::BoundMetric;
using metrics::Formula;

// "cycles:u", or "cpu_core/cycles/u".
struct NameParts {
  std::string_view pmu;
  std::string_view modifiers;
  std::optional<perf_event_attr> generic;

  explicit NameParts(std::string_view name) {
    if (const std::size_t slash = name.find('/'); slash != name.npos) {
      pmu = name.substr(0, slash);
      name.remove_prefix(slash + 1);
    }
    const std::size_t end = name.find_first_of(":/");
    if (end != name.npos) modifiers = name.substr(end + 1);
    try {
      generic = events::find_generic(name.substr(0, end));
    } catch (const Error&) {
      generic.reset();  // A cache event that does not exist.
    }
  }

  // As "faults" and "page-faults" are.
  [[nodiscard]] bool is_alias_of(const NameParts& other) const {
    return generic && other.generic && generic->type == other.generic->type &&
           generic->config == other.generic->config && pmu == other.pmu &&
           modifiers == other.modifiers;
  }
};

void identify_row(Row& row) {
  const NameParts parts(row.key.name);
  const bool of_cores =
      parts.pmu.empty() || parts.pmu.starts_with("cpu") || parts.pmu.starts_with("armv");
  if (!parts.generic || !of_cores) return;
  row.role = events::generic_role(*parts.generic);
  if (row.role == Role::clock && row.unit != "ns") row.role = Role::other;
  if (!row.levels.empty()) return;
  // perf's rows have only their names to tell which of them make a ratio.
  if (parts.pmu.starts_with("cpu_")) row.core_type = parts.pmu;
  if (row.key.pmu.starts_with("cpu_")) row.core_type = row.key.pmu;
  const bool user = parts.modifiers.find('u') != std::string_view::npos;
  const bool kernel = parts.modifiers.find('k') != std::string_view::npos;
  if (user != kernel) row.levels = user ? "u" : "k";
}

// Gives the names in typed formulas their meaning, among the rows of one cgroup.
class RowLinker {
 public:
  RowLinker(const Table& table, std::string_view cgroup, Diagnostics& diagnostics)
      : diagnostics_(diagnostics) {
    for (const Row& row : table.rows) {
      if (row.cgroup == cgroup || (row.cgroup.empty() && row.key.tool))
        rows_.try_emplace(row.key.name, &row);
    }
  }

  // Takes one metric off the front of `text`.
  BoundMetric take(std::string_view& text) {
    const metrics::MetricDefinition definition = metrics::take_metric(
        text, [&](auto name) { return row_named(std::string(name)) != nullptr; },
        [&](auto name) {
          return defined_.contains(name) || metrics::builtin_metric(name).formula;
        });
    if (!definition.formula) {
      throw Error(
          fmt::format("{} is not a built-in metric, and a vendor's must be asked for when "
                      "counting: write a formula, as NAME=FORMULA",
                      quote(definition.name)));
    }
    const std::size_t result = link(*definition.formula);
    defined_[definition.name] = result;
    BoundMetric metric;
    metric.blank = {.name = definition.name,
                    .formula = definition.formula->text(),
                    .percent = definition.percent};
    metric.value.expression = pool_.extract(result);
    for (const metrics::Operand& operand : metric.value.expression.operands) {
      const Row& row = *rows_.at(operand.name);
      metric.value.inputs.push_back({{row.event}, 1, !row.core_type.empty()});
    }
    if (metric.value.inputs.empty())
      throw Error(fmt::format("the formula of {} depends on no event", quote(definition.name)));
    metric.anchor = metric.value.inputs.front().events.front();
    return metric;
  }

  // Nothing if its formula is not one that could have been typed over these rows.
  std::optional<BoundMetric> take_saved(const Metric& saved) {
    // A table's formula takes times in seconds, and may have a factor.
    if (!saved.pmu.empty() || saved.level > 0 || (!saved.unit.empty() && saved.unit != "%") ||
        saved.recipe.find(" table") != std::string::npos) {
      return std::nullopt;
    }
    const std::string definition = saved.name + "=" + saved.formula;
    std::string_view text = definition;
    try {
      BoundMetric metric = take(text);
      metric.blank.percent = saved.is_share();
      return metric;
    } catch (const Error&) {
      return std::nullopt;
    }
  }

 private:
  const Row* row_named(const std::string& name) const {
    for (const std::string& wanted : {name, events::user_only_name(name)}) {
      if (const auto exact = rows_.find(wanted); exact != rows_.end()) return exact->second;
      const NameParts parts(wanted);
      for (const auto& [other, row] : rows_) {
        if (parts.generic && parts.is_alias_of(NameParts(other))) return row;
      }
    }
    return nullptr;
  }

  std::size_t link(const Formula& formula) {
    return pool_.add(formula, [&](metrics::Operation operation, const std::string& name) {
      const Row* row = row_named(name);
      if (operation == metrics::Operation::has_event) return pool_.number(row != nullptr ? 1 : 0);
      if (operation != metrics::Operation::name) {
        throw Error(
            fmt::format("a formula over saved counts cannot ask about the machine, as it "
                        "does with {}: write the number",
                        quote(name)));
      }
      if (row != nullptr) {
        if (NameParts(row->key.name).modifiers != NameParts(name).modifiers)
          add_for_name(diagnostics_, kUserModeOnly({}, "the saved counts are of that mode"), name);
        return pool_.operand({row->key.name});
      }
      if (const auto known = defined_.find(name); known != defined_.end()) return known->second;
      if (const auto builtin = metrics::builtin_metric(name).formula) return link(*builtin);
      Names names;
      for (const auto& each : rows_) names.push_back(each.first);
      throw Error(fmt::format("a formula needs {}, but the saved counts are of {}", quote(name),
                              names.empty() ? "nothing" : name_list(names)));
    });
  }

  Diagnostics& diagnostics_;
  std::map<std::string, const Row*> rows_;
  std::map<std::string, std::size_t, std::less<>> defined_;
  metrics::StepPool pool_;
};

bool has_recipes(const Table& table) {
  return !std::ranges::all_of(table.metrics, &std::string::empty, &Metric::recipe);
}

// Whether `bound` gives the values that the file has for it.
bool reproduces(const BoundMetric& bound, const Table& table) {
  Table again{table.rows};
  metrics::add_metrics(again, {&bound, 1});
  return std::ranges::all_of(again.metrics, [&](const Metric& metric) {
    const auto saved = std::ranges::find_if(table.metrics, [&](const Metric& other) {
      return other.name == metric.name && other.id == metric.id && other.cgroup == metric.cgroup;
    });
    if (saved == table.metrics.end()) return false;
    if (!saved->value || !metric.value) return saved->value == metric.value;
    return std::abs(*saved->value - *metric.value) <= 1e-6 * std::abs(*metric.value);
  });
}

// Beside the row of its aggregate that its formula names first, or else any. SIZE_MAX for none.
std::size_t row_for(const Metric& metric, const std::vector<const Row*>& neighbours,
                    const Table& table) {
  if (neighbours.empty()) return SIZE_MAX;
  return std::ranges::min(
             neighbours, {},
             [&](const Row* row) {
               return metric.formula.find(row->key.name.substr(0, row->key.name.find(':')));
             }) -
         table.rows.data();
}

}  // namespace

void identify_rows(Table& table) {
  for (Row& row : table.rows) identify_row(row);
  if (has_recipes(table)) return;
  using View = std::string_view;
  std::map<std::tuple<View, View, View, View>, std::size_t> repeats;
  std::map<std::tuple<View, View, std::size_t>, std::size_t> events;
  for (Row& row : table.rows) {
    const std::size_t repeat = repeats[{row.key.name, row.cgroup, row.key.pmu, row.aggregate.id}]++;
    row.event = events.try_emplace({row.key.name, row.cgroup, repeat}, events.size()).first->second;
  }
}

BoundMetrics bind_formulas(const Table& table, std::span<const std::string> arguments,
                           Diagnostics& diagnostics) {
  if (arguments.empty()) return {};
  std::set<std::string_view> cgroups;
  for (const Row& row : table.rows) {
    if (!row.key.tool || !row.cgroup.empty()) cgroups.insert(row.cgroup);
  }
  if (cgroups.empty()) cgroups.insert("");
  BoundMetrics bound;
  std::optional<Error> failure;
  for (const std::string_view cgroup : cgroups) {
    Diagnostics found;
    RowLinker linker(table, cgroup, found);
    std::set<std::string_view> seen;
    for (const Metric& metric : table.metrics) {
      if (seen.insert(metric.name).second) linker.take_saved(metric);
    }
    found.clear();
    BoundMetrics own;
    // -G may give each cgroup other events, and it is enough if one has these.
    try {
      for (std::string_view text : arguments) {
        for (own.push_back(linker.take(text)); !text.empty(); own.push_back(linker.take(text)))
          text.remove_prefix(1);
      }
    } catch (const Error& error) {
      failure = error;
      continue;
    }
    bound.insert(bound.end(), own.begin(), own.end());
    add_unique(diagnostics, found);
  }
  if (bound.empty()) throw Error(*failure);
  return bound;
}

BoundMetrics bind_saved_metrics(const Table& table) {
  BoundMetrics bound;
  const bool by_recipe = has_recipes(table);
  std::set<std::pair<std::string_view, std::string_view>> seen;
  for (const Metric& saved : table.metrics) {
    std::optional<BoundMetric> metric = metrics::follow_recipe(saved);
    if (!by_recipe && seen.insert({saved.name, saved.cgroup}).second) {
      Diagnostics unused;
      metric = RowLinker(table, saved.cgroup, unused).take_saved(saved);
      if (metric && !reproduces(*metric, table)) metric.reset();
    }
    if (metric) bound.push_back(std::move(*metric));
  }
  return bound;
}

void without_partial_sums(Table& table, const std::function<void()>& work) {
  std::vector<std::pair<Row*, Row>> hidden;
  for (Row& row : table.rows) {
    if (!row.ranks || row.ranks->absent == 0) continue;
    hidden.emplace_back(&row, row);
    row.count.status = Status::not_counted;
    std::ranges::fill(row.runs, std::nullopt);
  }
  work();
  for (auto& [row, whole] : hidden) *row = std::move(whole);
}

void compute_metrics(Table& table, const BoundMetrics& bound) {
  std::vector<Metric> kept = std::exchange(table.metrics, {});
  without_partial_sums(table, [&] { metrics::add_metrics(table, bound); });
  metrics::attach_recipes(table, bound);

  std::set<std::string_view> computed;
  for (const Metric& metric : table.metrics) computed.insert(metric.name);
  std::erase_if(kept, [&](const Metric& metric) { return computed.contains(metric.name); });
  if (kept.empty()) return;
  std::map<std::pair<std::string_view, std::string_view>, std::vector<const Row*>> neighbours;
  for (const Row& row : table.rows) neighbours[{row.aggregate.id, row.cgroup}].push_back(&row);
  const bool has_tree = std::ranges::any_of(table.rows, &Row::for_topdown);
  for (Metric& metric : kept) {
    if (metric.row == SIZE_MAX)
      metric.row = row_for(metric, neighbours[{metric.id, metric.cgroup}], table);
    metric.from_table = !metric.unit.empty();
    const int least = metric.is_share() ? 1 : 3;
    metric.decimals = least + decimals_to_reach(metric.value.value_or(0), 0.1, 20);
    if (has_tree && metric.level > 0) metric.in_tree = InTree::deepest;
    metric.position = bound.size() + table.metrics.size();
    table.metrics.push_back(std::move(metric));
  }
  // Those without a row come last.
  std::ranges::sort(table.metrics, {},
                    [](const Metric& each) { return std::pair(each.row, each.position); });
}

}  // namespace forge_stat::saved
