#pragma once

#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "metrics/linker.hpp"
#include "metrics/metric_catalog.hpp"
#include "metrics/metric_options.hpp"
#include "metrics/metrics.hpp"
#include "metrics/shared_events.hpp"

namespace forge_stat::metrics {

inline constexpr int kDeepestTopdownLevel = 9;

// The members of all the groups, in the order of their rows.
std::vector<events::Event*> events_in(std::vector<events::EventGroup>& groups);

// Events to count, and the metrics over them.
struct Bindings {
  std::vector<events::EventGroup> groups;
  std::vector<BoundMetric> metrics;
  std::vector<std::size_t> for_topdown;  // The events that only the tree needs, in order.
  Diagnostics diagnostics;

  // Repeats the rest for each copy of the first `stride` events, as --for-each-cgroup makes.
  void repeat(std::size_t stride);
};

// Adds metrics, and the events that they need, to some bindings. Every method throws Error.
class Binder {
 public:
  Binder(const kernel::Machine& machine, MachineFacts& facts, MetricOptions options,
         Bindings& bindings)
      : machine_(machine),
        facts_(facts),
        options_(options),
        bindings_(bindings),
        linker_(facts),
        shared_(facts.resolver()) {}

  // The argument of one -M.
  void add(std::string_view text);
  void add_topdown(int level);
  // Only where it takes no general counter, and really counts.
  void add_default_topdown();

  // A vendor's metrics wait for this, which packs the events of all of them into groups.
  void pack(bool in_passes);

 private:
  // Its inputs are still positions among the shared events.
  struct Waiting {
    BoundMetric metric;
    count::EventSet::Tie tie = count::EventSet::Tie::together;
  };

  void add_named(const std::string& name);
  void add_typed(const MetricDefinition& definition);
  void add_for_each_core(const BoundMetric& metric, const Formula& formula);
  void add_as_group(BoundMetric metric);
  Waiting& add_vendors(const VendorMetric& vendor);
  void add_tree(const std::vector<VendorMetric>& nodes, bool by_default);
  Waiting& add_waiting(BoundMetric metric);
  void share_events(BoundExpression& bound);
  count::EventSet::Tie tie_of(tables::Grouping grouping);
  void diagnose_assumptions(const BoundMetric& metric);

  const kernel::Machine& machine_;
  MachineFacts& facts_;
  MetricOptions options_;
  Bindings& bindings_;
  Linker linker_;
  SharedEvents shared_;
  std::vector<Waiting> waiting_;
  std::set<std::pair<std::string, const events::Pmu*>> vendors_added_;
};

}  // namespace forge_stat::metrics
