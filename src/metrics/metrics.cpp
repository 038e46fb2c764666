#include "metrics/metrics.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <string_view>

#include "base/text.hpp"
#include "metrics/derived_columns.hpp"
#include "metrics/plausibility.hpp"
#include "result/codes.hpp"

namespace forge_stat::metrics {
namespace {

// The rows of each event in each aggregate: several when its PMUs are shown apart.
using RowIndex = std::map<std::pair<std::size_t, std::string_view>, std::vector<const Row*>>;

// Enough that a small value is never shown as 0.
int decimals_for(const Metric& metric) {
  constexpr int kMost = 30;
  int least = metric.percent ? 2 : 3;
  if (metric.from_table && metric.is_share()) least = 1;
  return least + decimals_to_reach(metric.value.value_or(0), 0.1, kMost - least);
}

// The rows that feed an expression in one aggregate.
class Feed {
 public:
  // Given a `core_type`, an event that has a row for each type contributes only that one.
  Feed(const BoundExpression& bound, std::string_view aggregate, std::string_view core_type,
       const RowIndex& index)
      : bound_(bound) {
    for (const BoundExpression::Input& input : bound.inputs) {
      rows_.push_back(rows_of(input, aggregate, core_type, index));
      if (input.on_cores)
        on_cores_.insert(on_cores_.end(), rows_.back().begin(), rows_.back().end());
    }
    const auto is_of_first_type = [&](const Row* row) {
      return !row->core_type.empty() && row->core_type == on_cores_.front()->core_type;
    };
    if (!on_cores_.empty() && std::ranges::all_of(on_cores_, is_of_first_type)) {
      longest_ = std::ranges::max(on_cores_, {},
                                  [](const Row* row) { return row->count.running_share(); });
    }
  }

  [[nodiscard]] bool keeps_core_types_apart() const {
    return std::ranges::none_of(on_cores_, [](const Row* row) { return row->core_type.empty(); });
  }

  // Of the means, or of one run.
  [[nodiscard]] std::optional<double> compute(std::optional<std::size_t> run = {}) const {
    const std::optional<double> value = compute_with(run, 1);
    if (!value || longest_ == nullptr || !longest_->some_cores_only || !longest_->multiplexed())
      return value;
    // The whole time on that type of core is unknown, so only a value that is free of it is true.
    const std::optional<double> doubled = compute_with(run, 2);
    return doubled && std::abs(*doubled - *value) <= 1e-9 * std::abs(*value) ? value : std::nullopt;
  }

  // For a formula that has no value.
  [[nodiscard]] const char* why_no_value() const {
    const auto lacks_a_count = [](const std::vector<const Row*>& rows) {
      return rows.empty() ||
             std::ranges::any_of(rows, [](const Row* row) { return !row->count.counted(); });
    };
    if (std::ranges::any_of(rows_, lacks_a_count)) return "one of its events has none";
    return compute_with({}, 1)
               ? "it needs the whole count of an event that was multiplexed on one type of core"
               : "the formula divides by 0, or needs a figure that is unknown here";
  }

  void describe(const Row& anchor, Metric& metric) const {
    const Row& reference = longest_ != nullptr ? *longest_ : anchor;
    for (const std::vector<const Row*>& rows : rows_) {
      for (const Row* row : rows) {
        const bool together = is_cut_to_cores(*row) || scheduled_together(reference, *row);
        if (metric.value && (!together || row->count.is_coarse())) metric.approximate = true;
        if (row->key.is_sampled_time()) metric.uses_sampled_time = true;
      }
    }
  }

 private:
  // `stretch` multiplies the time on the type of core.
  [[nodiscard]] std::optional<double> compute_with(std::optional<std::size_t> run,
                                                   int stretch) const {
    std::vector<std::optional<double>> values;
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      std::optional<long double> sum;
      for (const Row* row : rows_[i]) {
        std::optional<long double> amount;
        if (run || row->count.counted()) amount = run ? row->amount_in(*run) : row->amount();
        if (amount && (row->some_cores_only || is_cut_to_cores(*row))) *amount *= stretch;
        sum = amount ? std::optional(sum.value_or(0) + *amount * weight_of(*row)) : std::nullopt;
        if (!sum) break;
      }
      if (sum) *sum /= bound_.inputs[i].divisor;
      values.push_back(sum ? std::optional(static_cast<double>(*sum)) : std::nullopt);
    }
    return bound_.expression.evaluate(values);
  }

  // Empty if the aggregate lacks one of the events.
  static std::vector<const Row*> rows_of(const BoundExpression::Input& input,
                                         std::string_view aggregate, std::string_view core_type,
                                         const RowIndex& index) {
    std::vector<const Row*> rows;
    for (const std::size_t event : input.events) {
      const auto found = index.find({event, aggregate});
      if (found == index.end()) return {};
      for (const Row* row : found->second) {
        if (found->second.size() == 1 || core_type.empty() || row->core_type.empty() ||
            row->core_type == core_type) {
          rows.push_back(row);
        }
      }
    }
    return rows;
  }

  [[nodiscard]] bool is_cut_to_cores(const Row& row) const {
    return longest_ != nullptr && row.role == Role::clock;
  }

