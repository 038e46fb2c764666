#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "metrics/expression.hpp"
#include "metrics/vendor_metrics.hpp"

namespace forge_stat::metrics {

// Gives the names in formulas their meaning: an event, another metric, or a fact of the machine.
// Every method throws Error, which for a table's formula has the file and the place.
class Linker {
 public:
  static constexpr std::size_t kMaxChain = 32;  // Of metrics that each name the next.

  explicit Linker(MachineFacts& facts) : facts_(facts) {}

  Expression value_of(const VendorMetric& metric);
  Expression threshold_of(const VendorMetric& metric);

  // Given a `core`, the vendor's metrics that it names are those of that PMU, and so are its
  // events.
  Expression value_of(const Formula& typed, const events::Pmu* core);

  // Lets later formulas name it.
  void define(const std::string& name, const Formula& typed);

  bool is_event(std::string_view name);
  bool is_metric(std::string_view name);

 private:
  // Whose names are meant, then the PMU in the table, the core PMU and the name.
  using Key = std::tuple<const void*, std::string, const events::Pmu*, std::string>;

  struct Definition {
    std::string name;
    Formula formula;
  };

  std::size_t link_metric(const VendorMetric& metric);
  std::size_t link_text(const VendorMetric& metric, std::string_view text, std::string_view what);
  std::size_t link_name(const VendorMetric& user, const std::string& name);
  // It may name the first `visible` definitions.
  std::size_t link_typed(const Formula& typed, const events::Pmu* core, std::size_t visible);
  std::size_t link_typed_name(const std::string& name, const events::Pmu* core,
                              std::size_t visible);
  std::size_t link_event(const std::string& name, const events::Pmu* core, bool from_table);
  std::size_t link_fact(Operation operation, const std::string& name, const events::Pmu* core);

  MachineFacts& facts_;
  StepPool pool_;
  std::map<Key, std::size_t> linked_;
  std::vector<std::string> chain_;  // The vendor's metrics that are being linked.
  std::vector<Definition> definitions_;
  std::map<std::pair<std::size_t, const events::Pmu*>, std::size_t> linked_definitions_;
  std::map<std::string, bool, std::less<>> events_;
};

}  // namespace forge_stat::metrics
