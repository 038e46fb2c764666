#include "report/counts/cells.hpp"

#include <langinfo.h>

#include <algorithm>
#include <array>
#include <clocale>

#include "base/clock.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace forge_stat::report {
namespace {

// Spares the common case the loading of a locale.
bool environment_names_a_locale() {
  for (const char* variable : {"LC_ALL", "LC_NUMERIC", "LANG"}) {
    const std::string_view name = environment_value(variable);
    if (!name.empty()) return name != "C" && name != "POSIX" && !name.starts_with("C.");
  }
  return false;
}

}  // namespace

std::string value_cell(const Row& row, int decimals) {
  if (row.count.status == Status::not_supported) return "<not supported>";
  if (row.count.status == Status::not_counted) return "<not counted>";
  const auto amount = static_cast<double>(row.amount());
  // A region may well take less than the hundredth of a millisecond that perf shows.
  if (row.role == Role::clock && row.aggregate.is_region)
    decimals = std::max(decimals, 1 + decimals_to_reach(amount / 1e6, 1, 5));
  if (row.role == Role::clock) return fmt::format("{:.{}f}", amount / 1e6, decimals);
  // One hit in several runs must not round to none.
  if (row.scale == 1 && row.count.value == 0 && amount > 0) {
    const auto digits = static_cast<int>(std::to_string(row.runs.size()).size());
    return fmt::format("{:.{}f}", amount, std::max(decimals, digits + 1));
  }
  return row.scale == 1 ? fmt::format("{}", row.count.value)
                        : fmt::format("{:.{}f}", amount, decimals);
}

std::string_view unit_cell(const Row& row) {
  return row.role == Role::clock ? std::string_view("msec") : row.unit;
}

std::string running_percent_cell(const EventCount& count) {
  if (count.ran_throughout()) return "100.00";
  return fmt::format("{:.2f}", std::min(100 * count.running_share(), 99.99));
}

std::string seconds_cell(std::uint64_t ns) {
  return fmt::format("{}.{:09}", ns / kSecond, ns % kSecond);
}

std::string metric_name_cell(const Metric& metric, bool with_core_type) {
  if (metric.name.empty()) return metric.unit;
  const std::string name = with_core_type ? metric.label() : metric.name;
  return metric.unit.empty() ? name : metric.unit + "  " + name;
}

std::string marks_cell(const Metric& metric) {
  return std::string(metric.approximate ? " (approx)" : "") +
         (metric.impossible != nullptr ? " (impossible)" : "");
}

std::string metric_unit_cell(const Metric& metric) {
  return metric_name_cell(metric, metric.in_tree == InTree::by_default) + marks_cell(metric);
}

std::vector<const Metric*> listed_metrics(const Table& table, const Row& row, bool tree_is_drawn) {
  std::vector<const Metric*> listed;
  for (const Metric& metric : table.metrics_of(row)) {
    if (metric.in_tree == InTree::no || (!tree_is_drawn && metric.in_tree != InTree::above))
      listed.push_back(&metric);
  }
  return listed;
}

std::string_view aggregate_noun(Aggregation aggregation) {
  constexpr std::array kNouns{"",      "cpu",     "thread",  "process", "comm",
                              "rank",  "host",    "command", "region",  "core",
                              "cache", "cluster", "die",     "socket",  "node"};
  return kNouns[static_cast<std::size_t>(aggregation)];
}

bool has_free_id(Aggregation aggregation) {
  return aggregation > Aggregation::cpu && aggregation < Aggregation::core;
}

std::optional<Aggregation> aggregation_named(std::string_view noun) {
  for (int each = 1; each <= static_cast<int>(Aggregation::node); ++each) {
    if (aggregate_noun(static_cast<Aggregation>(each)) == noun)
      return static_cast<Aggregation>(each);
  }
  return std::nullopt;
}

SpreadCells spread_cells(const Row& row, int decimals) {
  const RankSpread& spread = *row.ranks;
  if (spread.count == 0) return {};
  const bool is_clock = row.role == Role::clock;
  const auto cell = [&](double amount, bool may_be_whole) {
    const bool whole = may_be_whole && !is_clock && row.scale == 1 && row.runs.size() == 1;
    return fmt::format("{:.{}f}", is_clock ? amount / 1e6 : amount, whole ? 0 : decimals);
  };
  const std::optional<double> imbalance = spread.imbalance();
  return {cell(spread.min, true), cell(spread.mean, row.unit == "ns"), cell(spread.max, true),
          spread.max_rank ? fmt::format("{}", *spread.max_rank) : "",
          imbalance ? fmt::format("{:.2f}", 100 * *imbalance) : ""};
}

bool has_cpus_column(Aggregation aggregation) { return aggregation >= Aggregation::core; }

Punctuation Punctuation::from_environment() {
  const locale_t locale =
      environment_names_a_locale() ? newlocale(LC_NUMERIC_MASK, "", nullptr) : nullptr;
  if (locale == nullptr) return {};
  Punctuation punctuation{nl_langinfo_l(THOUSEP, locale), nl_langinfo_l(GROUPING, locale),
                          nl_langinfo_l(RADIXCHAR, locale)};
  freelocale(locale);
  return punctuation;
}

std::string punctuate(std::string number, const Punctuation& punctuation) {
  const std::size_t first = number.starts_with('-') ? 1 : 0;
  std::size_t end = std::min(number.find_first_not_of("0123456789", first), number.size());
  if (end < number.size() && number[end] == '.') number.replace(end, 1, punctuation.decimal_point);
  const std::string& grouping = punctuation.grouping;
  for (std::size_t i = 0; !grouping.empty(); ++i) {
    const auto digits = static_cast<unsigned char>(grouping[std::min(i, grouping.size() - 1)]);
    if (end - first <= digits) break;
    end -= digits;
    number.insert(end, punctuation.thousands);
  }
  return number;
}

}  // namespace forge_stat::report
