#include "saved/rank_pool.hpp"

#include <set>

#include "base/text.hpp"
#include "result/codes.hpp"

namespace forge_stat::saved {
namespace {

// These are worked out again, from the sums.
bool is_about_a_metric(const Diagnostic& diagnostic) {
  const std::string& code = diagnostic.code;
  return code == kMetricWithoutValue.name || code == kMetricApproximate.name ||
         code == kMetricImpossible.name || code == kColumnImpossible.name;
}

}  // namespace

RankPool::Numbers RankPool::number_events(const Table& table) {
  Numbers numbers;
  std::map<std::pair<std::string_view, std::string_view>, std::size_t> repeats;
  for (const Row& row : table.rows) {
    if (numbers.contains(row.event)) continue;
    const std::size_t repeat = repeats[{row.key.name, row.cgroup}]++;
    numbers[row.event] =
        events_.try_emplace({row.key.name, row.cgroup, repeat}, events_.size()).first->second;
  }
  return numbers;
}

RankCount RankPool::count_of(const Row& row, std::size_t event, const Scope& scope) {
  const std::size_t line =
      lines_.try_emplace({event, row.key.pmu, row.aggregate.id}, lines_.size()).first->second;
  const std::string key =
      fmt::format("{} {} {} {}\n{}\n{}\n{}\n{}", line, scope.cpus.has_value(), row.whole_machine,
                  row.levels, row.unit, row.filter, row.core_type, row.reason);
  RankCount count;
  count.kind = kinds.add(key, [&] {
    Kind kind{row, line};
    kind.row.event = event;
    kind.row.stated_noise.reset();
    return kind;
  });
  count.count = row.count;
  count.lacks_raw = row.lacks_raw;
  count.lacks_times = row.lacks_times;
  count.amount = row.amount();
  for (std::size_t run = 0; row.runs.size() > 1 && run < row.runs.size(); ++run)
    count.runs.push_back(row.amount_in(run));
  return count;
}

std::size_t RankPool::add_metrics(const Table& table, const Numbers& numbers) {
  std::string key;
  for (const Metric& metric : table.metrics)
    key.append(metric.name)
        .append("\n")
        .append(metric.recipe.empty() ? metric.formula : metric.recipe)
        .append("\n");
  for (const auto& [own, pooled] : numbers)
    key += key.empty() ? "" : fmt::format("{}={} ", own, pooled);
  return metric_sets.add(std::move(key), [&] {
    MetricSet set{bind_saved_metrics(table)};
    const auto renumber = [&](std::size_t& event) {
      event = numbers.contains(event) ? numbers.at(event) : SIZE_MAX;
    };
    std::set<std::string> names;
    for (metrics::BoundMetric& metric : set.bound) {
      names.insert(metric.blank.name);
      renumber(metric.anchor);
      for (auto* expression : {&metric.value, metric.threshold ? &*metric.threshold : nullptr}) {
        if (expression == nullptr) continue;
        for (auto& input : expression->inputs) std::ranges::for_each(input.events, renumber);
      }
    }
    for (const Metric& metric : table.metrics) {
      if (names.insert(metric.name).second) set.unbound.push_back(metric.name);
    }
    return set;
  });
}

void RankPool::add(std::string path, std::int64_t written_ns, Saved saved) {
  Result& result = saved.result;
  if (!result.commands.empty()) throw Error("it is from compare, and has no ranks to add up");
  if (result.aggregation == Aggregation::rank ||
      std::ranges::any_of(result.table.rows, [](const Row& row) { return row.ranks.has_value(); }))
    throw Error("it is merged from ranks already");
  identify_rows(result.table);

  RankFile file;
  file.machine = std::move(result.machine);
  if (file.machine.place.host.empty()) file.machine.place.host = path;
  file.path = std::move(path);
  file.written_ns = written_ns;
  file.exit_status = result.exit_status;
  if (result.timed) file.elapsed_ns = result.table.elapsed_ns;
  file.session_ns = result.session_ns;
  file.command_times = result.command_times;

  Names sections;
  for (const SectionPtr& section : result.sections) sections.emplace_back(section->key());
  if (!saved.intervals.empty() && result.origin != Origin::forge_stat)
    sections.emplace_back("intervals");
  file.setting = settings.add(
      fmt::format("{}\n{}\n{}\n{}", static_cast<int>(result.aggregation),
                  join(result.command, "\t"), join(result.scope.flags(), " "), join(sections, " ")),
      [&] {
        return Setting{result.command,     result.subject, result.scope,
                       result.aggregation, result.origin,  sections};
      });

  const Numbers numbers = number_events(result.table);
  file.counts.reserve(result.table.rows.size());
  for (const Row& row : result.table.rows)
    file.counts.push_back(count_of(row, numbers.at(row.event), result.scope));
  file.metric_set = add_metrics(result.table, numbers);
  for (const Diagnostic& each : result.diagnostics) {
    if (!is_about_a_metric(each))
      file.diagnostics.push_back(diagnostics.add(each.code + each.message(), [&] { return each; }));
  }
  files.push_back(std::move(file));
}

}  // namespace forge_stat::saved