  // Where the counts are of one type of core, a clock stands for the time on that type. A task's
  // counts there are never scaled, so those that took turns are brought to the same share of time.
  [[nodiscard]] long double weight_of(const Row& row) const {
    if (longest_ == nullptr) return 1;
    const EventCount& longest = longest_->count;
    if (row.some_cores_only) {
      return row.count.running_ns == 0 ? 1 : longest.running_share() / row.count.running_share();
    }
    if (!is_cut_to_cores(row)) return 1;
    if (longest_->some_cores_only) return longest.running_share();
    if (row.count.enabled_ns == 0) return 1;
    return static_cast<long double>(longest.enabled_ns) / row.count.enabled_ns;
  }

  const BoundExpression& bound_;
  std::vector<std::vector<const Row*>> rows_;
  std::vector<const Row*> on_cores_;
  const Row* longest_ = nullptr;  // If those are all of one type of core, the one that ran longest.
};

std::optional<double> in_unit(std::optional<double> value, const BoundMetric& bound) {
  if (!value || !std::isfinite(*value * bound.factor)) return std::nullopt;
  // What is left of 1 after its parts are taken off is seldom exactly 0.
  constexpr double kRoundingError = 1e-12;
  const bool is_noise =
      bound.blank.from_table && bound.blank.is_share() && std::abs(*value) < kRoundingError;
  return is_noise ? 0 : *value * bound.factor;
}

Metric evaluate(const BoundMetric& bound, const Row& anchor, std::string_view core_type,
                const RowIndex& index) {
  const Feed feed(bound.value, anchor.aggregate.id, core_type, index);
  Metric metric = bound.blank;
  metric.value = in_unit(feed.compute(), bound);
  for (std::size_t run = 0; run < anchor.runs.size(); ++run)
    metric.runs.push_back(in_unit(feed.compute(run), bound));
  if (!metric.value) metric.why_no_value = feed.why_no_value();
  feed.describe(anchor, metric);
  metric.decimals = decimals_for(metric);
  if (metric.pmu.empty()) metric.pmu = core_type;
  if (metric.value && bound.limit) metric.over_threshold = *metric.value > *bound.limit;
  if (metric.value && bound.threshold) {
    const auto over = Feed(*bound.threshold, anchor.aggregate.id, core_type, index).compute();
    if (over) metric.over_threshold = *over != 0;
  }
  return metric;
}

// A node with a plain limit matters only where its parent does.
void apply_parents_thresholds(Table& table, std::span<const BoundMetric> metrics) {
  for (const Family& family : families_in(table)) {
    if (family.parent->over_threshold != false) continue;
    for (Metric* child : family.children) {
      if (child->value && metrics[child->position].limit) child->over_threshold = false;
    }
  }
}

}  // namespace

BoundMetric BoundMetric::moved_by(std::size_t offset) const {
  BoundMetric copy = *this;
  copy.anchor += offset;
  for (BoundExpression* bound : {&copy.value, copy.threshold ? &*copy.threshold : nullptr}) {
    if (bound == nullptr) continue;
    for (BoundExpression::Input& input : bound->inputs) {
      for (std::size_t& event : input.events) event += offset;
    }
  }
  return copy;
}

void add_metrics(Table& table, std::span<const BoundMetric> metrics) {
  if (metrics.empty()) return;
  RowIndex index;
  for (const Row& row : table.rows) index[{row.event, row.aggregate.id}].push_back(&row);
  std::vector<Metric> computed;
  for (std::size_t position = 0; position < metrics.size(); ++position) {
    const BoundMetric& bound = metrics[position];
    for (auto aggregate = index.lower_bound({bound.anchor, ""});
         aggregate != index.end() && aggregate->first.first == bound.anchor; ++aggregate) {
      const std::vector<const Row*>& anchors = aggregate->second;
      const bool apart =
          !anchors.front()->core_type.empty() &&
          Feed(bound.value, aggregate->first.second, "", index).keeps_core_types_apart();
      for (const Row* row : std::span(anchors).first(apart ? anchors.size() : 1)) {
        const std::string_view core_type =
            apart && anchors.size() > 1 ? std::string_view(row->core_type) : "";
        Metric metric = evaluate(bound, *row, core_type, index);
        metric.row = row - table.rows.data();
        metric.position = position;
        if (metric.value || metric.in_tree != InTree::by_default)
          computed.push_back(std::move(metric));
      }
    }
  }
  table.add(std::move(computed));
  apply_parents_thresholds(table, metrics);
  mark_impossible_values(table);
}

Diagnostics diagnose_metrics(const Table& table) {
  Diagnostics missing;
  Diagnostics doubtful;
  for (const Metric& metric : table.metrics) {
    if (!metric.name.empty() && !metric.value)
      add_for_name(
          missing,
          kMetricWithoutValue({}, metric.why_no_value != nullptr ? metric.why_no_value
                                                                 : "the saved result has none"),
          metric.label());
    if (metric.approximate) add_for_name(doubtful, kMetricApproximate({}), metric.label());
    if (metric.impossible == nullptr) continue;
    Diagnostic impossible = kMetricImpossible({}, metric.impossible);
    // A figure that nobody asked for is no reason for --strict to fail.
    if (metric.name.empty() || metric.in_tree == InTree::by_default)
      impossible = kColumnImpossible({}, metric.impossible);
    add_for_name(doubtful, std::move(impossible), metric.label());
  }
  add_unique(missing, doubtful);
  return missing;
}

}  // namespace forge_stat::metrics
