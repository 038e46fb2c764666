#include "metrics/binding.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "base/escape.hpp"
#include "base/text.hpp"
#include "metrics/core_types.hpp"
#include "metrics/topdown.hpp"
#include "result/codes.hpp"

namespace forge_stat::metrics {
namespace {

using Groups = std::vector<events::EventGroup>;
using Tie = count::EventSet::Tie;

// A name alone does not tell: it leaves out the modifiers of its group.
bool counts_the_same(const events::Event& one, const events::Event& other) {
  using Bytes = std::array<char, sizeof(perf_event_attr)>;
  const auto attr = [](const events::Encoding& each) { return std::bit_cast<Bytes>(each.attr); };
  return one.name == other.name && one.filter == other.filter && one.cgroup == other.cgroup &&
         one.differs_by_pmu == other.differs_by_pmu &&
         std::ranges::equal(one.encodings, other.encodings, {}, attr, attr);
}

// Where each of `wanted` stands among all events, if one group already holds them all.
std::optional<std::vector<std::size_t>> find_together(const Groups& groups,
                                                      const events::EventGroup& wanted) {
  std::size_t first = 0;
  for (const auto& [members] : groups) {
    std::vector<std::size_t> found;
    for (const events::Event& event : wanted.members) {
      const auto same = std::ranges::find_if(
          members, [&](const events::Event& other) { return counts_the_same(event, other); });
      if (same != members.end()) found.push_back(first + (same - members.begin()));
    }
    if (found.size() == wanted.members.size()) return found;
    first += members.size();
  }
  return std::nullopt;
}

bool is_on_cores(const events::Event& event) {
  return !event.encodings.empty() && events::is_core_pmu(event.encodings.front().kind);
}

std::vector<std::size_t> events_used_by(const BoundExpression& bound) {
  std::vector<std::size_t> used;
  for (const BoundExpression::Input& input : bound.inputs)
    used.insert(used.end(), input.events.begin(), input.events.end());
  return used;
}

// `positions` parallels events_used_by().
void move_inputs(BoundExpression& bound, std::span<const std::size_t> positions) {
  std::size_t next = 0;
  for (BoundExpression::Input& input : bound.inputs) {
    for (std::size_t& event : input.events) event = positions[next++];
  }
}

// A constant still needs a row to stand on.
Expression with_an_operand(Expression expression) {
  if (expression.operands.empty()) expression.operands.push_back({"duration_time"});
  return expression;
}

// Its place among `used`. The scarcest event is best: the metric exists only where that one does.
std::size_t best_anchor(std::span<const std::size_t> used,
                        std::span<const count::PackedEvent> all) {
  const auto scarcity = [&](std::size_t event) {
    const std::vector<events::Encoding>& encodings = all[event].event.encodings;
    return encodings.empty() ? 0 : 1 + static_cast<int>(encodings.front().kind);
  };
  return std::ranges::max_element(used, {}, scarcity) - used.begin();
}

}  // namespace

std::vector<events::Event*> events_in(Groups& groups) {
  std::vector<events::Event*> events;
  for (events::EventGroup& group : groups) {
    for (events::Event& event : group.members) events.push_back(&event);
  }
  return events;
}

void Bindings::repeat(std::size_t stride) {
  const std::size_t events = events_in(groups).size();
  const std::size_t originals = metrics.size();
  const std::size_t hidden = for_topdown.size();
  for (std::size_t offset = stride; offset < events; offset += stride) {
    for (std::size_t i = 0; i < originals; ++i) metrics.push_back(metrics[i].moved_by(offset));
    for (std::size_t i = 0; i < hidden; ++i) for_topdown.push_back(for_topdown[i] + offset);
  }
}

void Binder::add(std::string_view text) {
  const auto is_event = [&](std::string_view name) { return linker_.is_event(name); };
  const auto is_metric = [&](std::string_view name) { return linker_.is_metric(name); };
  for (;; text.remove_prefix(1)) {
    const MetricDefinition definition = take_metric(text, is_event, is_metric);
    definition.formula ? add_typed(definition) : add_named(definition.name);
    if (text.empty()) return;
  }
}

void Binder::add_named(const std::string& name) {
  std::vector<VendorMetric> found = metrics_named(facts_, name);
  if (found.empty()) found = metrics_in_group(facts_, name);
  if (found.empty() && name == "all") found = all_vendor_metrics(facts_);
  if (found.empty()) throw unknown_metric(facts_, name);
  for (const VendorMetric& vendor : found) {
    if (vendors_added_.emplace(vendor.entry.pmu + "/" + vendor.entry.name, vendor.core).second)
      add_vendors(vendor);
  }
}

void Binder::add_typed(const MetricDefinition& definition) {
  const Formula& formula = *definition.formula;
  BoundMetric metric;
  metric.blank = {
      .name = definition.name, .formula = formula.text(), .percent = definition.percent};
  metric.value.expression = linker_.value_of(formula, nullptr);
  const std::vector<Operand>& operands = metric.value.expression.operands;
  if (std::ranges::none_of(operands, &Operand::from_table)) {
    add_as_group(std::move(metric));
  } else if (std::ranges::all_of(operands, &std::string::empty, &Operand::core_type)) {
    add_waiting(std::move(metric));
  } else {
    add_for_each_core(metric, formula);
  }
  linker_.define(definition.name, formula);
}

// Each type of core has its own version of the vendor's metrics that it names, or lacks one.
void Binder::add_for_each_core(const BoundMetric& metric, const Formula& formula) {
  std::vector<BoundMetric> versions;
  for (const events::Pmu* core : facts_.chosen_cores()) {
    BoundMetric& version = versions.emplace_back(metric);
    version.blank.pmu = core->name;
    version.blank.one_core_type = true;
    version.value.expression = linker_.value_of(formula, core);
  }
  const auto lacks_one = [](const BoundMetric& version) {
    return std::ranges::any_of(version.value.expression.assumptions, &Assumption::of_other_cores);
  };
  if (!std::ranges::all_of(versions, lacks_one)) std::erase_if(versions, lacks_one);
  for (BoundMetric& version : versions) add_waiting(std::move(version));
}

// Its events are counted as one group, so that they see the same moments.
void Binder::add_as_group(BoundMetric metric) {
  BoundExpression& value = metric.value;
  value.expression = with_an_operand(std::move(value.expression));
  Groups own(1);
  std::vector<events::Event>& members = own.front().members;
  for (const Operand& operand : value.expression.operands) {
    BoundExpression::Input& input = value.inputs.emplace_back();
    for (events::Event& event : events_of(operand, facts_.resolver())) {
      input.events.push_back(members.size());
      input.on_cores = is_on_cores(event);
      members.push_back(std::move(event));
    }
  }
  const std::vector<std::string> types =
      narrow_to_shared_cores(events_in(own), machine_, facts_.target());
  if (!types.empty()) {
    metric.blank.pmu = join(types, ",");
    metric.blank.one_core_type = true;
    add_for_name(bindings_.diagnostics, kMetricOnSomeCores({}, types), metric.blank.name);
  }
  // A raw code has a value for each type of core, and so then has the whole formula.
  if (std::ranges::any_of(members, &events::Event::differs_by_pmu)) {
    for (events::Event& event : members) event.differs_by_pmu = is_on_cores(event);
  }
  if (!options_.group) {
    for (events::Event& event : std::exchange(members, {})) own.push_back({{std::move(event)}});
    own.erase(own.begin());
  }

  Groups& groups = bindings_.groups;
  std::vector<std::size_t> positions;
  for (events::EventGroup& group : own) {
    auto found = options_.merge ? find_together(groups, group) : std::nullopt;
    if (!found) {
      found.emplace(group.members.size());
      std::iota(found->begin(), found->end(), events_in(groups).size());
      groups.push_back(std::move(group));
    }
    positions.insert(positions.end(), found->begin(), found->end());
  }
  move_inputs(value, positions);
  metric.anchor = positions.front();
  diagnose_assumptions(metric);
  bindings_.metrics.push_back(std::move(metric));
}

Binder::Waiting& Binder::add_vendors(const VendorMetric& vendor) {
  const tables::TableMetric& entry = vendor.entry;
  BoundMetric metric;
  metric.blank = {.name = printable(entry.name),
                  .unit = printable(entry.scale.unit),
                  .formula = entry.formula,
                  .pmu = printable(entry.pmu),
                  .parent = printable(vendor.parent()),
                  .level = vendor.level(),
                  .one_core_type = !vendor.core_type().empty() || entry.pmu.starts_with("cpu_"),
                  .from_table = true};
  metric.factor = entry.scale.factor;
  metric.value.expression = linker_.value_of(vendor);
  if (options_.thresholds && !entry.threshold.empty())
    metric.threshold.emplace().expression = linker_.threshold_of(vendor);
  Waiting& waiting = add_waiting(std::move(metric));
  if (waiting.tie == Tie::together) waiting.tie = tie_of(entry.grouping);

  Metric& blank = waiting.metric.blank;
  const bool uses_cores =
      std::ranges::any_of(waiting.metric.value.inputs, &BoundExpression::Input::on_cores);
  if (vendor.core != nullptr && (uses_cores || blank.one_core_type || blank.level > 0)) {
    blank.pmu = vendor.core->name;
    blank.one_core_type = !vendor.core_type().empty();
  }
  return waiting;
}

// A table's constraint keeps perf from making a group that never runs. Ours are tried first, so the
// events may still share one. Only a core's other thread can take counters away after the trial.
Tie Binder::tie_of(tables::Grouping grouping) {
  using tables::Grouping;
  if (grouping == Grouping::without_smt && facts_.smt_is_on()) return Tie::apart;
  const bool loose = grouping == Grouping::never ||
                     (grouping == Grouping::without_watchdog && facts_.watchdog_is_on());
  return loose ? Tie::loose : Tie::together;
}

void Binder::add_topdown(int level) {
  add_tree(topdown_nodes(facts_, level, bindings_.diagnostics), false);
}

void Binder::add_default_topdown() {
  const std::vector<VendorMetric> nodes = free_topdown_nodes(facts_);
  if (nodes.empty()) return;
  const Groups slots = facts_.resolver().resolve(nodes.front().core->name + "/slots/");
  if (attach::probe(machine_, slots, facts_.target()).events.front().source ==
      attach::Source::kernel) {
    add_tree(nodes, true);
  }
}

void Binder::add_tree(const std::vector<VendorMetric>& nodes, bool by_default) {
  std::map<const events::Pmu*, int> depths;
  for (const VendorMetric& node : nodes)
    depths[node.core] = std::max(depths[node.core], node.level());
  for (const VendorMetric& node : nodes) {
    BoundMetric& metric = add_vendors(node).metric;
    Metric& blank = metric.blank;
    blank.in_tree = blank.level == depths[node.core] ? InTree::deepest : InTree::above;
    if (by_default) blank.in_tree = InTree::by_default;
    blank.meaning = printable(meaning_of(node));
    if (!blank.is_share()) {
      blank.unit = "%";
      metric.factor *= 100;
    }
    if (options_.thresholds && !metric.threshold) metric.limit = usual_limit(node);
  }
}

Binder::Waiting& Binder::add_waiting(BoundMetric metric) {
  metric.value.expression = with_an_operand(std::move(metric.value.expression));
  share_events(metric.value);
  if (metric.threshold) share_events(*metric.threshold);
  waiting_.push_back({std::move(metric), options_.group ? Tie::together : Tie::apart});
  return waiting_.back();
}

void Binder::share_events(BoundExpression& bound) {
  for (const Operand& operand : bound.expression.operands) {
    BoundExpression::Input& input = bound.inputs.emplace_back();
    input.events = shared_.add(operand);
    const events::Event& event = shared_.all()[input.events.front()].event;
    input.on_cores = is_on_cores(event);
    if (operand.from_table) input.divisor = event.tool && event.unit == "ns" ? 1e9 : event.scale;
  }
}

void Binder::pack(bool in_passes) {
  if (waiting_.empty()) return;
  // Each metric has two sets. A threshold is a rough test, so any copy of an event will do for it.
  std::vector<count::EventSet> sets;
  for (const auto& [metric, tie] : waiting_) {
    const std::size_t owner = options_.merge ? 0 : sets.size();
    sets.push_back({events_used_by(metric.value), tie, owner});
    sets.push_back({{}, tie == Tie::apart ? tie : Tie::loose, owner});
    if (metric.threshold) sets.back().events = events_used_by(*metric.threshold);
  }
  const std::vector<count::PackedEvent>& all = shared_.all();
  const count::Packing packing =
      count::pack_events(machine_, facts_.target(), all, sets, in_passes);

  const std::size_t first = events_in(bindings_.groups).size();
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> position_of;
  for (std::size_t group = 0; group < packing.groups.size(); ++group) {
    bindings_.groups.emplace_back();
    for (const std::size_t event : packing.groups[group]) {
      position_of.emplace(std::pair(group, event), first + position_of.size());
      bindings_.groups.back().members.push_back(all[event].event);
    }
  }
  std::set<std::size_t> shown;
  const auto settle = [&](BoundExpression& bound, std::size_t set, bool in_tree) {
    std::vector<std::size_t> positions;
    for (std::size_t i = 0; i < sets[set].events.size(); ++i)
      positions.push_back(position_of.at({packing.homes[set][i], sets[set].events[i]}));
    move_inputs(bound, positions);
    if (!in_tree) shown.insert(positions.begin(), positions.end());
    return positions;
  };
  bool has_tree = false;
  for (std::size_t i = 0; i < waiting_.size(); ++i) {
    BoundMetric& metric = waiting_[i].metric;
    const bool in_tree = metric.blank.in_tree != InTree::no;
    has_tree = has_tree || in_tree;
    metric.anchor = settle(metric.value, 2 * i, in_tree)[best_anchor(sets[2 * i].events, all)];
    // These all come from one group, and on one row they keep their order.
    if (metric.blank.in_tree == InTree::by_default) {
      const std::size_t group = packing.homes[2 * i].front();
      metric.anchor = position_of.at({group, packing.groups[group].front()});
    }
    if (metric.threshold) settle(*metric.threshold, 2 * i + 1, in_tree);
    diagnose_assumptions(metric);
    bindings_.metrics.push_back(std::move(metric));
  }
  for (std::size_t event = first; has_tree && event < first + position_of.size(); ++event) {
    if (!shown.contains(event)) bindings_.for_topdown.push_back(event);
  }
  waiting_.clear();
  vendors_added_.clear();
  shared_ = SharedEvents(facts_.resolver());
}

void Binder::diagnose_assumptions(const BoundMetric& metric) {
  for (const Assumption& assumption : metric.value.expression.assumptions) {
    const std::string& why = assumption.why;
    add_for_name(bindings_.diagnostics,
                 assumption.value ? kMetricAssumes({}, why) : kMetricLacks({}, why),
                 metric.blank.label());
  }
}

}  // namespace forge_stat::metrics
